//! Tensile's test trees: their marks, and `--command`.

use serde_json::json;

use crate::support::Tree;

const SGEMM: &str = "BenchmarkProblems:\n- - {OperationType: GEMM, DataType: s}\n";

#[test]
fn each_rule_gives_its_marks() {
    let tree = Tree::new();
    let full = "TestParameters: {marks: [xfail-gfx942, skip-gfx900]}\nGlobalParameters:\n  NumElementsToValidate: 0\n  NumElementsToValidate: -1\n\
        BenchmarkProblems:\n- - {OperationType: GEMM, DataType: 4XI8}\n  - Fork:\n    - KernelLanguage: [Assembly,\n  Source]\n\
        - - {OperationType: TensorContraction, DataType: 7}\n- - {OperationType: GEMM, DataType: Float}\n";
    let expected = [
        (
            "a/b/full.yaml",
            full.to_owned(),
            "Assembly GEMM Source TensorContraction a b bfloat16 int8x4 single skip-gfx900 validate validateAll xfail xfail-gfx942",
        ),
        ("broken/x.yaml", "a: [1\nb: 2".into(), "broken syntax_error"),
        ("disabled/x.yaml", SGEMM.into(), "GEMM disabled single skip validate"),
        (
            "logic_yaml.yaml",
            format!("{SGEMM}GlobalParameters: {{NumElementsToValidate: False}}"),
            "GEMM single",
        ),
        (
            "swipe.yaml",
            format!("{SGEMM}GlobalParameters: {{NumElementsToValidate: 0}}"),
            "GEMM single xfail",
        ),
    ];
    expected.iter().for_each(|(name, text, _)| _ = tree.write(&format!("cases/{name}"), text));
    for name in ["my_logic_yaml/deep/x.yaml", "test_data/x.yaml", "a/test_data_1.yaml", "x.yml"] {
        tree.write(&format!("cases/{name}"), SGEMM);
    }
    let list = tree.list("--arch gfx942").exits(0).says("warning: cases/broken/x.yaml:2");
    assert_eq!(list.ids(), expected.each_ref().map(|row| row.0));
    for (id, _, marks) in expected {
        assert_eq!(list.case(id)["marks"], json!(marks.split(' ').collect::<Vec<_>>()), "{id}");
        assert_eq!(list.case(id)["skip"].is_string(), id.starts_with("disabled"));
    }
    assert!(tree.list("--arch gfx900").case("a/b/full.yaml")["skip"].is_string());
}

#[test]
fn what_aborts_tensiles_collection_is_an_error() {
    let tree = Tree::new();
    tree.write("cases/a.yaml", "GlobalParameters: {}")
        .list("")
        .exits(2)
        .says("`BenchmarkProblems` is missing");
    tree.write("cases/a.yaml", SGEMM.replace(": s", ": singel"))
        .list("")
        .exits(2)
        .says("a.yaml:2")
        .says("`single`?");
}

#[test]
fn the_command_gets_each_configuration_and_a_fresh_directory() {
    let tree = Tree::new();
    tree.program("tool", r#"test "$3" = "a b" && test -z "$(ls "$2")" && cp "$1" "$2/copy.yaml" && ! grep -q fails "$1""#);
    let fails = format!("{SGEMM}# fails");
    tree.write("cases/good one.yaml", SGEMM).write("cases/bad.yaml", &fails);
    tree.write("cases/wip/bad.yaml", &fails).write("cases/wip/good.yaml", SGEMM);
    tree.run("").exits(2).says("add --command");
    tree.run("--command 'absent {config}'").exits(2).says("`absent` was not found");
    for _ in 0..2 {
        tree.run(r#"-o cases/run --command "./tool {config} {tmpdir} 'a b'""#)
            .exits(1)
            .has("good one.yaml", "passed", "")
            .has("bad.yaml", "failed", "exit code 1")
            .has("wip/bad.yaml", "xfailed", "")
            .has("wip/good.yaml", "xpassed", "");
    }
    assert_eq!(tree.list("").ids().len(), 4, "what the run wrote is no case");
}

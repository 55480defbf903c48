//! The manual lists what the code and the data have.

use std::fs;
use std::path::Path;

use tracewitness_profile::Catalogue;
use tracewitness_report::Cause;

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)).unwrap()
}

#[test]
fn every_cause_is_explained() {
    let findings = page("findings.md");
    let absent: Vec<_> =
        Cause::words().filter(|word| !findings.contains(&format!("`{word}`"))).collect();
    assert!(absent.is_empty(), "docs/findings.md lacks {absent:?}");
}

#[test]
fn the_table_of_defects_is_the_datas() {
    let mut rows = String::from("| Defect | Versions | What happens |\n|---|---|---|\n");
    for file in Catalogue::load(&[]).unwrap().iter() {
        let profiler = file.any_version();
        for defect in profiler.all_defects() {
            let id = format!("{}/{}", profiler.name, defect.id);
            rows += &format!("| `{id}` | {} | {} |\n", defect.versions, defect.text);
        }
    }
    assert!(
        page("profilers.md").contains(&format!("{rows}\n")),
        "docs/profilers.md needs:\n{rows}"
    );
}

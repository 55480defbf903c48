//! What the project's fixtures and the fuzzer's seeds must not hold.

use std::fs;

use regex::bytes::Regex;

use crate::archives::{members, project, unxz};

#[test]
fn no_fixture_holds_an_environment() {
    // Every environment has one of these, as an assignment or in JSON.
    let names = "PATH|HOME|PWD|SHLVL|LOGNAME|OMPI_COMM_WORLD_SIZE";
    let variable =
        Regex::new(&format!(r#"(?-u)(?:^|[^A-Z_]|VARIABLE)(?:{names})=|"(?:{names})\\?"\s*[:,]"#));
    let variable = variable.unwrap();
    for stored in ["\0PATH=/bin", "VARIABLEHOME=\"/\"", r#"{"PWD":"/"}"#, r#""key": "PATH", "#] {
        assert!(variable.is_match(stored.as_bytes()));
    }
    let root = glob::Pattern::escape(project().to_str().unwrap());
    let fixtures = glob::glob(&format!("{root}/*/tests/fixtures/**/*")).unwrap().flatten();
    let mut searched = 0;
    for path in fixtures.filter(|path| path.is_file()).chain([project().join("fuzz/seeds.tar.xz")])
    {
        let contents = match path.extension() {
            Some(extension) if extension == "xz" => members(&unxz(&path)[..]),
            _ => [(String::new(), fs::read(&path).unwrap())].into(),
        };
        for (name, bytes) in contents {
            assert!(!variable.is_match(&bytes), "{path:?} holds an environment in {name}");
            searched += 1;
        }
    }
    assert!(searched > 500);
}

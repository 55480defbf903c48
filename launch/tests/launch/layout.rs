//! The order of the modules, as the table in main.rs gives it.

use std::fs;
use std::path::Path;

#[test]
fn each_module_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let main = fs::read_to_string(source.join("main.rs")).unwrap();
    let rows = main.lines().filter_map(|line| line.strip_prefix("//! | `")?.split('`').next());
    let order: Vec<&str> = rows.collect();
    let place = |name: &str| order.iter().position(|own| *own == name);

    let files = walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.is_file() && !file.ends_with("main.rs")) {
        let top = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let own = place(top.trim_end_matches(".rs")).expect("the table lists every module");
        for path in fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let used = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(place(used).is_some_and(|used| used <= own), "{file:?} uses crate::{used}");
        }
    }
}

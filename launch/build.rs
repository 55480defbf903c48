//! Lists the cases and sites under ci/, so that they travel inside the binary, and the names
//! of the workloads.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

fn main() {
    let directory = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    for tree in ["cases", "sites"] {
        let root = directory("CARGO_MANIFEST_DIR").join("../ci").join(tree);
        println!("cargo::rerun-if-changed={}", root.display());
        let table = directory("OUT_DIR").join(format!("{tree}.rs"));
        fs::write(table, table_of(&root)).expect("OUT_DIR is writable");
    }

    let programs = directory("CARGO_MANIFEST_DIR").join("../workloads/src/bin");
    println!("cargo::rerun-if-changed={}", programs.display());
    let files = WalkDir::new(programs).min_depth(1).max_depth(1).sort_by_file_name().into_iter();
    let paths = files.map(|entry| entry.expect("the workloads are readable").into_path());
    let names: Vec<_> = paths.filter_map(|path| Some(path.file_stem()?.to_owned())).collect();
    fs::write(directory("OUT_DIR").join("workloads.rs"), format!("&{names:?}"))
        .expect("OUT_DIR is writable");
}

/// Rust source for a slice of each file's relative path and text.
fn table_of(root: &Path) -> String {
    let mut rows = String::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let path = entry.expect("ci/ is readable").into_path();
        if path.extension().is_some_and(|extension| extension == "yaml" || extension == "json") {
            let name = path.strip_prefix(root).expect("it was found there");
            let _ = writeln!(rows, "({name:?}, include_str!({path:?})),");
        }
    }
    format!("&[{rows}]")
}

//! Every fixture's report as it stands, so that no change to one goes unnoticed. After an intended
//! change, run these tests with `UPDATE_EXPECT=1` and read the difference.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use expect_test::expect_file;
use serde_json::Value;

use crate::support::*;

fn snapshot(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").join(name)
}

/// One line for each entry, without the texts that follow from its values.
fn values(name: &str, out: &mut String) {
    let capture = Capture::open(name);
    let has_ledger = walkdir::WalkDir::new(capture.path("."))
        .into_iter()
        .flatten()
        .any(|file| file.file_name() == "ledger.jsonl");
    let report = capture.verify(if has_ledger { "." } else { "--no-ledger ." }).0;
    writeln!(out, "{name}: {} {}", report["verdict"], report["compared"]).unwrap();
    let keys: [(&str, &[&str]); 2] = [
        (
            "findings",
            &["severity", "kind", "cause", "rank", "file", "layer", "name", "count", "defect"],
        ),
        ("checked", &["rank", "file", "format", "profiler", "compared"]),
    ];
    for (list, keys) in keys {
        for entry in report[list].as_array().unwrap() {
            writeln!(
                out,
                "  {list} {}",
                Value::from_iter(keys.iter().map(|&key| entry[key].clone()))
            )
            .unwrap();
        }
    }
}

#[test]
fn every_fixtures_verdict_findings_and_outputs() {
    let archives = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").read_dir().unwrap();
    let names = archives.filter_map(|file| {
        Some(file.ok()?.file_name().to_str()?.strip_suffix(".tar.xz")?.to_owned())
    });
    let mut out = String::new();
    std::collections::BTreeSet::from_iter(names).iter().for_each(|name| values(name, &mut out));
    expect_file![snapshot("fixtures.txt")].assert_eq(&out);
}

#[test]
fn one_report_as_text_and_as_json() {
    let capture = Capture::open("eztrace-probe");
    expect_file![snapshot("eztrace-probe.txt")].assert_eq(&capture.run("verify .").out);
    expect_file![snapshot("eztrace-probe.json")]
        .assert_eq(&format!("{:#}\n", capture.verify("rank.1").0));
}

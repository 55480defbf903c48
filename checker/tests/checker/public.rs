//! Other people's traces and ROCm's rules files, which are not part of this project.
//!
//! `PUBLIC_TRACES` names a tree in which each directory of traces has a `counts.tsv` with the
//! columns name, count, category and file, and `rocpd-rules` holds rules files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Capture, ROCPD, checker};

fn files(is_wanted: fn(&str) -> bool) -> Vec<PathBuf> {
    let tree = walkdir::WalkDir::new(std::env::var("PUBLIC_TRACES").unwrap()).into_iter().flatten();
    let files: Vec<_> = tree
        .map(|entry| entry.into_path())
        .filter(|path| is_wanted(path.to_str().unwrap()))
        .collect();
    assert!(!files.is_empty());
    files
}

#[test]
#[ignore = "needs PUBLIC_TRACES"]
fn summaries_agree_with_independent_counts_and_nothing_is_found() {
    for table in files(|path| path.ends_with("/counts.tsv")) {
        let dir = table.parent().unwrap();
        let (mut expected, mut counted) = (BTreeMap::new(), BTreeMap::new());
        for line in std::fs::read_to_string(&table).unwrap().lines().skip(1) {
            let cells: Vec<&str> = line.split('\t').collect();
            let name = cells[0].trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
            *expected.entry((cells[2].to_owned(), name.to_owned())).or_insert(0) +=
                cells[1].parse::<u64>().unwrap();
        }
        let summary: Value =
            serde_json::from_str(&checker(dir, &["summary", "--json", "."]).out).unwrap();
        for row in ["events", "records"].iter().flat_map(|key| summary[key].as_array().unwrap()) {
            let [category, name] =
                ["category", "name"].map(|key| row[key].as_str().unwrap().to_owned());
            *counted.entry((category, name)).or_insert(0) += row["count"].as_u64().unwrap();
        }
        assert_eq!(counted, expected, "{}", table.display());
        let output = checker(dir, &["verify", "--no-ledger", "--strict", "."]);
        assert_eq!(output.code, 0, "{}", output.out);
    }
}

#[test]
#[ignore = "needs PUBLIC_TRACES"]
fn every_rules_file_runs_and_fails_a_database_of_markers_alone() {
    let capture = Capture::open("rocprofv3-ring");
    for rules in files(|path| path.contains("/rocpd-rules/") && path.ends_with(".json")) {
        let output =
            checker(&capture.path("."), &["rocpd", "-db", ROCPD, "-r", rules.to_str().unwrap()]);
        assert!(
            output.code == 65 && !output.out.contains("SQLite says"),
            "{}: {}{}",
            rules.display(),
            output.out,
            output.err
        );
    }
}

//! Other people's traces and ROCm's rules files, which are not part of this project.
//!
//! `PUBLIC_TRACES` names a tree in which each directory of traces has a `counts.tsv` with the
//! columns name, count, category and file, and `rocpd-rules` holds rules files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Capture, ROCPD, Report, checker};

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
        let output = checker(dir, &["verify", "--no-ledger", "--json", "."]);
        let report = Report(serde_json::from_str(&output.out).unwrap());
        // omnitrace really writes that byte.
        let is_true = |finding: &Value| finding["cause"] == "stray-zero";
        assert!(output.code == 0 && report.findings().iter().all(is_true), "{}", output.out);
    }
}

#[test]
#[ignore = "needs PUBLIC_TRACES"]
fn every_rules_file_loads_whole_and_fails_a_database_of_markers_alone() {
    let capture = Capture::open("rocprofv3-ring");
    let database = rusqlite::Connection::open(capture.path(ROCPD)).unwrap();
    let is_in_database = |name: &str| database.prepare(&format!("SELECT * FROM {name}")).is_ok();
    for rules in files(|path| path.contains("/rocpd-rules/") && path.ends_with(".json")) {
        capture.write("rules.json", std::fs::read(&rules).unwrap());
        assert_eq!(
            capture.run(&format!("rocpd -db {ROCPD} -r rules.json")).code,
            65,
            "{}",
            rules.display()
        );
        let report = capture.verify("rank.0 --rules rules.json");
        assert!(report.findings().iter().all(|finding| finding["cause"] == "rule-failed"));

        // With every query expected to be anything but this text, only one that cannot run fails.
        capture.json("rules.json", |root| {
            let tables = root["required_tables"].as_array_mut().unwrap();
            tables.retain(|table| table["name"].as_str().is_none_or(is_in_database));
            tables.push(serde_json::json!({"name": "regions", "required_columns": []}));
            for table in tables {
                table["min_rows"] = 0.into();
                for query in table
                    .get_mut("validation_queries")
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .flatten()
                {
                    (query["comparison"], query["expected_result"]) =
                        ("not_equals".into(), "no result".into());
                }
            }
        });
        let output = capture.run(&format!("rocpd -db {ROCPD} -r rules.json"));
        assert_eq!(output.code, 0, "{}: {}", rules.display(), output.out);
    }
}

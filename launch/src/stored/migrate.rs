//! Gives the files of release 0.1.0 the keys that were added since. Only this module reads the
//! wording of a message: that release stored some facts in no other form, and its wording is fixed.

use serde_json::{Value, json};

pub(super) fn run(run: &mut Value) {
    run.get_mut("cases").and_then(Value::as_array_mut).into_iter().flatten().for_each(entry);
}

pub(super) fn entry(entry: &mut Value) {
    if !entry.is_object() || entry.get("problems").is_some() {
        return;
    }
    let list = |key: &str| entry[key].as_array().cloned().unwrap_or_default();
    let errors: Vec<Value> =
        list("findings").into_iter().filter(|finding| finding["severity"] == "error").collect();

    // Only a failure that was more than a finding had the end of its log stored.
    let kind = match entry["outcome"].as_str() {
        Some("timeout") => Some("hang"),
        Some("failed" | "xfailed") if entry["crashed"] == true => Some("crash"),
        Some("failed" | "xfailed") if errors.is_empty() || !list("log_tail").is_empty() => {
            Some("other")
        }
        _ => None,
    };
    let message = entry["reasons"][0].as_str().unwrap_or_default();
    let problems = Vec::from_iter(kind.map(|kind| json!({"kind": kind, "message": message})));

    let has_ended_a_process = list("notes")
        .iter()
        .filter_map(Value::as_str)
        .any(|note| note.contains("outlived the job"));
    let damaged = errors.iter().filter(|f| has_ended_a_process && f["kind"] == "malformed");
    let cut_short: Vec<&str> = damaged.filter_map(|finding| finding["file"].as_str()).collect();

    entry["problems"] = problems.into();
    entry["cut_short"] = cut_short.into();
}

/// `expect: []` was stored as no option at all, which lets the checker guess the layers.
pub(super) fn record(record: &mut Value) {
    let Some(Value::Array(args)) = record.pointer_mut("/expectations/verify/args") else { return };
    let says_layers = |word: &str| word.starts_with("--expect") || word == "--no-ledger";
    if !args.iter().filter_map(Value::as_str).any(says_layers) {
        args.push("--expect=none".into());
    }
}

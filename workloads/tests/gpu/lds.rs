//! The models from the command line.

use serde_json::{Value, json};

use crate::site;

fn model(arguments: &str) -> String {
    let site = site();
    let text = site.sh(&format!("lds-latency --model-only {arguments}")).ok().text;
    assert!(!site.path("rank.0").exists());
    text
}

#[test]
fn the_default_sweep_has_90_cases_and_amds_are_uncalibrated() {
    for (arch, first) in [("gfx942", "model: gfx942 (uncalibrated)"), ("sm_90", "model: sm_90")] {
        let text = model(&format!("--arch {arch}"));
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!((lines[0], lines.len()), (first, 91));
        assert!(lines[90].starts_with("  write b128 s16 wgs256. passes "), "{text}");
    }
}

#[test]
fn json_has_predictions_and_no_measurement() {
    let text = model("--arch sm_90 --json --directions read --bits 64 --strides 4 --workgroups 64");
    let case = json!({"direction": "read", "bits": 64, "stride": 4, "workgroup": 64, "passes": 8, "model": 38.0});
    assert_eq!(
        serde_json::from_str::<Value>(&text).unwrap(),
        json!({"lds": 1, "model": "sm_90", "calibrated": true, "accesses": 16384, "cases": [case]})
    );
}

#[test]
fn each_of_rocrollers_bodies_has_a_line_for_each_instruction() {
    let case = "--arch gfx950 --directions write --bits 32 --strides 8 --workgroups 64";
    for (body, instructions) in [('A', 18), ('B', 136), ('C', 72), ('D', 70), ('E', 32)] {
        assert_eq!(model(&format!("{case} --body {body}")).lines().count(), 2 + instructions);
    }
    let start = "write b32 s8 wgs64.\n  ds_write_b32, model 8\n  s_waitcnt lgkmcnt(0), model 60\n";
    assert!(model(&format!("{case} --body c")).contains(start));
}

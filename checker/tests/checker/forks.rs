//! rocprofv3 1.0.0 does not start afresh in a forked child.

use serde_json::json;

use crate::support::*;

#[test]
fn each_format_gives_one_finding_that_names_the_cause() {
    for format in ["csv", "json", "rocpd"] {
        let report = Capture::open(&format!("rocprofv3-fork-{format}")).verify(".");
        let [finding] = report.findings() else { panic!("{:#}", report.0) };
        // The three children repeat 10, 20 and 30 ranges, and have 40 of their own on the wrong thread.
        has(
            finding,
            json!({"cause": "inherited-from-parent", "defect": "rocprofv3/fork", "count": 100}),
        );
        assert_eq!(
            (finding["values"]["children"].as_array().unwrap().len(), &report.0["compared"]),
            (3, &json!(70))
        );
    }
}

#[test]
fn perfetto_draws_the_parents_events_on_the_childs_own_thread() {
    let report = Capture::open("rocprofv3-fork-pftrace").verify(".");
    let [finding] = report.findings() else { panic!("{:#}", report.0) };
    has(
        finding,
        json!({"cause": "inherited-from-parent", "defect": "rocprofv3/fork", "count": 60}),
    );
}

#[test]
fn a_childs_own_loss_still_shows() {
    let lose = |c: &Capture| c.lines("vm/28955_marker_api_trace.csv", |lines| drop(lines.pop()));
    assert_eq!(Capture::open("rocprofv3-fork-csv").damaged("lost", 1, lose)["child"], 28955);
}

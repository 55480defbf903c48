//! The HTML page, and samples against planted time.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const HOSTILE: &str =
    "</title></svg><img src=x onerror=document.title=1><script>document.title=2</script>";

/// A capture that has lost one range with a hostile name, and has another twice.
fn damaged() -> Capture {
    let capture = Capture::open("rocprofv3-ring");
    for file in [LEDGER, CSV] {
        capture.replace(file, "\"allreduce\"", &format!("\"{HOSTILE}\""));
    }
    capture.lines(CSV, |lines| {
        lines.remove(nth(lines, 7, HOSTILE));
        lines.push(lines[nth(lines, 3, "\"send\"")].clone());
    });
    assert_eq!(capture.run(&format!("verify {CSV} --html page.html")).code, 1);
    capture
}

#[test]
fn a_timeline_marks_exactly_the_faulty_events() {
    let report = damaged().verify(&format!("{CSV} --timelines"));
    let marked = |finding: &Value, row: usize, mark: &str| {
        let bars = finding["timeline"]["rows"][row]["bars"].as_array().unwrap().iter();
        bars.filter(|bar| bar["mark"] == mark).map(|bar| bar["name"].clone()).collect::<Vec<_>>()
    };
    let [missing, surplus] = report.findings() else { panic!("{:#}", report.0) };
    assert_eq!(marked(missing, 0, "lost"), [HOSTILE]);
    assert_eq!(marked(missing, 0, "right").len(), marked(missing, 1, "right").len());
    assert_eq!(marked(surplus, 1, "invented"), ["send"]);
}

#[test]
fn the_page_escapes_names_and_never_replaces_a_trace() {
    let capture = damaged();
    let page = capture.text("page.html");
    assert!(page.contains("&lt;img src=x") && !page.contains("<img") && !page.contains("<script"));
    assert!(page.contains(&format!("checker verify {CSV}")) && !page.contains("http:"));
    let before = capture.read(JSON);
    assert_eq!(capture.run(&format!("verify . --html {JSON}")).code, 2);
    assert_eq!(capture.read(JSON), before);
}

#[test]
fn the_page_says_when_and_where_and_can_hide_the_arguments() {
    let capture = Capture::open("mpip-lammps");
    capture.write("counts.txt", capture.run("counts .").out);
    for (option, shows_them) in [("", true), ("--hide-args", false)] {
        assert_eq!(capture.run(&format!("verify . --html page.html {option}")).code, 0);
        let page = capture.text("page.html");
        assert_eq!(page.contains("in.melt"), shows_them);
        for fact in ["2026-12-29 17:37 UTC", "vm", "mpip 3.5.0", env!("CARGO_PKG_VERSION")] {
            assert!(page.contains(&format!("<dd>{fact}</dd>")), "{fact}");
        }
    }
}

mod chromium {
    use super::*;

    #[test]
    #[ignore = "needs chromium"]
    fn a_browser_makes_no_element_of_a_name() {
        let capture = damaged();
        let mut browser = Command::new("chromium");
        browser.args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
        ]);
        browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
        // SAFETY: it takes no argument and cannot fail.
        browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", capture.path("profile").display()));
        let dom =
            String::from_utf8(browser.arg(capture.path("page.html")).output().unwrap().stdout)
                .unwrap();
        assert!(
            dom.contains("<title>Tracewitness report</title>") && dom.matches("<svg").count() == 2,
            "{dom}"
        );
        assert!(!dom.contains("<img") && !dom.contains("<script"), "{dom}");
    }
}

/// rocprof-sys's own profile, with rows of samples in place of its calls.
fn sampled(counts: [u64; 3]) -> Report {
    let capture = Capture::open("rocprofsys-ring");
    let names = ["burn_half", "burn_three_tenths", "burn_fifth"];
    capture.ledger(LEDGER, |lines| {
        let planted = names
            .iter()
            .zip([5, 3, 2])
            .map(|(name, tenths)| json!({"function": name, "cpu": tenths * 400_000_000_u64}));
        lines.splice(1..1, planted);
    });
    let file = "rank.0/sampling_cpu_clock-0.json";
    capture.write(
        file,
        capture.text("rank.0/wall_clock-0.json").replace("wall_clock", "sampling_cpu_clock"),
    );
    capture.json(file, |root| {
        let profile = root["timemory"]["sampling_cpu_clock"].as_object_mut().unwrap();
        profile.retain(|key, _| key != "graph");
        let rows = profile["ranks"][0]["graph"].as_array_mut().unwrap();
        for ((row, name), count) in rows[1..].iter_mut().zip(names).zip(counts) {
            (row["prefix"], row["entry"]["laps"]) =
                (format!("|0>>> |_{name}").into(), count.into());
        }
    });
    capture.verify("rank.0")
}

#[test]
fn samples_must_be_many_and_divided_as_the_time_was() {
    let calls = Capture::open("rocprofsys-ring").verify("rank.0").0["compared"].as_u64().unwrap();
    sampled([610, 345, 245]).passed(calls + 3);
    let shares = json!({"first": [{}, {}, {"name": "burn_fifth", "expected": 20, "actual": 30}]});
    for (counts, cause, values) in [
        ([600, 240, 360], "wrong-sample-shares", shares),
        ([50, 30, 20], "too-few-samples", json!({"needed": 600})),
    ] {
        let report = sampled(counts);
        assert_eq!(report.causes(), [cause]);
        has(&report.errors()[0]["values"], values);
    }
}

#[test]
fn a_tracer_is_not_blamed_for_a_workload_without_a_plt() {
    let capture = Capture::open("uftrace-ring");
    capture.replace(CHROME, "\"MPI_", "\"other_");
    assert_eq!(capture.verify("rank.0").causes(), ["layer-absent"]);
    capture.ledger(LEDGER, |lines| lines[0]["no_plt"] = true.into());
    let output = capture.run("verify rank.0");
    assert!(output.code == 2 && output.err.contains("built without one"), "{}", output.err);
}

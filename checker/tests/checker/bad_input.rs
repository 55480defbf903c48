//! Traces come from buggy tools: damage gives a finding, never a panic, a hang or a pass.

use crate::support::*;

/// A file of each format, and how many events the other rank has in all.
pub const FILES: [(&str, &str, u64); 12] = [
    ("rocprofv3-ring", JSON, 473),
    ("rocprofv3-ring", CSV, 473),
    ("rocprofv3-ring", ROCPD, 473),
    ("rocprofv3-ring", PFTRACE, 473),
    ("rocprofv3-ring", "rank.0/out_results.otf2", 473),
    ("rocprofv3-ring", "rank.0/out_results.def", 473),
    ("rocprofv3-ring", "rank.0/out_results/1.evt", 473),
    ("uftrace-ring", CHROME, 63),
    ("nsys-ring", "rank.0/out.sqlite", 158),
    ("rocprofsys-ring", PROTO, 186),
    ("rocprofsys-ring", "rank.0/wall_clock-0.json", 186),
    ("rocprofsys-ring", "rank.0/wall_clock-0.txt", 186),
];

#[test]
fn every_format_survives_every_gross_damage() {
    type Damage = fn(&[u8]) -> Vec<u8>;
    let damages: [(&str, Damage); 7] = [
        ("empty", |_| Vec::new()),
        ("zero-filled", |bytes| vec![0; bytes.len()]),
        ("cut early", |bytes| bytes[..20].to_vec()),
        ("cut in half", |bytes| bytes[..bytes.len() / 2 + 1].to_vec()),
        ("second half zeroed", |bytes| {
            [&bytes[..bytes.len() / 3], &vec![0; bytes.len() - bytes.len() / 3]].concat()
        }),
        ("prose", |_| b"Segmentation fault (core dumped)\n".to_vec()),
        ("cut gzip", |bytes| gzip(bytes)[..30].to_vec()),
    ];
    for (name, file, others) in FILES {
        let capture = Capture::open(name);
        let whole = capture.read(file);
        for (what, damage) in damages {
            capture.write(file, damage(&whole));
            let report = capture.verify(".");
            let errors = report.errors();
            assert!(
                matches!(errors[..], [only] if only["kind"] == "malformed" && only["rank"] == 0),
                "{file}, {what}: {errors:#?}"
            );
            let outputs =
                report.0["checked"].as_array().unwrap().iter().filter(|output| output["rank"] == 1);
            assert_eq!(
                outputs.map(|output| output["compared"].as_u64().unwrap()).sum::<u64>(),
                others
            );
        }
    }
}

#[test]
fn files_that_were_mixed_up_say_what_they_are() {
    for (victim, source, format) in
        [(JSON, ROCPD, "rocpd"), (ROCPD, CSV, "csv"), (CSV, PFTRACE, "perfetto")]
    {
        let finding = Capture::open("rocprofv3-ring")
            .damaged("wrong-format", 93, |c| c.write(victim, c.read(source)));
        assert_eq!(finding["values"]["found"], format);
    }
}

#[test]
fn a_damaged_archive_of_all_ranks_is_one_finding() {
    const EVENTS: &str = "witness_trace/eztrace_log/0.evt";
    for (file, len) in [
        (EVENTS, 1500),
        (EVENTS, 0),
        ("witness_trace/eztrace_log.def", 300),
        ("witness_trace/eztrace_log.otf2", 9),
    ] {
        let capture = Capture::open("eztrace-ring");
        capture.write(file, &capture.read(file)[..len]);
        let report = capture.verify(".");
        let others: Vec<_> =
            report.errors().into_iter().filter(|finding| finding["kind"] != "clock-skew").collect();
        assert!(matches!(others[..], [only] if only["kind"] == "malformed"), "{file}: {others:#?}");
    }
    let capture = Capture::open("eztrace-ring");
    capture.remove(EVENTS);
    let report = capture.verify(".");
    assert!(report.causes() == ["rejected"] && report.0["compared"] == 61, "{:#}", report.0);
}

#[test]
fn a_summary_reads_all_that_a_damaged_file_holds() {
    let capture = Capture::open("rocprofv3-ring");
    let whole = capture.summary(JSON);
    capture.write(JSON, capture.read(JSON).strip_suffix(b"}]}").unwrap());
    assert_eq!(capture.summary(JSON), whole);
    assert_eq!(capture.run(&format!("summary {JSON}")).code, 1);
    let quoted = Capture::open("rocprofv3-quote").summary(CSV);
    assert!(quoted.contains(&("marker".into(), "say \"hi\", twice".into(), 3)));
}

#[test]
fn limits_are_stated_and_kept() {
    let capture = Capture::open("uftrace-ring");
    let refused = |file: &str, bytes: &[u8], limit: &str| {
        capture.write(file, bytes);
        let report = capture.verify(&format!("--no-ledger {file}"));
        assert_eq!(report.errors().len(), 1);
        let values = &report.errors()[0]["values"];
        assert!(
            values["limit"].as_str().or(values["error"].as_str()).unwrap().contains(limit),
            "{values}"
        );
    };
    let long = "x".repeat(17 << 20);
    refused(
        "a.json",
        format!("{{\"traceEvents\":[{{\"x\":{}", "[".repeat(100_000)).as_bytes(),
        "2000 levels",
    );
    refused(
        "b.json",
        format!("{{\"traceEvents\":[{{\"name\":\"{long}\"}}]}}").as_bytes(),
        "16 MiB",
    );
    refused(
        "c.csv",
        format!("Domain,Function,Start_Timestamp,End_Timestamp\n{long}\n").as_bytes(),
        "16 MiB",
    );
    refused("d.proto", b"\x0a\x02\x50\x01\x0a\xff\xff\xff\xff\x0f", "16 MiB");
    let mut spaces = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::Write::write_all(&mut spaces, &[b' '; 1 << 20]).unwrap();
    refused(
        "e.json.gz",
        &[gzip(b"{\"traceEvents\":["), spaces.finish().unwrap().repeat(4000)].concat(),
        "decompresses to more",
    );
}

#[test]
fn a_view_that_never_ends_is_stopped() {
    let endless = "DROP VIEW regions; CREATE VIEW regions AS WITH RECURSIVE n(start) AS \
                   (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT start FROM n WHERE start < 0";
    Capture::open("rocprofv3-ring").damaged("reader-failed", 91, |c| c.sql(ROCPD, endless));
}

#[test]
fn names_cannot_drive_the_terminal() {
    let capture = Capture::open("uftrace-ring");
    let name = r"MPI_\u001b]0;x\u0007\u009b2J\nPASS\u202e";
    capture.replace(LEDGER, "MPI_Send", name);
    capture.replace(CHROME, "MPI_Recv", &format!("{name}2"));
    for command in ["verify . -v", "verify . --json", "summary .", "summary . --json"] {
        let out = capture.run(command).out;
        assert!(out.contains("2J"), "{out}");
        assert!(
            !out.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}')
                && !out.contains("\nPASS"),
            "{out}"
        );
    }
    assert!(
        capture
            .verify(".")
            .errors()
            .iter()
            .any(|f| f["name"] == "MPI_\u{1b}]0;x\u{7}\u{9b}2J\nPASS\u{202e}")
    );
}

#[test]
fn names_that_are_not_utf8_match_the_ledgers_replacement() {
    let capture = Capture::open("rocprofv3-ring");
    capture.replace(LEDGER, "\"sleep\"", "\"sl\u{fffd}ep\"");
    for file in [JSON, CSV] {
        let mut bytes = capture.read(file);
        let at = bytes.windows(7).position(|window| window == b"\"sleep\"").unwrap();
        bytes[at + 3] = 0xff;
        capture.write(file, bytes);
        capture.verify(file).passed(93);
    }
}

#[test]
fn a_fifo_in_the_place_of_a_file_is_not_waited_for() {
    for (name, file, code) in [
        ("eztrace-ring", "witness_trace/eztrace_log/0.evt", 1),
        ("eztrace-ring", "witness_trace/eztrace_log/0.def", 1),
        ("eztrace-ring", "witness_trace/eztrace_log.def", 1),
        ("rocprofv3-per-rank", "rank.0/out_results.db-journal", 0),
        ("rocprofv3-per-rank", "rank.0/out_results.db-wal", 0),
        ("rocprofv3-per-rank", "rank.0/out_results.db-shm", 0),
        ("rocprofv3-per-rank", ROCPD, 1),
        ("rocprofv3-per-rank", LEDGER, 1),
    ] {
        let capture = Capture::open(name);
        let _ = std::fs::remove_file(capture.path(file));
        let made = std::process::Command::new("mkfifo").arg(capture.path(file)).status();
        assert!(made.unwrap().success());
        assert_eq!(capture.run("verify .").code, code, "{file}");
        for command in ["summary", "merge", "perfetto -i", "timemory -i"] {
            assert_ne!(capture.run(&format!("{command} {file}")).code, 0, "{command} {file}");
        }
    }
}

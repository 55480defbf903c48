//! The writer and the reader, held against the format and against each other.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::thread;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracewitness_ledger::{
    Event, Header, Layer, Line, Outcome, ReadError, Reader, Shape, Summary, Unknown, WriteError,
    Writer, now,
};

const HEADER: &str = r#"{"ledger":1,"workload":"w","run":"","rank":0,"size":2,"host":"h","pid":7,"clock":"boottime"}"#;
const EVENT: &str = r#"{"layer":"mpi","name":"MPI_Send","tid":7,"t0":1200,"t1":1900,"comm":"world","peer":1,"tag":7,"bytes":64}"#;
const END: &str = r#"{"end":"ok","t":3000}"#;

fn lines(text: impl AsRef<[u8]>) -> Vec<Result<String, String>> {
    let mut lines = Vec::new();
    let reader = Reader::new(text.as_ref()).unwrap();
    reader
        .for_each(|line| lines.push(line.map(|l| format!("{l:?}")).map_err(|e| e.to_string())))
        .unwrap();
    lines
}

fn start(dir: &Path) -> Writer {
    Writer::create(dir, &Header::new("w", 0, 1)).unwrap()
}

fn barrier() -> Event<'static> {
    Event::new(Layer::Mpi, "MPI_Barrier", now(), now())
}

#[test]
fn an_event_is_written_as_the_format_shows_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut event = Event::new(Layer::Mpi, "MPI_Send", 1200, 1900);
    (event.tid, event.comm) = (Some(7), Some("world".into()));
    (event.peer, event.tag, event.bytes) = (Some(1), Some(7), Some(64));
    start(dir.path()).record(&event).unwrap();
    let text = fs::read_to_string(dir.path().join("ledger.jsonl")).unwrap();
    assert!(text.starts_with(r#"{"ledger":1,"workload":"w","run":"","rank":0,"size":1,"host":"#));
    assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), [EVENT]);
}

#[test]
fn spelling_does_not_matter() {
    let loose = r#" { "bytes": 64, "t1": 1900, "t0": 1200, "new": [{}], "tag": 7, "peer": 1, "comm": "w\u006frld", "name": "MPI_Send", "tid": 7, "layer": "mpi" }"#;
    assert_eq!(
        lines(format!("\u{feff}{HEADER}\r\n\r\n{loose}\r\n{END}")),
        lines(format!("{HEADER}\n{EVENT}\n{END}\n")),
    );
}

#[test]
fn only_the_last_line_of_an_unfinished_ledger_may_be_torn() {
    let torn = &EVENT[..40];
    assert!(matches!(lines(format!("{HEADER}\n{EVENT}\n{torn}"))[..], [Ok(_)]));
    let middle = lines(format!("{HEADER}\n{torn}\n{EVENT}\n"));
    assert!(matches!(&middle[..], [Err(e), Ok(_)] if e.starts_with("line 2:")));
    assert!(matches!(lines(format!("{HEADER}\n{END}\n{torn}"))[..], [Ok(_), Err(_)]));
}

#[test]
fn impossible_lines_are_named() {
    for (line, reason) in [
        (EVENT.replace("1900", "19"), "t1 is before its t0"),
        (EVENT.replace("\"tid\":7,", ""), "lacks \"tid\""),
        (EVENT.replace("\"layer\":\"mpi\",", ""), "lacks \"layer\""),
        (HEADER.to_owned(), "a second header"),
    ] {
        let read = lines(format!("{HEADER}\n{line}\n"));
        assert!(matches!(&read[..], [Err(e)] if e.contains(reason)), "{read:?}");
    }
}

#[test]
fn utf16_reads_like_utf8() {
    let text = format!("{HEADER}\n{EVENT}\n{END}\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(lines(utf16), lines(text));
}

#[test]
fn invalid_utf8_spoils_only_its_own_line() {
    let bad = b"{\"phase\":\"\xff\",\"t\":1}";
    let text = [b"\xef\xbb\xbf", HEADER.as_bytes(), b"\n", bad, b"\n", EVENT.as_bytes()];
    assert!(matches!(lines(text.concat())[..], [Err(_), Ok(_)]));
}

fn summary(lines: &[&str]) -> Summary {
    let text = format!("{HEADER}\n{}\n", lines.join("\n"));
    Summary::of(Reader::new(text.as_bytes()).unwrap())
}

#[test]
fn layers_and_lines_of_a_later_release_are_passed_over_and_counted() {
    let io = r#"{"layer":"io","name":"write","bytes":[1,2]}"#;
    let summary = summary(&[io, r#"{"t0":5,"counter":"x","amount":1}"#, io, EVENT, END]);
    assert!(summary.is_whole());
    assert_eq!(summary.events(), 1);
    assert_eq!(
        summary.passed_over.into_iter().collect::<Vec<_>>(),
        [(Unknown::Layer("io".into()), 2), (Unknown::Kind("counter".into()), 1)]
    );
    let header = HEADER.replace('}', r#","attached":{"profiler":"p","layers":["io","mpi"]}}"#);
    let attached = Reader::new(header.as_bytes()).unwrap().header().attached.clone();
    assert_eq!(attached.unwrap().layers, Some(vec![Layer::Mpi]));
}

#[test]
fn a_summary_keeps_a_wrong_result_and_survives_storage() {
    let task = |tid: u32| {
        format!(r#"{{"layer":"openmp","name":"t","tid":{tid},"t0":5,"t1":6,"encloses":true}}"#)
    };
    let planted = r#"{"function":"burn","cpu":4}"#;
    let summary = summary(&[
        r#"{"phase":"run","t":2}"#,
        &task(7),
        &task(8),
        &task(7),
        "torn",
        &EVENT.replace("MPI_Send", "MPI_Finalize"),
        HEADER,
        planted,
        planted,
        r#"{"note":1}"#,
        r#"{"end":"wrong-result","message":"3 is not 4","t":2000}"#,
        END,
    ]);
    assert_eq!(summary.outcome, Some(Outcome::WrongResult("3 is not 4".into())));
    assert_eq!((summary.span, summary.last_phase.as_deref()), (Some((2, 3000)), Some("run")));
    assert_eq!(
        summary.bad_lines.as_ref().map(|bad| (bad.first_line, bad.count)),
        Some((Some(6), 2))
    );
    assert_eq!(summary.layers().collect::<Vec<_>>(), [(Layer::Mpi, 1), (Layer::Openmp, 3)]);
    assert_eq!((summary.team_size(), summary.planted["burn"]), (2, 8));
    assert!(summary.finalized && !summary.is_whole());
    let stored = serde_json::to_string(&summary).unwrap();
    assert_eq!(serde_json::from_str::<Summary>(&stored).unwrap(), summary);
}

#[test]
fn a_newer_version_is_refused_whatever_its_keys() {
    assert!(matches!(Reader::new(&br#"{"ledger":2}"#[..]), Err(ReadError::Newer(2))));
    assert!(matches!(Reader::new(&b"[1]"[..]), Err(ReadError::NotALedger)));
}

#[test]
fn an_endless_line_is_refused() {
    let endless = std::io::Read::chain(HEADER.as_bytes(), &b"\n"[..]);
    let reader = Reader::new(std::io::Read::chain(endless, std::io::repeat(b'x'))).unwrap();
    assert!(reader.for_each(|_| {}).unwrap_err().to_string().contains("limit"));
}

#[test]
fn threads_lose_nothing_and_keep_their_ids() {
    let dir = tempfile::tempdir().unwrap();
    let ledger = start(dir.path());
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..5000).for_each(|_| ledger.record(&barrier()).unwrap()));
        }
        ledger.phase("run").unwrap();
    });
    ledger.finish(&Outcome::Ok).unwrap();
    let mut per_thread = HashMap::new();
    let reader = Reader::new(File::open(dir.path().join("ledger.jsonl")).unwrap()).unwrap();
    reader
        .for_each(|line| {
            if let Line::Event(event) = line.unwrap() {
                *per_thread.entry(event.tid).or_insert(0) += 1;
            }
        })
        .unwrap();
    assert_eq!(per_thread.into_values().collect::<Vec<_>>(), [5000; 8]);
}

#[test]
fn events_do_not_pile_up_in_memory_and_phases_are_written_at_once() {
    let dir = tempfile::tempdir().unwrap();
    let on_disk = || fs::read_to_string(dir.path().join("ledger.jsonl")).unwrap();
    let ledger = start(dir.path());
    (0..20_000).for_each(|_| ledger.record(&barrier()).unwrap());
    assert!(on_disk().lines().count() > 19_000);
    ledger.phase("run").unwrap();
    assert_eq!(on_disk().lines().count(), 20_002);
}

#[test]
fn a_rerun_replaces_the_ledgers_of_its_rank_only() {
    let dir = tempfile::tempdir().unwrap();
    start(dir.path()).record(&barrier()).unwrap();
    drop(Writer::create_child(dir.path(), &Header::new("w", 0, 1)).unwrap());
    let kept = [
        ("ledger.1.jsonl", "my accounts".to_owned()),
        ("ledger.2.jsonl", HEADER.to_owned()),
        ("ledger.7.jsonl", HEADER.replace("\"rank\":0", "\"rank\":1")),
    ];
    kept.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 5);
    drop(start(dir.path()));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 4);
    assert!(kept.iter().all(|(name, _)| dir.path().join(name).exists()));
    assert_eq!(fs::read_to_string(dir.path().join("ledger.jsonl")).unwrap().lines().count(), 1);
}

#[test]
fn another_ranks_ledger_and_a_file_that_is_no_ledger_are_refused() {
    let over = |text: &str| {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("ledger.jsonl"), text).unwrap();
        let error = Writer::create(dir.path(), &Header::new("w", 1, 2)).err();
        let left = fs::read_to_string(dir.path().join("ledger.jsonl")).unwrap();
        assert_eq!(left == text, error.is_some());
        error
    };
    assert!(matches!(over(HEADER), Some(WriteError::OtherRank { rank: 0, .. })));
    assert!(matches!(over("{\"ledger\":\"rent\"}\n"), Some(WriteError::NotALedger { .. })));
    assert!(over("").is_none() && over(&HEADER[..30]).is_none());
}

#[test]
fn a_live_ledger_cannot_be_taken_over() {
    let dir = tempfile::tempdir().unwrap();
    let first = start(dir.path());
    first.phase("run").unwrap();
    let second = Writer::create(dir.path(), &Header::new("other", 0, 1));
    assert!(matches!(second, Err(WriteError::InUse { .. })));
    assert_eq!(fs::read_to_string(dir.path().join("ledger.jsonl")).unwrap().lines().count(), 2);
}

#[test]
fn a_full_disk_is_an_error_that_names_the_file() {
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/dev/full", dir.path().join("ledger.jsonl")).unwrap();
    let error = Writer::create(dir.path(), &Header::new("w", 0, 1)).err().unwrap().to_string();
    assert!(error.contains("ledger.jsonl: No space left"), "{error}");
}

fn any_event() -> impl Strategy<Value = Event<'static>> {
    let time = || prop_oneof![any::<u64>(), 0..3_000_000_u64, 5_000_000_000..5_002_000_000_u64];
    let small = || proptest::option::of(-2..20_i64);
    let text = || prop_oneof!["[A-Za-z_]{0,12}", "(?s).{0,8}"];
    let core = (text(), time(), time(), time(), any::<[bool; 2]>());
    let rest = (proptest::option::of(text()), small(), small(), small(), any::<Option<u64>>());
    let launch = any::<(Option<u32>, Option<u64>, Option<[[u32; 3]; 2]>)>();
    (core, rest, launch).prop_map(|(core, (comm, peer, root, tag, bytes), launch)| {
        let ((name, a, b, min, flags), (device, length, shape)) = (core, launch);
        let mut event = Event::new(Layer::Marker, name, a.min(b), a.max(b));
        (event.tid, event.min, [event.instant, event.encloses]) = (Some(9), min, flags);
        [event.wildcard, event.at_most] = flags;
        (event.comm, event.peer, event.root) = (comm.map(Into::into), peer, root);
        (event.tag, event.bytes) = (tag, bytes);
        (event.device, event.length) = (device, length);
        event.shape = shape.map(|[grid, group]| Shape { grid, group });
        event
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn events_come_back_as_they_went_in(events in prop::collection::vec(any_event(), 0..20)) {
        let dir = tempfile::tempdir().unwrap();
        let ledger = start(dir.path());
        events.iter().for_each(|event| ledger.record(event).unwrap());
        drop(ledger);
        let expected: Vec<_> = events.into_iter().map(|e| Ok(format!("{:?}", Line::Event(e)))).collect();
        prop_assert_eq!(lines(fs::read(dir.path().join("ledger.jsonl")).unwrap()), expected);
    }
}

/// A trailing space turns the quick path off and leaves the JSON as it was. Every byte of an event is
/// changed to each ASCII character in turn.
#[test]
fn the_quick_path_agrees_with_serde() {
    let (mut quick, mut slow) = (Vec::new(), Vec::new());
    for (at, byte) in (0..EVENT.len()).flat_map(|at| (11..0x80).map(move |byte| (at, byte))) {
        let mut line = EVENT.as_bytes().to_vec();
        line[at] = byte;
        quick.extend([&line[..], b"\n"].concat());
        slow.extend([&line[..], b" \n"].concat());
    }
    let [quick, slow] =
        [quick, slow].map(|text| lines([HEADER.as_bytes(), b"\n", &text, END.as_bytes()].concat()));
    assert_eq!(quick.len(), slow.len());
    quick.into_iter().zip(slow).for_each(|(quick, slow)| assert_eq!(quick.ok(), slow.ok()));
}

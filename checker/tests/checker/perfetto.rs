//! Perfetto traces are judged by the slices that a viewer draws.

use serde_json::json;

use crate::support::*;

const PID: u64 = 100;
const THREAD: u64 = 1;
const SECOND_THREAD: u64 = 2;
const QUEUE: u64 = 3;
const MS: u64 = 1_000_000;

fn varint(value: u64) -> Vec<u8> {
    match value {
        ..0x80 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], varint(value >> 7)].concat(),
    }
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn message(field: u64, parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let bytes: Vec<u8> = parts.iter().flat_map(|part| part.as_ref().to_vec()).collect();
    [varint(field << 3 | 2), varint(bytes.len() as u64), bytes].concat()
}

/// A slice in milliseconds: as it is drawn, and as its annotations state it.
#[derive(Clone, Copy)]
struct Slice {
    category: &'static str,
    name: &'static str,
    track: u64,
    drawn: (u64, Option<u64>),
    stated: (u64, u64),
}

fn range(name: &'static str, start: u64, end: u64) -> Slice {
    let (drawn, stated) = ((start, Some(end)), (start, end));
    Slice { category: "marker_api", name, track: THREAD, drawn, stated }
}

fn kernel(name: &'static str, start: u64, end: u64) -> Slice {
    Slice { category: "kernel_dispatch", track: QUEUE, ..range(name, start, end) }
}

fn packets(slices: &[Slice]) -> Vec<Vec<u8>> {
    let thread = |uuid, tid| [number(1, uuid), message(4, &[number(1, PID), number(2, tid)])];
    let queue = [number(1, QUEUE), number(5, THREAD), message(2, &["GPU 0 queue 0"])];
    let tracks = [&thread(THREAD, PID)[..], &thread(SECOND_THREAD, PID + 1), &queue];
    let mut packets = tracks.map(|track| message(1, &[number(10, 1), message(60, track)])).to_vec();
    let event = |at, fields: &[Vec<u8>]| {
        message(1, &[number(8, at * MS), number(10, 1), message(11, fields)])
    };
    let note = |name, value| message(4, &[message(10, &[name]), number(3, value)]);
    for &Slice { category, name, track, drawn, stated } in slices {
        let label = [message(22, &[category]), message(23, &[name])].concat();
        let notes =
            [note("begin_ns", stated.0 * MS), note("end_ns", stated.1 * MS), note("tid", PID)];
        packets.push(event(drawn.0, &[number(9, 1), number(11, track), label, notes.concat()]));
        packets.extend(drawn.1.map(|end| event(end, &[number(9, 2), number(11, track)])));
    }
    packets
}

/// A run whose ledger has what the slices state, with `bytes` for its trace.
fn run(slices: &[Slice], bytes: Vec<u8>) -> Capture {
    let line = |slice: &Slice| {
        let layer = if slice.track == QUEUE { "kernel" } else { "marker" };
        let (t0, t1) = (slice.stated.0 * MS, slice.stated.1 * MS);
        json!({"layer": layer, "name": slice.name, "tid": PID, "t0": t0, "t1": t1, "min": t1 - t0})
    };
    let capture = Capture::with_ledger(slices.iter().map(line));
    capture.write(PFTRACE, bytes);
    capture
}

fn verify(slices: &[Slice]) -> Report {
    run(slices, packets(slices).concat()).verify(". --strict")
}

#[test]
fn right_annotations_do_not_make_up_for_a_wrong_slice() {
    let [a, b, c] = [range("a", 1000, 1010), range("b", 1020, 1030), range("c", 1040, 1050)];
    verify(&[a, b, c]).passed(3);
    for (wrong, cause) in [
        (Slice { drawn: (1020, None), ..b }, "never-ends"),
        (Slice { drawn: (1020, Some(1025)), ..b }, "too-short"),
        (Slice { drawn: (5, Some(5)), ..b }, "impossible-time"),
        (Slice { drawn: (1020, Some(1015)), ..b }, "impossible-time"),
        (Slice { track: SECOND_THREAD, ..b }, "other-thread"),
    ] {
        let report = verify(&[a, wrong, c]);
        assert_eq!((report.causes(), report.findings().len()), (vec![cause], 1));
    }
}

#[test]
fn overlapping_ranges_on_one_track_are_one_finding_with_or_without_a_ledger() {
    for args in [".", "--no-ledger ."] {
        let report = Capture::open("rocprofv3-overlap-pftrace").verify(args);
        assert_eq!(report.findings().len(), 1);
        let expected = json!({"kind": "nesting", "count": 2, "defect": "rocprofv3/crossed-ranges"});
        has(report.errors()[0], expected);
    }
}

#[test]
fn kernels_that_overlap_may_be_cut_within_the_overlap_only() {
    let [a, b] = [kernel("a", 1000, 1014), kernel("b", 1010, 1030)];
    let cut_at =
        |at| [Slice { drawn: (1000, Some(at)), ..a }, Slice { drawn: (at, Some(1030)), ..b }];
    verify(&[a, b]).passed(2);
    verify(&cut_at(1012)).passed(2);
    assert_eq!(verify(&cut_at(1005)).0["verdict"], "fail");
}

/// rocprofv3 interns each range's name anew. Other writers may skip ids, or use one again.
#[test]
fn a_name_is_the_latest_that_was_interned_under_its_id() {
    let ids = [1, 2, 3, 40, 2000, 2, u64::MAX, 41, 2000];
    let names = ["a", "a", "b", "c", "d", "e", "f", "a", "g"];
    let starts = (1000..).step_by(20);
    let slices =
        Vec::from_iter(names.into_iter().zip(starts).map(|(it, at)| range(it, at, at + 10)));
    let mut packets = packets(&[]);
    for (slice, id) in slices.iter().zip(ids) {
        let interned = message(12, &[message(2, &[number(1, id), message(2, &[slice.name])])]);
        let begin =
            [number(9, 1), number(11, THREAD), message(22, &[slice.category]), number(10, id)];
        let end = [number(9, 2), number(11, THREAD)];
        let at = |time| [number(8, time * MS), number(10, 1)].concat();
        packets.push(message(1, &[at(slice.stated.0), message(11, &begin), interned]));
        packets.push(message(1, &[at(slice.stated.1), message(11, &end)]));
    }
    let capture = run(&slices, packets.concat());
    for args in [". --strict", ". --strict --memory 0"] {
        capture.verify(args).passed(9);
    }
}

#[test]
fn packets_compressed_with_zstd_are_read() {
    let slices = [range("a", 1000, 1010), range("b", 1020, 1030)];
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let frame = ruzstd::encoding::compress_to_vec(&packets(&slices).concat()[..], level);
    run(&slices, message(1, &[message(133, &[&frame])])).verify(". --strict").passed(2);
    let cut = message(1, &[message(133, &[&frame[..frame.len() / 2]])]);
    assert_eq!(run(&slices, cut).verify(".").causes(), ["invalid-packet"]);
    for inner in [&frame[..], &[]] {
        let all = [packets(&slices).concat(), message(1, &[message(133, &[inner])])].concat();
        let twice = ruzstd::encoding::compress_to_vec(&all[..], level);
        let report = run(&slices, message(1, &[message(133, &[twice])])).verify(".");
        assert_eq!(report.causes(), ["invalid-packet"]);
    }
}

#[test]
fn a_zero_between_packets_is_a_warning() {
    let slices = [range("a", 1000, 1010)];
    let mut packets = packets(&slices);
    packets.insert(4, vec![0]);
    let report = run(&slices, packets.concat()).verify(".");
    report.passed(1);
    has(&report.0["findings"], json!([{"cause": "stray-zero", "severity": "warning"}]));
}

#[test]
fn omnitrace_has_kernels_and_copies_in_one_category() {
    let names = ["CopyHostToDevice", "CopyKernel(float*)", "FillBuffer"];
    let slices = names.map(|name| Slice { category: "device_hip", ..kernel(name, 1000, 1010) });
    let counted = run(&slices, packets(&slices).concat()).summary(".");
    let layers: Vec<_> = counted.iter().map(|(layer, name, _)| (&**layer, &**name)).collect();
    assert_eq!(layers, [("copy", names[0]), ("kernel", names[1]), ("other", names[2])]);
}

#[test]
fn early_omnitraces_kernels_may_overlap_on_a_threads_track() {
    let slices = [kernel("a", 1000, 1014), kernel("b", 1010, 1030)];
    let drawn = slices.map(|slice| Slice { category: "device", track: SECOND_THREAD, ..slice });
    run(&slices, packets(&drawn).concat()).verify(". --strict").passed(2);
}

#[test]
fn what_comes_before_the_damage_in_a_packet_is_read() {
    let counted = |later: Vec<u8>| {
        let rows = run(&[], [packets(&[]).concat(), later].concat()).summary(".");
        Vec::from_iter(rows.into_iter().map(|(_, name, _)| name))
    };
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let frame =
        ruzstd::encoding::compress_to_vec(&packets(&[range("a", 1, 2)]).concat()[..], level);
    assert_eq!(counted(message(1, &[message(133, &[&frame]), vec![7]])), ["a"]);
    let names = message(12, &[message(2, &[number(1, 1), message(2, &["b"])]), vec![0x12, 0x7f]]);
    let mark = message(11, &[number(9, 3), number(11, THREAD), number(10, 1)]);
    let later = [message(1, &[names]), message(1, &[number(8, MS), mark])];
    assert_eq!(counted(later.concat()), ["b"]);
}

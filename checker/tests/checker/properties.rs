//! Seeded properties. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn them into a longer fuzzing run.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::bad_input::FILES;
use crate::support::*;

pub fn config(cases: u32) -> ProptestConfig {
    let given = ProptestConfig::default();
    let is_set = |name: &str| std::env::var_os(name).is_some();
    ProptestConfig {
        cases: if is_set("PROPTEST_CASES") { given.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 200,
        ..given
    }
}

/// Texts that parsers tend to trip over.
const AWKWARD: [&[u8]; 16] = [
    b"\"",
    b"\\",
    b"\\ud800",
    b",",
    b"\n",
    b"[",
    b"{",
    b"}",
    b"-",
    b"1e999",
    b"|",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"18446744073709551615",
    b"\0",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
];

#[derive(Clone, Debug)]
struct Mutation {
    at: Index,
    len: usize,
    byte: u8,
    how: u8,
}

impl Mutation {
    fn apply(&self, bytes: &mut Vec<u8>) {
        let at = self.at.index(bytes.len() + 1);
        let end = (at + self.len).min(bytes.len());
        let awkward = AWKWARD[usize::from(self.byte) % AWKWARD.len()].iter().copied();
        match self.how {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            3 => bytes[at..end].fill(self.byte),
            4 => drop(bytes.splice(at..at, awkward)),
            5..=7 => {
                let digits =
                    bytes[at..].iter().position(u8::is_ascii_digit).map_or(at, |skip| at + skip);
                let len = bytes[digits..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                bytes.splice(digits..digits + len, awkward);
            }
            _ => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = self.byte),
        }
    }
}

fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    let one = (any::<Index>(), 1..60_usize, any::<u8>(), 0..14_u8)
        .prop_map(|(at, len, byte, how)| Mutation { at, len, byte, how });
    prop::collection::vec(one, 1..5)
}

/// Each file to mutate, in a capture of its own.
static VICTIMS: LazyLock<Vec<(Capture, &str, Vec<u8>)>> = LazyLock::new(|| {
    let more = [
        ("eztrace-ring", LEDGER),
        ("nsys-ring", LEDGER),
        ("nsys-streams", LEDGER),
        ("uftrace-ring", LEDGER),
        ("eztrace-ring", "witness_trace/eztrace_log/0.evt"),
        ("eztrace-ring", "witness_trace/eztrace_log.def"),
    ];
    let victim = |(name, file)| {
        let capture = Capture::open(name);
        let bytes = capture.read(file);
        (capture, file, bytes)
    };
    FILES.into_iter().map(|(name, file, _)| (name, file)).chain(more).map(victim).collect()
});

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn no_damage_makes_the_checker_panic(victim in any::<Index>(), mutations in mutations()) {
        let (capture, file, whole) = victim.get(&VICTIMS);
        let mut bytes = whole.clone();
        mutations.iter().for_each(|mutation| mutation.apply(&mut bytes));
        capture.write(file, bytes);
        for command in ["verify .", "verify --no-ledger .", "summary ."] {
            prop_assert!(capture.run(command).code <= 2);
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    /// A tight loop of equal calls on an unknown clock is the hardest case for telling which is gone.
    #[test]
    fn lost_calls_are_counted_exactly_on_any_offset(
        calls in prop::collection::vec((20..400_i64, 20..3000_i64, prop::bool::weighted(0.3)), 30..3000),
        offset in -1_000_000_000..1_000_000_000_i64,
        threads in 1..4_usize,
    ) {
        let capture = Capture::open("uftrace-ring");
        let (mut clocks, mut ledger, mut trace) = (vec![2_000_000_000_i64; threads], Vec::new(), Vec::new());
        for (index, &(gap, lasted, lost)) in calls.iter().enumerate() {
            let (thread, t0) = (index % threads, clocks[index % threads] + gap);
            clocks[thread] = t0 + lasted + 60;
            ledger.push(json!({"layer": "mpi", "name": "MPI_Send", "tid": thread + 1, "t0": t0, "t1": clocks[thread]}));
            let [start, duration] = [t0 + 30 + offset, lasted].map(|time| time as f64 / 1e3);
            trace.extend((!lost).then(|| json!({"ph": "X", "name": "MPI_Send", "pid": 20709, "tid": format!("t{thread}"), "ts": start, "dur": duration})));
        }
        capture.ledger(LEDGER, |lines| drop(lines.splice(1..lines.len() - 1, ledger)));
        capture.write(CHROME, json!({"traceEvents": trace}).to_string());
        let report = capture.verify("rank.0");
        let lost = (calls.len() - trace.len()) as u64;
        let missing = report.errors().iter().map(|finding| finding["count"].as_u64().unwrap()).sum::<u64>();
        prop_assert_eq!((report.causes(), missing), (if lost > 0 { vec!["lost"] } else { vec![] }, lost));
    }

    #[test]
    fn the_order_of_rows_does_not_matter_and_each_lost_row_does(
        rows in Just((1..=93).collect::<Vec<usize>>()).prop_shuffle(),
        lost in 0..40_usize,
    ) {
        let capture = Capture::open("rocprofv3-ring");
        let kept: BTreeSet<usize> = rows[lost..].iter().copied().collect();
        capture.lines(CSV, |lines| *lines = [0].iter().chain(&rows[lost..]).map(|&row| lines[row].clone()).collect());
        capture.ledger(LEDGER, |lines| lines[1..].reverse());
        let report = capture.verify(CSV);
        prop_assert!(report.errors().iter().all(|finding| finding["kind"] == "missing"));
        prop_assert_eq!(report.errors().iter().map(|f| f["count"].as_u64().unwrap()).sum::<u64>(), lost as u64);
        prop_assert_eq!(&report.0["compared"], kept.len());
    }
}

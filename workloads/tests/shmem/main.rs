//! The OpenSHMEM workloads under `oshrun` and uftrace.

#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};

use self::support::{Done, Mpi, Site, errors};

const DEMO: &str = "rocshmem-demo --backend openshmem";

fn site() -> Site {
    Site::new(&Mpi::default())
}

/// One host needs no network.
fn oshrun(site: &Site, pes: usize, line: &str) -> Done {
    let rank = "RANK=$OMPI_COMM_WORLD_RANK";
    site.sh(&format!("UCX_TLS=sm,self exec oshrun -n {pes} sh -c '{rank}; {line}'"))
}

fn uftrace(site: &Site, pes: usize, options: &str, workload: &str) -> Done {
    let record = format!("uftrace record --force --no-event {options} -d rank.$RANK {workload}");
    let dump = "uftrace dump -d rank.$RANK --chrome > rank.$RANK/trace.json";
    oshrun(site, pes, &format!("{record} && {dump}")).ok()
}

/// A PE's calls in the order made.
fn events(site: &Site, pe: usize) -> Vec<Value> {
    let mut events = site.ledger(&format!("rank.{pe}"));
    events.retain(|line| line["layer"] == "shmem");
    events.sort_by_key(|event| event["t0"].as_u64());
    events
}

fn calls(site: &Site, pe: usize) -> String {
    let name = |event: &Value| event["name"].as_str().unwrap().replace("shmem_", "");
    events(site, pe).iter().map(name).collect::<Vec<_>>().join(" ")
}

/// Runs a workload under uftrace, which must show exactly the ledger's calls.
fn witnessed(pes: usize, workload: &str) -> (Site, String) {
    let site = site();
    let text = uftrace(&site, pes, "-F ^shm -F start_pes -F shfree", workload).text;
    let report = site.passes(".");
    assert_eq!(report["compared"], (0..pes).map(|pe| events(&site, pe).len()).sum::<usize>());
    // A call that the ledger lacked would be listed here by its name, beside the absent arguments.
    let left_out = report["not_checked"].as_array().unwrap();
    let mut by_name = left_out.iter().filter(|entry| !entry["name"].is_null());
    assert!(by_name.all(|entry| entry["cause"] == "not-in-trace"), "{workload}: {report:#}");
    (site, text)
}

fn meddled(site: &Site, call: &str, workload: &str) -> Done {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shmem/meddle.c");
    site.sh(&format!("[ -f meddle.so ] || oshcc -shared -fPIC -o meddle.so '{source}'")).ok();
    oshrun(site, 2, &format!("LD_PRELOAD=./meddle.so MEDDLE={call} exec {workload}"))
}

macro_rules! with_openshmem {
    ($(fn $name:ident() $body:block)*) => {
        $(#[test]
        #[cfg_attr(not(openshmem), ignore = "the build found no OpenSHMEM")]
        fn $name() $body)*
    };
}

with_openshmem! {
    fn the_demo_passes_under_uftrace_at_2_and_4_pes() {
        let iteration = "putmem quiet getmem putmem fence long_atomic_set long_wait_until \
                         long_atomic_add long_atomic_set broadcast64 alltoall64 barrier_all sync_all ";
        let expected =
            format!("init my_pe n_pes malloc malloc malloc {}free free free finalize", iteration.repeat(3));
        for pes in [2, 4] {
            let (site, text) = witnessed(pes, DEMO);
            assert!(text.contains("backend: openshmem, device: host"), "{text}");
            assert_eq!(text.matches("Success").count(), pes);
            for pe in 0..pes {
                assert_eq!(calls(&site, pe), expected);
                assert_eq!(site.ledger(&format!("rank.{pe}"))[0]["backend"], "openshmem");
                let put = &events(&site, pe)[6];
                assert_eq!((&put["bytes"], &put["peer"]), (&json!(64), &json!((pe + 1) % pes)));
            }
        }
    }

    fn the_demo_has_no_race_in_many_iterations_at_any_pe_count() {
        for pes in [1, 3] {
            let site = site();
            oshrun(&site, pes, &format!("exec {DEMO} -n 100")).ok();
            assert_eq!(calls(&site, 0).matches("alltoall64").count(), 100);
        }
    }

    fn a_call_that_uftrace_is_told_to_hide_is_caught() {
        let site = site();
        uftrace(&site, 2, "-N shmem_quiet", DEMO);
        let report = site.checker("verify", "rank.1");
        assert!(
            matches!(errors(&report)[..], [only] if only["kind"] == "missing" && only["count"] == 3),
            "{report:#}"
        );
    }

    fn one_wrong_bit_in_any_operation_is_a_wrong_result() {
        let site = site();
        for (call, reason) in [
            ("put", "iteration 0, put: element 0 "),
            ("second-put", "iteration 0, put with signal: element 0 "),
            ("get", "iteration 0, get: element 0 "),
            ("signal", "iteration 0, the signal: element 0 "),
            ("add", "iteration 0, signal add: element 0 "),
            ("second-set", "iteration 0, signal set: element 0 "),
            ("broadcast", "iteration 0, broadcast: element 0 "),
            ("alltoall", "iteration 0, all-to-all: element 0 "),
            ("late-get", "iteration 2, get: "),
        ] {
            meddled(&site, call, DEMO).failed_saying(reason);
        }
        meddled(&site, "int-get", "shmem_hello").failed_saying("wrong result: shmem_int_get");
        meddled(&site, "put", "shmem_pingpong").failed_saying("iteration 0, the message: element 0 ");
    }

    fn hello_makes_the_references_calls() {
        let (site, text) = witnessed(2, "shmem_hello");
        assert!(text.contains("Hello from PE 1 of 2\n"), "{text}");
        assert!(text.contains("PE 0 received value 1 from PE 1\n"), "{text}");
        assert_eq!(calls(&site, 0), "init my_pe n_pes malloc barrier_all int_get quiet free finalize");
    }

    fn pingpong_makes_the_references_calls() {
        let (site, text) = witnessed(2, "shmem_pingpong -n 130 -s 512 -w -f -q");
        assert!(text.contains("130 iterations, 512 bytes, latency: "), "{text}");
        let around = |trip: &str| {
            let trips = trip.repeat(130);
            format!("start_pes my_pe n_pes shmalloc barrier_all {trips}barrier_all shfree finalize")
        };
        assert_eq!(calls(&site, 0), around("putmem quiet int_wait_until "));
        assert_eq!(calls(&site, 1), around("int_wait_until putmem fence int_put quiet "));
    }

    fn pingpong_ends_when_it_polls_the_heap_or_a_static_variable() {
        for options in ["-s 4", "-g --shmem-init"] {
            let (site, _) = witnessed(2, &format!("shmem_pingpong -n 20 {options}"));
            assert_eq!(calls(&site, 1).matches("putmem").count(), 20);
        }
    }

    fn a_wrong_number_of_pes_ends_the_job() {
        oshrun(&site(), 3, "exec shmem_pingpong").failed_saying("needs exactly 2 PEs, and has 3");
        let alone = "TRACEWITNESS_RANK=0 TRACEWITNESS_SIZE=2 exec shmem_hello";
        oshrun(&site(), 1, alone).failed_saying("the number of PEs is 1");
    }

    fn a_tools_mappings_on_one_pe_do_not_crash_the_start() {
        for program in [DEMO, "shmem_hello", "shmem_pingpong -n 1"] {
            meddled(&site(), "mappings", program).ok();
        }
    }
}

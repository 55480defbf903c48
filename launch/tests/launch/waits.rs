//! The proved waits, in real traces of Nsight Systems.

use serde_json::Value;

use crate::support::Tree;

/// The calls of which every one has a `min`, on one rank or on all.
const EVERY_CALL: [(&str, &str); 3] = [
    (
        "mpi",
        "MPI_Ssend MPI_Sendrecv MPI_Recv MPI_Wait MPI_Waitall MPI_Waitany MPI_Waitsome \
         MPI_Allreduce MPI_Reduce_scatter_block",
    ),
    ("openmp", "omp_barrier"),
    ("shmem", "shmem_int_wait_until"),
];
/// The ranks that come late to these have no `min`.
const SOME_CALLS: &str = "MPI_Reduce MPI_Barrier MPI_Bcast";

fn judged(tree: &Tree, layer: &str) -> Value {
    tree.launch(&format!("check --json nsys-waits/{layer}")).cases().remove(0)
}

#[test]
fn their_durations_are_verified() {
    let tree = Tree::new();
    tree.unpack("nsys-waits");
    for (layer, calls) in EVERY_CALL {
        let case = judged(&tree, layer);
        assert_eq!(case["outcome"], "passed");
        for call in calls.split(' ') {
            let row = case["coverage"].as_array().unwrap().iter().find(|row| row["name"] == call);
            assert!(row.unwrap()["verified"].to_string().contains("duration"), "{row:#?}");
        }
    }
}

#[test]
fn each_call_fails_if_it_is_a_tenth_too_short_at_either_end() {
    let calls = EVERY_CALL.into_iter().chain([("mpi", SOME_CALLS)]);
    for (layer, call) in
        calls.flat_map(|(layer, calls)| calls.split(' ').map(move |call| (layer, call)))
    {
        for change in ["start = start + (end - start) / 10", "end = end - (end - start) / 10"] {
            let tree = Tree::new();
            tree.unpack("nsys-waits");
            shorten(&tree, layer, call, change);
            let case = judged(&tree, layer);
            let finding = &case["findings"][0];
            assert!(finding["cause"] == "too-short" && finding["name"] == call, "{call}: {case:#}");
        }
    }
}

fn shorten(tree: &Tree, layer: &str, call: &str, change: &str) {
    const BARRIERS: &str = "OPENMP_EVENT_KIND_SYNC_REGION";
    let file = tree.path(&format!("nsys-waits/{layer}/out/rank.0/out.sqlite"));
    let named = format!("textId IN (SELECT id FROM StringIds WHERE value = '{call}')");
    let statements = match layer {
        "mpi" => ["P2P", "COLLECTIVES", "START_WAIT"]
            .map(|table| format!("UPDATE MPI_{table}_EVENTS SET {change} WHERE {named};"))
            .concat(),
        "shmem" => format!("UPDATE NVTX_EVENTS SET {change} WHERE {named} OR text = '{call}'"),
        // A barrier has a row for each piece between its tasks. One row stands for them here.
        _ => format!(
            "CREATE TEMP TABLE pieces AS SELECT rowid AS id, * FROM {BARRIERS}
                 WHERE nameId IN (SELECT id FROM StringIds WHERE value = 'Implementation Barrier');
             DELETE FROM {BARRIERS} WHERE rowid IN (SELECT max(id) FROM pieces GROUP BY globalTid);
             UPDATE {BARRIERS} AS own SET end = (SELECT max(end) FROM pieces WHERE globalTid = own.globalTid)
                 WHERE rowid IN (SELECT id FROM pieces);
             UPDATE {BARRIERS} SET {change} WHERE rowid IN (SELECT id FROM pieces)"
        ),
    };
    rusqlite::Connection::open(file).unwrap().execute_batch(&statements).unwrap();
}

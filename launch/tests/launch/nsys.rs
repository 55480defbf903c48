//! `launch qualify -- PROGRAM` under Nsight Systems, which needs no GPU for MPI.

use crate::applications::{LAMMPS, qualify, users_directory};

#[test]
#[ignore = "needs nsys and LAMMPS"]
fn it_is_right_on_lammps() {
    let done = qualify(&users_directory(), &format!("--profiler nsys --rounds 1 -- {LAMMPS}"));
    let case = done.exits(0).case("lmp/nsys-trace-np2");
    assert!(case["compared"].as_u64().unwrap() > 700, "{case:#}");
    assert!(case["cost"]["trace_mb"]["median"].as_f64().unwrap() > 0.0, "{case:#}");
}

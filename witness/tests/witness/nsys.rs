//! The applications under Nsight Systems, which needs no GPU for MPI.

use crate::applications::{F08, HPCC, LAMMPS, MPI4PY, site};
use crate::support::Site;

fn profiled(arguments: &str) -> Site {
    let site = site();
    let nsys = "nsys profile -t mpi -s none --cpuctxsw=none --export=sqlite -o out.$RANK";
    site.mpirun(2, &format!("exec {nsys} witness {arguments}")).ok();
    site
}

#[test]
#[ignore = "needs nsys, hpcc and mpi4py"]
fn it_is_right_on_c_and_python_and_sees_nothing_of_mpi_f08() {
    profiled(HPCC).verify().passes(20000);
    profiled(&format!("--max-size 20K {HPCC}")).verify().passes(20);
    profiled(MPI4PY).verify().passes(80);
    assert_eq!(profiled(F08).verify().faults(), ["layer-absent"].into());
}

#[test]
#[ignore = "needs nsys and LAMMPS"]
fn a_call_deleted_from_lammps_is_named() {
    let site = profiled(LAMMPS);
    site.verify().passes(700);
    let rows = "SELECT e.rowid FROM MPI_P2P_EVENTS e JOIN StringIds ON id = textId WHERE value = 'MPI_Send'";
    let delete = format!("DELETE FROM MPI_P2P_EVENTS WHERE rowid = ({rows} LIMIT 1 OFFSET 20)");
    let script = "import sqlite3, sys; sqlite3.connect('out.1.sqlite').executescript(sys.argv[1])";
    site.sh(&format!(r#"/usr/bin/python3 -c "{script}" "{delete}""#)).ok();
    site.verify().names_the_loss_of_one("MPI_Send");
}

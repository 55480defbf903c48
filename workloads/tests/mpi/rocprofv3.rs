//! Live runs under rocprofv3, which needs no GPU for markers.

use crate::support::{Mpi, Site, errors};

#[test]
#[ignore = "needs rocprofv3"]
fn with_no_option_the_workload_starts_again_unless_told_not_to() {
    let site = Site::new(&Mpi::default());
    for _ in 0..2 {
        assert!(site.mpirun(2, "exec rocprofv3 -- allreduce").ok().text.contains("starting again"));
        assert_eq!(site.passes("rank.0")["compared"], 7);
        assert_eq!(site.passes(".")["compared"], 14);
    }
    assert!(
        !site
            .mpirun(2, "exec rocprofv3 -- allreduce --no-reexec")
            .ok()
            .text
            .contains("starting again")
    );
    let report = site.checker("verify", "rank.0");
    assert!(matches!(errors(&report)[..], [only] if only["kind"] == "no-trace"), "{report:#}");
}

#[test]
#[ignore = "needs rocprofv3"]
fn every_format_in_a_directory_for_each_rank() {
    let site = Site::new(&Mpi::default());
    let options =
        "--marker-trace -d out/r%rank% -o out --output-format json rocpd csv pftrace otf2";
    site.mpirun(2, &format!("exec rocprofv3 {options} -- mpi-example --delay 0")).ok();
    assert_eq!(site.passes("out/r1")["compared"], 5 * 51);
}

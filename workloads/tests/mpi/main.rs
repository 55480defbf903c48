//! The MPI workloads under real launchers and real profilers.

mod calls;
mod failures;
mod own_program;
mod profilers;
mod programs;
mod rocprof_sys;
mod rocprofv3;
mod stress;
#[path = "../support/mod.rs"]
mod support;

/// Each check runs under the default MPI and under MPICH.
macro_rules! under_both_mpis {
    ($($module:ident::$check:ident,)*) => {
        mod default_mpi {
            $(#[test]
            fn $check() {
                crate::$module::$check(&crate::support::Mpi::default());
            })*
        }

        mod mpich {
            $(#[test]
            #[ignore = "needs the workloads built with MPICH, which `make test` does"]
            fn $check() {
                crate::$module::$check(&crate::support::Mpi::mpich());
            })*
        }
    };
}

under_both_mpis! {
    programs::right_at_any_rank_count,
    programs::iterations_and_sizes_can_be_chosen,
    programs::the_small_programs_make_the_references_calls,
    programs::mpi_example_makes_the_references_calls,
    calls::every_family_is_right_and_can_be_narrowed_to_any_of_its_calls,
    calls::the_fortran_modules_make_every_call,
    calls::a_wait_that_is_a_tenth_too_short_fails,
    failures::a_single_wrong_bit_is_a_wrong_result,
    failures::a_panic_on_one_rank_ends_the_job,
    failures::a_failed_call_ends_the_job,
    failures::a_ledger_that_cannot_be_written_ends_the_job,
    profilers::uftrace_sees_exactly_the_ledgers_calls,
    profilers::eztrace_shows_only_its_known_defects,
    profilers::reruns_in_one_directory_never_mix,
}

mod both {
    mod mpich {
        use crate::support::{Mpi, Site};

        #[test]
        #[ignore = "needs the workloads built with MPICH, which `make test` does"]
        fn the_other_mpis_launcher_is_an_error_that_says_so() {
            let (default, mpich) = (Mpi::default(), Mpi::mpich());
            let open_mpi =
                (!default.is_mpich()).then(|| Mpi { mpirun: mpich.mpirun.clone(), ..default });
            for crossed in
                open_mpi.into_iter().chain([Mpi { mpirun: "mpirun.openmpi".into(), ..mpich }])
            {
                let site = Site::new(&crossed);
                site.mpirun(2, "exec allreduce").failed_saying("belongs to a different MPI");
                assert_eq!(site.checker("verify", ".")["verdict"], "fail");
            }
        }
    }
}

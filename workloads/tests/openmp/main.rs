//! The OpenMP workloads on real runtimes and under real profilers.

mod profilers;
mod programs;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashSet;

use self::support::{Mpi, Site};

const REGION: &str = "omp_parallel";
const IMPLICIT_TASK: &str = "omp_implicit_task";
const BARRIER: &str = "omp_barrier";

/// A build of the workloads, by the OpenMP library that it is linked with.
#[derive(Clone, Copy, PartialEq)]
enum Library {
    Libomp,
    Libgomp,
}

impl Library {
    fn site(self) -> Site {
        let mut mpi = Mpi::default();
        if self == Self::Libgomp {
            mpi.bin = std::env::var("LIBGOMP_WORKLOADS").expect("`make test` sets it").into();
        }
        Site::new(&mpi)
    }
}

fn site() -> Site {
    Library::Libomp.site()
}

/// Each check runs on LLVM's library and on GCC's.
macro_rules! on_both_libraries {
    ($($module:ident::$check:ident,)*) => {
        mod libomp {
            $(#[test]
            fn $check() {
                crate::$module::$check(crate::Library::Libomp);
            })*
        }

        mod libgomp {
            $(#[test]
            #[ignore = "needs the workloads built with libgomp, which `make test` does"]
            fn $check() {
                crate::$module::$check(crate::Library::Libgomp);
            })*
        }
    };
}

on_both_libraries! {
    programs::right_at_any_thread_count,
    programs::many_threads_on_one_core_finish_and_are_warned_of,
    programs::the_runtimes_own_settings_apply,
    programs::fortran_prints_the_references_values,
    profilers::eztraces_openmp_module_has_every_region_and_task,
    profilers::ompt_needs_libomp_linked_or_preloaded,
    profilers::uftrace_has_every_region_and_barrier,
}

impl Site {
    /// How many events of a name a rank's ledger has.
    fn count(&self, rank: usize, name: &str) -> usize {
        self.ledger(&format!("rank.{rank}")).iter().filter(|line| line["name"] == name).count()
    }

    /// How many threads of a rank ran an implicit task of some region.
    fn threads(&self, rank: usize) -> usize {
        let ledger = self.ledger(&format!("rank.{rank}"));
        let tasks = ledger.iter().filter(|line| line["name"] == IMPLICIT_TASK);
        tasks.map(|task| task["tid"].as_u64()).collect::<HashSet<_>>().len()
    }

    /// Builds `meddle.c`, and gives the setting that preloads it.
    fn meddler(&self) -> String {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/openmp/meddle.c");
        self.sh(&format!("cc -shared -fPIC -o meddle.so '{source}' -ldl")).ok();
        format!("LD_PRELOAD={}", self.path("meddle.so").display())
    }
}

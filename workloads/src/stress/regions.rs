//! The corners of OpenMP.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::count;
use crate::hold::{self, Hold};
use crate::openmp::{self, Team};
use crate::session::Session;

/// Workers are still in the region's closing barrier, as far as a tool has heard, at exit.
pub(crate) fn last(session: &Session, team: &openmp::Options) {
    const TERMS: usize = 1000;
    let team = Team::new(session, team);
    session.phase("run");
    let sum = team.parallel(|member| {
        member.sum(session.range(c"share", || member.chunk(0..TERMS).sum::<usize>()) as f64)
    });
    session.check("the sum", &[sum], &[(TERMS * (TERMS - 1) / 2) as f64]);
}

#[derive(clap::Args)]
pub(crate) struct Tasks {
    /// How many tasks the team makes
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = count(1 << 24))]
    tasks: usize,
    #[command(flatten)]
    team: openmp::Options,
}

impl Tasks {
    pub(crate) fn run(&self, session: &Session) {
        let team = Team::new(session, &self.team);
        let runs: Vec<AtomicUsize> = (0..self.tasks).map(|_| AtomicUsize::new(0)).collect();
        session.phase("run");
        team.parallel(|member| {
            member.tasks(member.chunk(0..self.tasks), &|task| {
                session.range(c"task", || runs[task].fetch_add(1, Relaxed));
            });
            member.barrier();
        });
        let runs: Vec<usize> = runs.into_iter().map(AtomicUsize::into_inner).collect();
        session.check("runs of each task", &runs, &vec![1; self.tasks]);
    }
}

#[derive(clap::Args)]
pub(crate) struct Waits {
    #[command(flatten)]
    hold: hold::Options,
    #[command(flatten)]
    team: openmp::Options,
}

impl Waits {
    pub(crate) fn run(&self, session: &Session) {
        let team = Team::new(session, &self.team);
        session.phase("run");
        Hold::until_tight(session, "omp_barrier", self.hold.length(), |hold| {
            team.held_barrier(hold.length)
        });
    }
}

//! The scenarios that are lists of MPI's calls, and narrowing them to one.

use crate::hold;
use crate::mpi::Mpi;
use crate::mpi::steps::{Family, Ring, waits};
use crate::session::{Session, WRONG_USAGE};

#[derive(clap::Args)]
pub(crate) struct Only {
    /// Make only this call, such as MPI_Iallreduce, and those that it cannot do without
    #[arg(long, value_name = "CALL")]
    only: Option<String>,
}

impl Only {
    /// The steps to take. Each comes with its calls, which spaces separate.
    pub(super) fn select<'s, T>(
        &self,
        session: &Session,
        steps: &'s [(&'static str, T)],
    ) -> Vec<&'s (&'static str, T)> {
        let Some(only) = &self.only else { return steps.iter().collect() };
        let makes =
            |step: &&(&str, T)| step.0.split(' ').any(|call| call.eq_ignore_ascii_case(only));
        let chosen: Vec<_> = steps.iter().filter(makes).collect();
        if chosen.is_empty() {
            let mut calls: Vec<&str> = steps.iter().flat_map(|step| step.0.split(' ')).collect();
            calls.sort();
            calls.dedup();
            let calls = calls.join(", ");
            session.fail(WRONG_USAGE, format_args!("--only {only}: this scenario has {calls}"));
        }
        chosen
    }
}

#[derive(clap::Args)]
pub(crate) struct Calls {
    #[arg(value_enum)]
    family: Family,
    #[command(flatten)]
    only: Only,
}

impl Calls {
    pub(crate) fn run(&self, session: &Session) {
        let steps = self.family.steps();
        let steps = self.only.select(session, &steps);
        Mpi::run(session, |mpi| {
            let ring = Ring::new(mpi);
            for (calls, step) in steps {
                // A crash is reported with the last phase.
                session.phase(calls.split(' ').next().unwrap_or(calls));
                step(&ring);
            }
        });
    }
}

#[derive(clap::Args)]
pub(crate) struct Waits {
    #[command(flatten)]
    hold: hold::Options,
    #[command(flatten)]
    only: Only,
}

impl Waits {
    pub(crate) fn run(&self, session: &Session) {
        let steps = self.only.select(session, waits::STEPS);
        Mpi::run(session, |mpi| {
            let ring = Ring::new(mpi);
            if session.placement.size < 2 {
                session.fail(
                    WRONG_USAGE,
                    "it needs 2 ranks or more: one to wait, and one to wait for",
                );
            }
            for (call, wait) in steps {
                session.phase(call);
                ring.prove(call, self.hold.length(), *wait);
            }
        });
    }
}

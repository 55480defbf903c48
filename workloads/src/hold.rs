//! Holding a thread inside a call for a time that can be proved, which becomes the call's `min`.

use std::cell::Cell;
use std::time::Duration;

use tracewitness_ledger::Event;

use crate::session::Session;

/// With a `min` of so many hundredths of its bracket, an event that is a tenth too short must fail.
const TIGHT: u64 = 91;
/// How often a wait is made at most, each time for twice as long.
pub(crate) const ATTEMPTS: u32 = 5;

#[derive(clap::Args)]
#[group(id = "holding")]
pub(crate) struct Options {
    /// Milliseconds for which each call is held. On a busy machine it is made again, for longer.
    #[arg(long, value_name = "MS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    hold: u64,
}

impl Options {
    pub(crate) fn length(&self) -> Duration {
        Duration::from_millis(self.hold)
    }
}

/// What is known of a call once it has returned.
pub(crate) enum Proof {
    None,
    /// Somebody slept through the whole hold while it ran.
    Whole,
    /// It ran for at least the nanoseconds that this gives.
    Measured(fn() -> u64),
}

/// One attempt at a wait, on one thread.
pub(crate) struct Hold {
    pub(crate) length: Duration,
    is_tight: Cell<bool>,
}

impl Hold {
    pub(crate) fn new(length: Duration) -> Self {
        Self { length, is_tight: Cell::new(true) }
    }

    /// Repeats `wait` until it says that everybody's proof was tight. Time that a process spends
    /// off its core at either end of a call cannot be proved, but a longer hold outweighs it.
    pub(crate) fn until_tight(
        session: &Session,
        call: &str,
        first: Duration,
        mut wait: impl FnMut(&Self) -> bool,
    ) {
        let is_tight = (0..ATTEMPTS).any(|attempt| wait(&Self::new(first * (1 << attempt))));
        if !is_tight && session.placement.rank == 0 {
            session.warn(format_args!(
                "too little of {call} could be proved, so a trace that is 10% short of it may pass"
            ));
        }
    }

    /// Adds the `min` to a call's description.
    pub(crate) fn proves(
        &self,
        proof: Proof,
        describe: impl FnOnce(&mut Event<'_>),
    ) -> impl FnOnce(&mut Event<'_>) {
        move |event| {
            describe(event);
            match proof {
                Proof::None => {}
                Proof::Whole => self.give(event, self.length.as_nanos() as u64),
                Proof::Measured(nanoseconds) => self.give(event, nanoseconds()),
            }
        }
    }

    /// A thousandth is left for the clocks of two hosts, or of the profiler, to differ in rate.
    pub(crate) fn give(&self, event: &mut Event<'_>, proved: u64) {
        event.min = proved - proved / 1000;
        self.is_tight.set(100 * event.min >= TIGHT * (event.t1 - event.t0));
    }

    pub(crate) fn is_tight(&self) -> bool {
        self.is_tight.get()
    }
}

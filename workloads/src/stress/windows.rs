//! Collection in several windows, with the same work and idle time between them.

use std::time::Duration;

use super::{count, tick};
use crate::mpi::Mpi;
use crate::session::{Session, Switch};

/// Any scenario whose work can be repeated can take these options.
#[derive(clap::Args)]
pub(crate) struct Windows {
    /// Do the work inside and outside windows of collection, which this opens and closes
    #[arg(long, value_enum, value_name = "HOW")]
    switch: Option<Switch>,
    /// How many windows
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(1000), requires = "switch")]
    windows: usize,
    /// Milliseconds of idling before the first window; each later one gets twice as many, up to 16 times
    #[arg(long, value_name = "MS", default_value_t = 50, requires = "switch")]
    idle: u32,
    /// The profiler collects nothing before the first window, as with `--switch range`
    #[arg(long, requires = "switch")]
    start_paused: bool,
}

impl Windows {
    fn starts_paused(&self) -> bool {
        self.start_paused || self.switch == Some(Switch::Range)
    }

    /// This must come before the first witnessed call.
    pub(crate) fn begin(&self, session: &Session) {
        if self.starts_paused() {
            session.starts_paused();
        }
    }

    /// Does `work` before, in and after each window; without a switch, once. Collection is then
    /// as it was at the start.
    pub(crate) fn around(&self, session: &Session, work: impl Fn()) {
        let Some(switch) = self.switch else { return work() };
        if !self.starts_paused() {
            session.pause(switch);
        }
        for window in 0..self.windows {
            work();
            std::thread::sleep(Duration::from_millis(u64::from(self.idle) << window.min(4)));
            session.resume(switch);
            work();
            session.pause(switch);
        }
        work();
        if !self.starts_paused() {
            session.resume(switch);
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Calls in each window, and as many between two
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = count(1 << 24))]
    calls: usize,
    #[command(flatten)]
    windows: Windows,
}

impl Options {
    pub(crate) fn run(&self, session: &Session) {
        self.windows.begin(session);
        if self.windows.switch != Some(Switch::Pcontrol) {
            session.phase("run");
            return self
                .windows
                .around(session, || (0..self.calls).for_each(|_| tick(session, false)));
        }
        Mpi::run(session, |mpi| {
            let world = mpi.world();
            let (_rank, _size) = (world.rank(), world.size());
            self.windows.around(session, || (0..self.calls).for_each(|_| world.barrier()));
        });
    }
}

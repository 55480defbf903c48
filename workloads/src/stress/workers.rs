//! Kernels from worker processes. A GPU's runtime does not survive a bare fork, so each worker is
//! this program, started anew.

use std::io;
use std::process::{Child, Command};

use super::count;
use super::kernels::{SOURCE, chain};
use super::on_gpu::Scenario;
use crate::gpu::{Gpu, Stream};
use crate::session::{FAILED, Session};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many workers run beside their parent
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(64))]
    workers: usize,
    /// How many kernels the parent launches; each worker launches one more than the one before
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count(1 << 24))]
    kernels: usize,
    /// This process is that worker, from 1.
    #[arg(long, hide = true, default_value_t = 0)]
    as_worker: usize,
}

impl Options {
    pub(super) fn is_worker(&self) -> bool {
        self.as_worker > 0
    }
}

impl Scenario for Options {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let stream = Stream::new(session, &gpu.device);
        let module = gpu.load(&stream, SOURCE);
        session.phase("run");
        let numbers = (1..=self.workers).filter(|_| !self.is_worker());
        let workers: Vec<io::Result<Child>> = numbers.map(start).collect();
        chain(&stream, &module, self.kernels + self.as_worker);
        for (number, worker) in (1..).zip(workers) {
            match worker.and_then(|mut worker| worker.wait()) {
                Ok(status) if status.success() => {}
                Ok(status) => session.wrong_result(format!("worker {number} ended with {status}")),
                Err(error) => session.fail(FAILED, format_args!("worker {number}: {error}")),
            }
        }
    }
}

fn start(number: usize) -> io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg(format!("--as-worker={number}"))
        .spawn()
}

//! Kernels of known length: on streams, in a graph, and on each GPU.

use std::sync::Barrier;
use std::time::Duration;

use super::on_gpu::Scenario;
use super::{count, on_threads, shapes};
use crate::gpu::spin::{self, SOURCE, Spin};
use crate::gpu::{Gpu, Stream};
use crate::session::{FAILED, Session};

/// In microseconds. Neighbours differ by more than a profiler may be off.
const LENGTHS: [u16; 8] = [20, 2000, 10, 500, 50, 1000, 100, 200];
const SHORT_KERNELS: usize = 25;
const IDLE: Duration = Duration::from_millis(10);

/// So many spins of all lengths. `number` gets each one's index.
fn ladder(len: usize, number: impl Fn(usize) -> usize) -> Vec<Spin> {
    let spin = |index| Spin { number: number(index), microseconds: LENGTHS[index % LENGTHS.len()] };
    (0..len).map(spin).collect()
}

#[derive(clap::Args)]
pub(crate) struct Timed {
    /// How often each part runs
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(100_000))]
    rounds: usize,
}

impl Scenario for Timed {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let stream = Stream::new(session, &gpu.device);
        let (module, shapes) = (gpu.load(&stream, SOURCE), gpu.load(&stream, shapes::SOURCE));
        let short: Vec<Spin> =
            (0..SHORT_KERNELS).map(|number| Spin { number, microseconds: 0 }).collect();
        session.phase("run");
        for _ in 0..self.rounds {
            shapes::launch_each(&stream, &shapes);
            spin::run(&stream, &module, &ladder(LENGTHS.len(), |index| index));
            // Each starts as soon as it is launched, so a small error in time puts it before that.
            std::thread::sleep(IDLE);
            spin::run(&stream, &module, &short);
        }
        // The two streams differ in their kernels' names and in their copies' sizes.
        let together = Barrier::new(2);
        on_threads(session, 2, |thread| {
            let stream = Stream::new(session, &gpu.device);
            for _ in 0..self.rounds {
                together.wait();
                spin::run(&stream, &module, &ladder(4 + thread, |_| thread));
            }
            // A runtime may give a new stream the identity of one that is gone.
            together.wait();
        });
    }
}

#[derive(clap::Args)]
pub(crate) struct Graph {
    /// How many kernels the graph has
    #[arg(long, value_name = "K", default_value_t = 20, value_parser = count(10_000))]
    kernels: usize,
    /// How often it is launched
    #[arg(long, value_name = "R", default_value_t = 10, value_parser = count(1000))]
    launches: usize,
}

impl Scenario for Graph {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let stream = Stream::new(session, &gpu.device);
        let module = gpu.load(&stream, SOURCE);
        let spin = |number| Spin { number, microseconds: 10 * (number % 5) as u16 };
        let spins: Vec<Spin> = (0..self.kernels).map(spin).collect();
        session.phase("run");
        spin::replay(&stream, &module, &spins, self.launches);
    }
}

#[derive(clap::Args)]
pub(crate) struct Devices {}

impl Scenario for Devices {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let gpus = gpu.all().unwrap_or_else(|error| session.fail(FAILED, error));
        session.phase("run");
        // One after the other, so that the time tells on which device a kernel ran. All streams
        // stay, because a runtime may give a new one the identity of one that is gone.
        let streams: Vec<_> = gpus.iter().map(|gpu| Stream::new(session, &gpu.device)).collect();
        for (index, (gpu, stream)) in gpus.iter().zip(&streams).enumerate() {
            stream.bind();
            spin::run(stream, &gpu.load(stream, SOURCE), &ladder(3 + index, |index| index));
        }
    }
}

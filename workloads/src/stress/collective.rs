//! An allreduce through RCCL or NCCL, with a thread for each GPU.
//!
//! The library makes copies and allocations of its own, so the ledger has only kernels: the
//! library's, between two that carry the data in and out.

use std::iter::repeat_n;
use std::sync::{Barrier, Mutex};

use super::on_gpu::Scenario;
use super::{count, on_threads};
use crate::gpu::collective::{Library, Rank};
use crate::gpu::{Buffer, Gpu, Launch, Pinned, Stream};
use crate::session::{ABSENT, FAILED, Session};

const SOURCE: &str = include_str!("../../kernels/relay.cu");
/// As in the source.
const GROUP: u32 = 256;
const ELEMENTS: u32 = 4096;
const FACTOR: f32 = 2.0;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many allreduces
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(10_000))]
    rounds: usize,
}

impl Scenario for Options {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let library = Library::open(gpu.device.vendor).unwrap_or_else(|reason| {
            let name = gpu.device.vendor.pick("NCCL", "RCCL");
            session.fail(ABSENT, format_args!("{name} is absent: {reason}"))
        });
        let gpus = gpu.all().unwrap_or_else(|error| session.fail(FAILED, error));
        let ranks: Vec<_> =
            library.ranks(session, gpus.len()).into_iter().map(Mutex::new).collect();
        let together = Barrier::new(gpus.len());
        session.phase("run");
        on_threads(session, gpus.len(), |index| {
            let rank = ranks[index].lock().expect("a panic ends the process");
            self.reduce(session, &gpus[index], &rank, &together);
        });
    }
}

impl Options {
    fn reduce(&self, session: &Session, gpu: &Gpu, rank: &Rank<'_>, together: &Barrier) {
        let (stream, len) = (Stream::new(session, &gpu.device), ELEMENTS as usize);
        let module = gpu.load(&stream, SOURCE);
        let [inward, outward] = ["relay_in", "relay_out"].map(|n| stream.kernel(&module, n.into()));
        let launch = Launch { groups: ELEMENTS / GROUP, items: GROUP };
        let values = Buffer::new(&stream, len);
        let [mut own, mut sums] = [(); 2].map(|()| Pinned::new(&stream, repeat_n(0.0, len)));
        // Allocating or freeing may wait for all devices, and so for a collective that waits for it.
        together.wait();
        for round in 0..self.rounds {
            // These are small whole numbers, so their sum is exact in any order.
            let value = |device: i32, index: usize| (1 + device as usize + round + index) as f32;
            own.iter_mut()
                .zip(0..)
                .for_each(|(own, index)| *own = value(gpu.device.ordinal, index));
            // SAFETY: both kernels take two arrays of floats and their length.
            stream.run(|queue| unsafe {
                queue.launch(&inward, launch, &[(&values).into(), (&mut own).into()], ELEMENTS);
                rank.scaled_sum(queue, &values, FACTOR);
                queue.launch(&outward, launch, &[(&mut sums).into(), (&values).into()], ELEMENTS);
            });
            let sum =
                |index| (0..gpu.device.count).map(|device| FACTOR * value(device, index)).sum();
            session.check("the allreduce", &sums, &(0..len).map(sum).collect::<Vec<f32>>());
        }
        together.wait();
    }
}

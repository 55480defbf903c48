//! Allocations and frees of known sizes, with nothing else between them.

use super::count;
use super::on_gpu::Scenario;
use crate::gpu::{Allocation, Gpu, Stream};
use crate::session::Session;

/// A runtime may round a size up to its pages, and a profiler may show either size.
const PAGE: usize = 2 << 20;
/// Each allocation's pages.
const SIZES: [usize; 6] = [1, 7, 2, 16, 3, 5];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often each size is allocated
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count(100_000))]
    rounds: usize,
}

impl Scenario for Options {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let (stream, mut live) = (Stream::new(session, &gpu.device), Vec::<Allocation<'_>>::new());
        session.phase("run");
        for (step, pages) in SIZES.repeat(self.rounds).into_iter().enumerate() {
            // The frees come in another order, and later allocations reuse their addresses.
            if live.len() == SIZES.len() - 1 {
                live.swap_remove(step % live.len());
            }
            let new = Allocation::new(&stream, pages * PAGE);
            let own = new.extent();
            let others = live.iter().map(Allocation::extent);
            let overlaps = others.filter(|other| other.start < own.end && own.start < other.end);
            session.check("allocations at the same address", &[overlaps.count()], &[0]);
            session.check("an allocation's size", &[own.len()], &[pages * PAGE]);
            live.push(new);
        }
    }
}

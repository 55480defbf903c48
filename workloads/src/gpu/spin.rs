//! Kernels that time themselves on the device's clock: those of `kernels/spin.cu`.
//!
//! Their log lies on the device, between a witnessed upload and a witnessed download. A kernel
//! that wrote to the host's memory would end only when that write had crossed the bus.

use std::iter::repeat_n;

use tracewitness_ledger::{Event, Layer};

use super::graph::Graph;
use super::stream::Queue;
use super::{Buffer, Kernel, Launch, Module, Pinned, Stream};

pub(crate) const SOURCE: &str = include_str!("../../kernels/spin.cu");

const NANOSECONDS_PER_MILLISECOND: u64 = 1_000_000;
/// The log is pairs of words: its count and its room, then each kernel's ticks as asked and as run.
const PAIR: usize = 2;
/// Words after the log. HIP runs a small copy as a kernel, which would leave its copies untested.
const PADDING: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Spin {
    /// Chooses between the kernel's two names.
    pub(crate) number: usize,
    pub(crate) microseconds: u16,
}

/// Runs the spins back to back.
pub(crate) fn run(stream: &Stream<'_>, module: &Module, spins: &[Spin]) {
    Timer::new(stream, module, spins, 1).run(None);
}

/// Captures the spins as a graph, and launches that so many times, back to back.
pub(crate) fn replay(stream: &Stream<'_>, module: &Module, spins: &[Spin], launches: usize) {
    let timer = Timer::new(stream, module, spins, launches);
    let graph = Graph::capture(stream, |queue| timer.enqueue(queue));
    timer.run(Some(&graph));
}

struct Timer<'s> {
    stream: &'s Stream<'s>,
    kernels: [Kernel; 2],
    spins: &'s [Spin],
    /// How often all of them run.
    rounds: usize,
    ticks_per_millisecond: u64,
    log: Buffer<'s, u32>,
}

impl<'s> Timer<'s> {
    fn new(stream: &'s Stream<'s>, module: &Module, spins: &'s [Spin], rounds: usize) -> Self {
        Self {
            stream,
            kernels: ["spin_even", "spin_odd"].map(|name| stream.kernel(module, name.into())),
            spins,
            rounds,
            ticks_per_millisecond: stream.or_fail(stream.device.ticks_per_millisecond()),
            log: Buffer::new(stream, PAIR * (1 + spins.len() * rounds) + PADDING),
        }
    }

    fn ticks(&self, spin: &Spin) -> u32 {
        (u64::from(spin.microseconds) * self.ticks_per_millisecond / 1000) as u32
    }

    fn enqueue<'q>(&'q self, queue: &mut Queue<'q>) {
        for spin in self.spins {
            let (kernel, one) = (&self.kernels[spin.number % 2], Launch { groups: 1, items: 1 });
            // SAFETY: both kernels take the log and their ticks, and stay within its room.
            unsafe { queue.launch(kernel, one, &[(&self.log).into()], self.ticks(spin)) }
        }
    }

    fn run(&self, graph: Option<&Graph<'_>>) {
        let (stream, count) = (self.stream, self.spins.len() * self.rounds);
        let [mut empty, mut log] =
            [(); 2].map(|()| Pinned::new(stream, repeat_n(0, self.log.bytes / size_of::<u32>())));
        empty[1] = count as u32;
        let mut events = stream.complete(|queue| {
            queue.upload(&self.log, &empty);
            for _ in 0..self.rounds {
                match graph {
                    Some(graph) => graph.launch(queue),
                    None => self.enqueue(queue),
                }
            }
            queue.download(&mut log, &self.log);
        });
        let (asked, ran): (Vec<u32>, Vec<u32>) =
            log[PAIR..].chunks(PAIR).take(count).map(|entry| (entry[0], entry[1])).unzip();
        let expected = self.spins.iter().cycle().take(count).map(|spin| self.ticks(spin));
        stream.session.check("the kernels that ran", &log[..1], &[count as u32]);
        stream.session.check("the kernels' order", &asked, &expected.collect::<Vec<_>>());
        let kernels = events.iter_mut().filter(|event| event.layer == Layer::Kernel);
        kernels.zip(ran).for_each(|(kernel, ticks)| self.measure(kernel, ticks));
        events.iter().for_each(|event| stream.session.record(event));
    }

    fn measure(&self, kernel: &mut Event<'_>, ticks: u32) {
        let (session, device) = (self.stream.session, self.stream.device);
        let length = u64::from(ticks) * NANOSECONDS_PER_MILLISECOND / self.ticks_per_millisecond;
        let bracket = kernel.t1 - kernel.t0;
        // The two clocks' rates may differ a little, but a wrong rate must not fail a profiler.
        if length > bracket + bracket / 100 {
            session.wrong_result(format!("a kernel ran for {length} ns of the host's {bracket}"));
        }
        // Processes take turns on a GPU, so a kernel may be held up before it first reads the clock.
        let is_alone = session.placement.size <= device.count.unsigned_abs();
        kernel.length = is_alone.then_some(length);
    }
}

//! Tiny kernels and then exit, which leaves a profiler no time to empty its buffers.

use super::on_gpu::Scenario;
use super::windows::Windows;
use super::{count, on_threads};
use crate::gpu::{Gpu, Launch, Module, Pinned, Stream};
use crate::session::Session;

pub(super) const SOURCE: &str = include_str!("../../kernels/tiny.cu");

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many kernels, on all streams together
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = count(1 << 24))]
    kernels: usize,
    /// How many streams, each with a thread of its own
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count(64))]
    streams: usize,
    #[command(flatten)]
    windows: Windows,
}

impl Scenario for Options {
    fn run(&self, session: &Session, gpu: &Gpu) {
        self.windows.begin(session);
        let module = gpu.load(&Stream::new(session, &gpu.device), SOURCE);
        session.phase("run");
        self.windows.around(session, || {
            on_threads(session, self.streams, |index| {
                let edge = |index: usize| self.kernels * index / self.streams;
                chain(&Stream::new(session, &gpu.device), &module, edge(index + 1) - edge(index));
            })
        });
    }
}

/// Each kernel folds its number into one word, so the result shows that all ran, and in order.
pub(super) fn chain(stream: &Stream<'_>, module: &Module, length: usize) {
    let kernels = ["tiny_even", "tiny_odd"].map(|name| stream.kernel(module, name.into()));
    let mut word = Pinned::new(stream, [0_i32].into_iter());
    let arrays = [(&mut word).into()];
    stream.run(|queue| {
        for number in 0..length {
            let (kernel, one) = (&kernels[number % 2], Launch { groups: 1, items: 1 });
            // SAFETY: both kernels take an array and a number, and touch only its first word.
            unsafe { queue.launch(kernel, one, &arrays, number as u32) }
        }
    });
    let fold = |word: i32, number: usize| {
        word.wrapping_mul([3, 5][number % 2]).wrapping_add(number as i32)
    };
    stream.session.check("the kernels' word", &word, &[(0..length).fold(0, fold)]);
}

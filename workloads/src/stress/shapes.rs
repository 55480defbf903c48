//! Kernels of many shapes, from which counters such as the number of waves follow too.

use std::iter::repeat_n;

use tracewitness_ledger::Shape;

use super::count;
use super::on_gpu::Scenario;
use crate::gpu::{Gpu, Module, Pinned, Stream};
use crate::session::Session;

pub(super) const SOURCE: &str = include_str!("../../kernels/shape.cu");

/// As in the source: the most that a grid or a group has along one axis.
const EXTENT: usize = 1024;
const AXES: usize = 6;

/// Some differ only in the order of their axes, and some groups end in a partial wave.
const SHAPES: [Shape; 8] = [
    Shape { grid: [1, 1, 1], group: [1, 1, 1] },
    Shape { grid: [7, 1, 1], group: [64, 1, 1] },
    Shape { grid: [2, 3, 5], group: [8, 4, 2] },
    Shape { grid: [5, 3, 2], group: [2, 4, 8] },
    Shape { grid: [1, 11, 1], group: [1, 96, 1] },
    Shape { grid: [1, 1, 13], group: [3, 5, 7] },
    Shape { grid: [300, 2, 1], group: [128, 1, 1] },
    Shape { grid: [3, 1, 2], group: [16, 8, 8] },
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often each shape is launched
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = count(100_000))]
    rounds: usize,
}

impl Scenario for Options {
    fn run(&self, session: &Session, gpu: &Gpu) {
        let stream = Stream::new(session, &gpu.device);
        let module = gpu.load(&stream, SOURCE);
        session.phase("run");
        (0..self.rounds).for_each(|_| launch_each(&stream, &module));
    }
}

pub(super) fn launch_each(stream: &Stream<'_>, module: &Module) {
    let kernel = stream.kernel(module, "shape".into());
    let mut seen = Pinned::new(stream, repeat_n(0_u32, SHAPES.len() * AXES * EXTENT));
    let arrays = [(&mut seen).into()];
    stream.run(|queue| {
        for (number, shape) in (0..).zip(SHAPES) {
            // SAFETY: the kernel takes the array and its number, and no shape exceeds the extent.
            unsafe { queue.launch(&kernel, shape, &arrays, number) }
        }
    });
    let extents: Vec<u32> = seen.chunks(EXTENT).map(|axis| axis.iter().sum()).collect();
    let launched = SHAPES.map(|shape| [shape.grid, shape.group]);
    stream.session.check("the kernels' extents", &extents, launched.as_flattened().as_flattened());
}

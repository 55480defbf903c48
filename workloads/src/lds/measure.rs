//! Running the kernels of `kernels/lds.cu`.

use std::iter::repeat_n;

use super::model::{ACCESSES, Case};
use crate::gpu::{Launch, Module, Pinned, Stream};

pub(crate) const SOURCE: &str = include_str!("../../kernels/lds.cu");

/// The device's cycles for one access by each work-item: the median of an odd number of runs.
pub(crate) fn cycles(stream: &Stream<'_>, module: &Module, case: Case, runs: usize) -> f64 {
    let kernel = stream.kernel(module, format!("lds_{}_b{}", case.direction, case.bits));
    let launch = Launch { groups: 1, items: case.workgroup };
    // The cycles, then the address that each work-item found in its place.
    let mut results = Pinned::new(stream, repeat_n(0u32, 1 + case.workgroup as usize));
    let mut run = || {
        results.fill(u32::MAX);
        // SAFETY: the kernel takes this array and the stride, and writes one word for each
        // work-item after the first.
        stream.run(|queue| unsafe {
            queue.launch(&kernel, launch, &[(&mut results).into()], case.stride)
        });
        stream.session.check(&format!("the addresses of {case}"), &results[1..], &case.addresses());
        results[0]
    };
    let mut totals: Vec<u32> = stream.session.range(c"case", || (0..runs).map(|_| run()).collect());
    totals.sort_unstable();
    f64::from(totals[runs / 2]) / f64::from(ACCESSES)
}

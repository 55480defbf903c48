//! The two triangular sweeps of SSOR, pipelined over the threads.
//!
//! A point's correction depends on those of its three neighbours upstream. Once a point is solved
//! it leaves its effect on the three downstream in a carry: a point for x, a line for y and a plane
//! for z. When a thread has done its rows of a plane, it passes the y carry to the next thread and
//! goes on to the next plane, so the threads work on different planes at once.

use std::ops::Range;

use crossbeam_queue::SegQueue;
use multiversion::multiversion;

use super::Lu;
use super::field::Line;
use super::physics::{Gas, Scheme, State};
use crate::openmp::wait_for;

/// The factor of over-relaxation.
const OMEGA: f64 = 1.2;

/// For each row, the carries that have arrived from another thread, plane by plane. The sweeps can
/// share them: no upper sweep starts before all carries of the lower one have been taken.
pub(super) struct Pipeline(Vec<SegQueue<Line>>);

impl Pipeline {
    pub(super) fn new(side: usize) -> Self {
        Self((0..side).map(|_| SegQueue::new()).collect())
    }
}

/// Advances a slab of the flow by one time step. The other slabs' threads must do so too.
pub(super) fn relax(lu: &Lu, rows: Range<usize>) {
    if !rows.is_empty() {
        sweep::<false>(lu, rows.clone());
        sweep::<true>(lu, rows);
    }
}

/// The lower sweep goes up through the indices, and the upper one down.
#[inline(always)]
fn in_order<const UPPER: bool>(range: Range<usize>) -> impl Iterator<Item = usize> {
    range.clone().map(move |index| if UPPER { range.start + range.end - 1 - index } else { index })
}

fn sweep<const UPPER: bool>(lu: &Lu, rows: Range<usize>) {
    let side = lu.problem.side;
    let interior = 1..side - 1;
    let (upstream, first, downstream) = match UPPER {
        false => (rows.start - 1, rows.start, rows.end),
        true => (rows.end, rows.end - 1, rows.start - 1),
    };
    let mut z_carries = vec![vec![State::ZERO; side]; rows.len()];
    for plane in in_order::<UPPER>(interior.clone()) {
        let mut y_carry = if interior.contains(&upstream) {
            wait_for(|| lu.pipeline.0[first].pop())
        } else {
            vec![State::ZERO; side]
        };
        for (row, z_carry) in in_order::<UPPER>(rows.clone()).zip(&mut z_carries) {
            let (mut flow, mut correction) =
                (lu.flow.write(row, plane), lu.residual.write(row, plane));
            line::<UPPER>(&lu.scheme, &mut flow, &mut correction, &mut y_carry, z_carry);
        }
        if interior.contains(&downstream) {
            lu.pipeline.0[downstream].push(y_carry);
        }
    }
}

/// The lower sweep turns the residual into a correction; the upper one completes and applies it.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn line<const UPPER: bool>(
    scheme: &Scheme,
    flow: &mut [State],
    correction: &mut [State],
    y_carry: &mut [State],
    z_carry: &mut [State],
) {
    let weight = OMEGA * scheme.time_step;
    let convection = if UPPER { -weight } else { weight } * scheme.convection;
    let diffusion = weight * scheme.diffusion;
    let mut x_carry = State::ZERO;
    for i in in_order::<UPPER>(1..flow.len() - 1) {
        let (gas, across) = (Gas::new(flow[i]), y_carry[i] + z_carry[i]);
        let change;
        if UPPER {
            change = correction[i] + scheme.solve_diagonal(&gas, across + x_carry);
            flow[i] = flow[i] + change * (1.0 / (OMEGA * (2.0 - OMEGA)));
        } else {
            change =
                scheme.solve_diagonal(&gas, correction[i] * scheme.time_step + across + x_carry);
            correction[i] = change;
        }
        let effect = |(flux, potential): (State, State)| flux * convection + potential * diffusion;
        let [x, y, z] = gas.linearised(change);
        (x_carry, y_carry[i], z_carry[i]) = (effect(x), effect(y), effect(z));
    }
}

//! The two triangular sweeps of SSOR, pipelined over the threads.
//!
//! A point's correction depends on those of its three neighbours upstream. Once a point is solved
//! it leaves its effect on the three downstream in a carry: a point for x, a line for y and a plane
//! for z. At the end of a chunk the x carry moves to the next lane, for the same row of the next
//! plane. When a thread has done its rows of a plane, it passes the y carry to the next thread and
//! goes on to the next plane, so the threads work on different planes at once.

use std::ops::Range;

use crossbeam_queue::SegQueue;
use multiversion::multiversion;

use super::Lu;
use super::field::Line;
use super::grid::{Place, inside};
use super::physics::{Gas, Scheme, State};
use super::vector::{LANES, Vector};
use crate::openmp::Bell;

/// The factor of over-relaxation.
const OMEGA: f64 = 1.2;

/// For each row, the carries that have arrived from another thread, plane by plane. The sweeps can
/// share them: no upper sweep starts before all carries of the lower one have been taken.
pub(super) struct Pipeline(Vec<(SegQueue<Line>, Bell)>);

impl Pipeline {
    pub(super) fn new(side: usize) -> Self {
        Self((0..side).map(|_| Default::default()).collect())
    }

    fn send(&self, row: usize, carry: Line) {
        let (queue, bell) = &self.0[row];
        queue.push(carry);
        bell.ring();
    }

    fn receive(&self, row: usize) -> Line {
        let (queue, bell) = &self.0[row];
        // The look is inlined and `pop` is not, so a long wait makes no regions when instrumented.
        bell.wait_for(|| if queue.is_empty() { None } else { queue.pop() })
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
    let (interior, zeros) = (lu.grid.inner_rows(), || vec![Vector::ZERO; lu.grid.columns.len()]);
    let (upstream, first, downstream) = match UPPER {
        false => (rows.start - 1, rows.start, rows.end),
        true => (rows.end, rows.end - 1, rows.start - 1),
    };
    let mut carries = vec![(Vector::ZERO, zeros()); rows.len()];
    for plane in in_order::<UPPER>(lu.grid.inner_planes()) {
        let mut y_carry = match interior.contains(&upstream) {
            true => lu.pipeline.receive(first),
            false => zeros(),
        };
        for (row, (x_carry, z_carry)) in in_order::<UPPER>(rows.clone()).zip(&mut carries) {
            line::<UPPER>(lu, (row, plane), x_carry, &mut y_carry, z_carry);
        }
        if interior.contains(&downstream) {
            lu.pipeline.send(downstream, y_carry);
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn line<const UPPER: bool>(
    lu: &Lu,
    at: (usize, usize),
    x_carry: &mut Vector,
    y_carry: &mut [Vector],
    z_carry: &mut [Vector],
) {
    let (row, plane) = at;
    let (mut flow, mut correction) = (lu.flow.write(row, plane), lu.residual.write(row, plane));
    for i in in_order::<UPPER>(0..flow.len()) {
        let (places, y, z) = (lu.grid.places([i, row, plane]), &mut y_carry[i], &mut z_carry[i]);
        vector::<UPPER>(lu.scheme, places, &mut flow[i], &mut correction[i], x_carry, y, z);
    }
    *x_carry = if UPPER { x_carry.rotated::<1>() } else { x_carry.rotated::<{ LANES - 1 }>() };
}

/// The lower sweep turns the residual into a correction; the upper one completes and applies it.
#[inline(always)]
fn vector<const UPPER: bool>(
    scheme: Scheme,
    places: [&Place; 3],
    flow: &mut Vector,
    correction: &mut Vector,
    x_carry: &mut Vector,
    y_carry: &mut Vector,
    z_carry: &mut Vector,
) {
    let weight = OMEGA * scheme.time_step;
    let convection = if UPPER { -weight } else { weight } * scheme.convection;
    let diffusion = weight * scheme.diffusion;
    for lane in 0..LANES {
        let (gas, inside) = (Gas::new(flow.get(lane)), inside(places, lane));
        let carried = y_carry.get(lane) + z_carry.get(lane) + x_carry.get(lane);
        let change;
        if UPPER {
            change = correction.get(lane) + scheme.solve_diagonal(&gas, carried) * inside;
            flow.set(lane, flow.get(lane) + change * (1.0 / (OMEGA * (2.0 - OMEGA))));
        } else {
            let right = correction.get(lane) * scheme.time_step + carried;
            change = scheme.solve_diagonal(&gas, right) * inside;
            correction.set(lane, change);
        }
        let effect = |(flux, potential): (State, State)| flux * convection + potential * diffusion;
        let [x, y, z] = gas.linearised(change);
        x_carry.set(lane, effect(x));
        y_carry.set(lane, effect(y));
        z_carry.set(lane, effect(z));
    }
}

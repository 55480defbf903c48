//! The discrete equations, applied to a flow.

use std::array::from_fn;

use multiversion::multiversion;

use super::Lu;
use super::field::{Field, Line};
use super::grid::{Place, inside};
use super::physics::{Gas, Scheme, State};
use super::vector::{LANES, Vector};
use crate::openmp::Member;

/// The strength of the artificial fourth-order dissipation.
const DISSIPATION: f64 = 0.25;

/// Sets a member's slab of `out` to the equations' value for the flow, less `source`.
pub(super) fn compute(lu: &Lu, member: &Member<'_>, source: &Field, out: &Field) {
    let mut scratch = Line::new();
    for (row, plane) in lu.grid.slab(member) {
        line(lu, (row, plane), &source.read(row, plane), &mut out.write(row, plane), &mut scratch);
    }
}

/// Two neighbours on either side. One beyond the ends has no weight, so any will do for it.
#[inline(always)]
fn around(at: usize, length: usize) -> [usize; 5] {
    [at.saturating_sub(2), at - 1, at, at + 1, (at + 2).min(length - 1)]
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn line(lu: &Lu, at: (usize, usize), source: &[Vector], out: &mut [Vector], along_x: &mut Line) {
    let (Lu { grid, scheme, flow, .. }, (row, plane)) = (lu, at);
    let columns = grid.columns.len();
    let rows = around(row, grid.rows.len()).map(|row| flow.read(row, plane));
    let planes = around(plane, grid.planes.len()).map(|plane| flow.read(row, plane));
    let [rows, planes] =
        [&rows, &planes].map(|lines| lines.each_ref().map(|line| &line[..columns]));

    // The line, continued at both ends into the chunks of the neighbouring lanes.
    along_x.clear();
    along_x.extend(planes[1][columns - 2..].iter().map(Vector::rotated::<{ LANES - 1 }>));
    along_x.extend(planes[2]);
    along_x.extend(planes[3][..2].iter().map(Vector::rotated::<1>));

    for (column, along_x) in along_x.windows(5).enumerate() {
        let places = grid.places([column, row, plane]);
        let points = [
            from_fn(|n| &along_x[n]),
            from_fn(|n| &rows[n][column]),
            from_fn(|n| &planes[n][column]),
        ];
        vector(scheme, places, points, &source[column], &mut out[column]);
    }
}

/// `points` are five in a row along each axis.
#[inline(always)]
fn vector(
    scheme: &Scheme,
    places: [&Place; 3],
    points: [[&Vector; 5]; 3],
    source: &Vector,
    out: &mut Vector,
) {
    for lane in 0..LANES {
        let sum = along(scheme, 0, places[0], points[0], lane)
            + along(scheme, 1, places[1], points[1], lane)
            + along(scheme, 2, places[2], points[2], lane);
        out.set(lane, (sum - source.get(lane)) * inside(places, lane));
    }
}

/// One axis's part.
#[inline(always)]
fn along(scheme: &Scheme, axis: usize, place: &Place, points: [&Vector; 5], lane: usize) -> State {
    let point = |n: usize| points[n].get(lane);
    let (below, here, above) = (Gas::new(point(1)), Gas::new(point(2)), Gas::new(point(3)));
    let convection = below.flux(axis) - above.flux(axis);
    let diffusion = below.potential(axis) + above.potential(axis) - here.potential(axis) * 2.0;
    let term = |n: usize| point(n) * place.fourth_difference[n][lane];
    let dissipation = term(0) + term(1) + term(2) + term(3) + term(4);
    convection * scheme.convection + diffusion * scheme.diffusion - dissipation * DISSIPATION
}

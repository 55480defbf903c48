//! The discrete equations without their source term, applied to a flow.

use multiversion::multiversion;

use super::field::Field;
use super::physics::{Gas, Scheme, State};

/// The strength of the artificial fourth-order dissipation.
const DISSIPATION: f64 = 0.25;

/// A point and two neighbours on either side of it, along one axis.
struct Stencil {
    indices: [usize; 5],
    /// Of the fourth difference, which leaves out the boundary and what lies beyond it.
    weights: [f64; 5],
}

impl Stencil {
    #[inline(always)]
    fn new(side: usize, at: usize) -> Self {
        let indices = [at.saturating_sub(2), at - 1, at, at + 1, (at + 2).min(side - 1)];
        let mut weights = [1.0, -4.0, 6.0, -4.0, 1.0];
        if at <= 2 {
            weights[..3 - at].fill(0.0);
        }
        if at >= side - 3 {
            weights[side + 1 - at..].fill(0.0);
        }
        if at == 1 || at == side - 2 {
            weights[2] = 5.0;
        }
        Self { indices, weights }
    }

    /// One axis's part of the residual.
    #[inline(always)]
    fn apply(&self, scheme: &Scheme, axis: usize, point: impl Fn(usize) -> State) -> State {
        let (below, here, above) = (Gas::new(point(1)), Gas::new(point(2)), Gas::new(point(3)));
        let convection = below.flux(axis) - above.flux(axis);
        let diffusion = below.potential(axis) + above.potential(axis) - here.potential(axis) * 2.0;
        let term = |n: usize| point(n) * self.weights[n];
        let dissipation = term(0) + term(1) + term(2) + term(3) + term(4);
        convection * scheme.convection + diffusion * scheme.diffusion - dissipation * DISSIPATION
    }
}

/// Computes the inner points of the line at a row and a plane.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
pub(super) fn line(scheme: &Scheme, flow: &Field, at: (usize, usize), out: &mut [State]) {
    let (side, (row, plane)) = (flow.side, at);
    let (along_y, along_z) = (Stencil::new(side, row), Stencil::new(side, plane));
    let rows = along_y.indices.map(|row| flow.read(row, plane));
    let planes = along_z.indices.map(|plane| flow.read(row, plane));
    let [rows, planes] = [&rows, &planes].map(|lines| lines.each_ref().map(|line| &line[..side]));
    for column in 1..side - 1 {
        let along_x = Stencil::new(side, column);
        out[column] = along_x.apply(scheme, 0, |n| rows[2][along_x.indices[n]])
            + along_y.apply(scheme, 1, |n| rows[n][column])
            + along_z.apply(scheme, 2, |n| planes[n][column]);
    }
}

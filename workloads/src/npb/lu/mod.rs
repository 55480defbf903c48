//! LU: the steady compressible Navier-Stokes equations on a cube, by symmetric successive
//! over-relaxation (SSOR) in pseudo-time.
//!
//! Each time step is a parallel region: a lower and an upper triangular [`sweep`], a barrier, and
//! the new [`residual`]. A thread owns a slab of the grid: some rows of every plane. Within it
//! the [`grid`] finds independent points for the vector lanes.

mod exact;
mod field;
mod grid;
mod physics;
mod problem;
mod residual;
mod sweep;
mod vector;

use self::field::Field;
use self::grid::{Grid, inside};
use self::physics::{Scheme, State, pressure};
use self::problem::Problem;
use self::sweep::Pipeline;
use self::vector::LANES;
use super::{Benchmark, Class, Quantity};
use crate::openmp::{Member, Team};

pub(crate) struct Lu {
    problem: Problem,
    scheme: Scheme,
    grid: Grid,
    flow: Field,
    /// The source term that makes the exact solution a steady state.
    forcing: Field,
    /// The sweeps overwrite it with the correction.
    residual: Field,
    pipeline: Pipeline,
}

impl Lu {
    fn update_residual(&self, member: &Member<'_>) {
        residual::compute(self, member, &self.forcing, &self.residual);
    }

    /// The root mean square of each component of a field's distance from `origin`, inside the cube.
    fn norms(
        &self,
        member: &Member<'_>,
        field: &Field,
        origin: impl Fn([usize; 3]) -> State,
    ) -> [f64; 5] {
        let mut squares = State::ZERO;
        for (row, plane) in self.grid.slab(member) {
            for (column, vector) in field.read(row, plane).iter().enumerate() {
                let at = [column, row, plane];
                for lane in (0..LANES).filter(|&lane| inside(self.grid.places(at), lane) > 0.0) {
                    let distance = vector.get(lane) - origin(self.grid.point(at, lane));
                    squares = squares + distance * distance;
                }
            }
        }
        let points = (self.problem.side - 2).pow(3) as f64;
        squares.0.map(|square| (member.sum(square) / points).sqrt())
    }

    /// The pressure on the six faces of a box inside the cube, by the trapezoid rule.
    fn surface_integral(&self) -> f64 {
        let side = self.problem.side;
        let edges = [(1, side - 2), (1, side - 3), (2, side - 2)];
        let weighted = |axis: usize| {
            let (low, high) = edges[axis];
            (low..=high).map(move |at| (at, if at == low || at == high { 0.5 } else { 1.0 }))
        };
        let mut sum = 0.0;
        for [normal, a, b] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
            for face in [edges[normal].0, edges[normal].1] {
                for (at_a, weight_a) in weighted(a) {
                    for (at_b, weight_b) in weighted(b) {
                        let mut at = [face; 3];
                        (at[a], at[b]) = (at_a, at_b);
                        let ([column, row, plane], lane) = self.grid.locate(at);
                        let state = self.flow.read(row, plane)[column].get(lane);
                        sum += weight_a * weight_b * pressure(state);
                    }
                }
            }
        }
        sum / ((side - 1) as f64).powi(2)
    }
}

impl Benchmark for Lu {
    const NAME: &str = "LU";
    const TOLERANCE: f64 = 1e-8;

    fn new(class: Class, team: &Team<'_>) -> Self {
        let problem @ Problem { side, time_step, .. } = class.into();
        let grid = Grid::new(side);
        let lu = Self {
            problem,
            scheme: Scheme::new(side, time_step),
            flow: Field::new(&grid),
            forcing: Field::new(&grid),
            residual: Field::new(&grid),
            pipeline: Pipeline::new(side),
            grid,
        };
        team.parallel(|member| {
            lu.flow.fill(&lu.grid, member, |at| exact::solution(side, at));
            lu.forcing.fill(&lu.grid, member, |_| State::ZERO);
            lu.residual.fill(&lu.grid, member, |_| State::ZERO);
            member.barrier();
            // The residual is still zero, and serves as an absent source.
            residual::compute(&lu, member, &lu.residual, &lu.forcing);
        });
        lu
    }

    fn size(&self) -> String {
        format!("{0}x{0}x{0}", self.problem.side)
    }

    fn iterations(&self) -> usize {
        self.problem.steps
    }

    fn operations(&self) -> f64 {
        let side = self.problem.side as f64;
        let per_step = 1984.77 * side.powi(3) - 10923.3 * side.powi(2) + 27770.9 * side - 144010.0;
        self.problem.steps as f64 * per_step
    }

    fn reset(&mut self, team: &Team<'_>) {
        team.parallel(|member| {
            self.flow.fill(&self.grid, member, |at| exact::initial_guess(self.problem.side, at));
            member.barrier();
            self.update_residual(member);
        });
    }

    fn iterate(&mut self, team: &Team<'_>) {
        team.parallel(|member| {
            sweep::relax(self, member.chunk(self.grid.inner_rows()));
            member.barrier();
            self.update_residual(member);
        });
    }

    fn progress(&self) -> String {
        String::new()
    }

    fn results(&self, team: &Team<'_>) -> Vec<Quantity> {
        let Problem { side, residual_norms, error_norms, surface_integral, .. } = self.problem;
        let (residuals, errors) = team.parallel(|member| {
            let residuals = self.norms(member, &self.residual, |_| State::ZERO);
            (residuals, self.norms(member, &self.flow, |at| exact::solution(side, at)))
        });
        let five = |name: &str, values: [f64; 5], published: [f64; 5]| -> [Quantity; 5] {
            std::array::from_fn(|m| {
                Quantity::new(format!("{name} norm {}", m + 1), values[m], published[m])
            })
        };
        let mut results = Vec::from(five("residual", residuals, residual_norms));
        results.extend(five("error", errors, error_norms));
        results.push(Quantity::new("surface integral", self.surface_integral(), surface_integral));
        results
    }
}

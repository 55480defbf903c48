//! CG: the smallest eigenvalue of a random sparse matrix, by inverse iteration.
//!
//! Each iteration solves `A z = x` with 25 steps of conjugate gradients, each a parallel region.
//! The rows are cut into one panel for each thread; in a smaller team some have several. Only the vector that the
//! matrix multiplies is seen by all.

mod generator;
mod matrix;
mod memory;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use self::generator::Generator;
use self::matrix::{Operand, Rows};
use super::{Benchmark, Class, Quantity};
use crate::openmp::{Member, Team};

const STEPS: usize = 25;

#[derive(Clone, Copy)]
struct Problem {
    order: usize,
    /// Random entries in each of the vectors that generate the matrix.
    entries: usize,
    iterations: usize,
    shift: f64,
    zeta: f64,
}

impl From<Class> for Problem {
    fn from(class: Class) -> Self {
        let (order, entries, iterations, shift, zeta) = match class {
            Class::S => (1400, 7, 15, 10.0, 8.5971775078648),
            Class::W => (7000, 8, 15, 12.0, 10.362595087124),
            Class::A => (14_000, 11, 15, 20.0, 17.130235054029),
            Class::B => (75_000, 13, 75, 60.0, 22.712745482631),
            Class::C => (150_000, 15, 75, 110.0, 28.973605592845),
            Class::R => (50_000, 13, 50, 60.0, 22.672432528507),
        };
        Self { order, entries, iterations, shift, zeta }
    }
}

/// Some rows of the matrix, and the same rows of each vector.
#[derive(Default)]
struct Panel {
    rows: Range<usize>,
    matrix: Rows,
    /// The estimate of the eigenvector, `x`.
    estimate: Vec<f64>,
    /// `z`.
    solution: Vec<f64>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    /// The matrix times the operand.
    product: Vec<f64>,
}

pub(crate) struct Cg {
    problem: Problem,
    panels: Vec<Mutex<Panel>>,
    operand: Operand,
    /// The estimate of the eigenvalue.
    pub(crate) zeta: f64,
    residual_norm: f64,
}

impl Cg {
    fn own_panels(&self, member: &Member<'_>) -> Vec<MutexGuard<'_, Panel>> {
        let own = &self.panels[member.chunk(0..self.panels.len())];
        own.iter().map(|panel| panel.try_lock().expect("a panel has one owner")).collect()
    }

    /// Starts from `z = 0`, and gives the residual's square.
    fn begin(&self, member: &Member<'_>) -> f64 {
        let mut square = 0.0;
        for panel in self.own_panels(member).iter_mut().map(|panel| &mut **panel) {
            panel.solution.fill(0.0);
            panel.residual.copy_from_slice(&panel.estimate);
            panel.direction.copy_from_slice(&panel.estimate);
            self.operand.write(panel.rows.start, &panel.direction);
            square += dot(&panel.residual, &panel.residual);
        }
        member.sum(square)
    }

    fn multiply(&self, panels: &mut [MutexGuard<'_, Panel>], backwards: bool) {
        let operand = self.operand.read();
        for panel in panels.iter_mut().map(|panel| &mut **panel) {
            panel.matrix.multiply(&operand, &mut panel.product, backwards);
        }
    }

    /// One step of conjugate gradients, from the residual's square to the next.
    fn step(&self, member: &Member<'_>, step: usize, square: f64) -> f64 {
        let mut panels = self.own_panels(member);
        // Going to and fro, a step starts with the rows that the last one left in the cache.
        self.multiply(&mut panels, step.is_multiple_of(2));
        let length = square / member.sum(total(&panels, |p| dot(&p.direction, &p.product)));
        for panel in panels.iter_mut().map(|panel| &mut **panel) {
            update(&mut panel.solution, &panel.direction, |z, p| z + length * p);
            update(&mut panel.residual, &panel.product, |r, q| r - length * q);
        }
        let next_square = member.sum(total(&panels, |p| dot(&p.residual, &p.residual)));
        let turn = next_square / square;
        for panel in panels.iter_mut().map(|panel| &mut **panel) {
            update(&mut panel.direction, &panel.residual, |p, r| r + turn * p);
            self.operand.write(panel.rows.start, &panel.direction);
        }
        next_square
    }

    /// Makes the solution the next estimate. Gives zeta and the norm of the true residual.
    fn conclude(&self, member: &Member<'_>) -> (f64, f64) {
        let mut panels = self.own_panels(member);
        panels.iter().for_each(|panel| self.operand.write(panel.rows.start, &panel.solution));
        member.barrier();
        self.multiply(&mut panels, false);
        let overlap = member.sum(total(&panels, |p| dot(&p.estimate, &p.solution)));
        let norm = member.sum(total(&panels, |p| dot(&p.solution, &p.solution))).sqrt();
        for panel in panels.iter_mut().map(|panel| &mut **panel) {
            update(&mut panel.product, &panel.estimate, |product, x| x - product);
            update(&mut panel.estimate, &panel.solution, |_, z| z / norm);
        }
        let residual_norm = member.sum(total(&panels, |p| dot(&p.product, &p.product))).sqrt();
        (self.problem.shift + 1.0 / overlap, residual_norm)
    }
}

impl Benchmark for Cg {
    const NAME: &str = "CG";
    const TOLERANCE: f64 = 1e-10;

    fn new(class: Class, team: &Team<'_>) -> Self {
        let problem @ Problem { order, entries, shift, .. } = class.into();
        let generator = Generator::new(order, entries, shift);
        let panels = (0..team.size()).map(|_| Mutex::default()).collect();
        let cg =
            Self { problem, panels, operand: Operand::new(order), zeta: 0.0, residual_norm: 0.0 };
        // Each thread builds its own panels, so that their memory is near it.
        team.parallel(|member| {
            for (index, mut panel) in member.chunk(0..cg.panels.len()).zip(cg.own_panels(member)) {
                let rows = order * index / team.size()..order * (index + 1) / team.size();
                let zeros = || vec![0.0; rows.len()];
                *panel = Panel {
                    matrix: Rows::new(rows.clone(), (entries + 1).pow(2), |rows| {
                        generator.rows(rows)
                    }),
                    estimate: zeros(),
                    solution: zeros(),
                    residual: zeros(),
                    direction: zeros(),
                    product: zeros(),
                    rows,
                };
            }
        });
        cg
    }

    fn size(&self) -> String {
        self.problem.order.to_string()
    }

    fn iterations(&self) -> usize {
        self.problem.iterations
    }

    fn operations(&self) -> f64 {
        let Problem { order, entries, iterations, .. } = self.problem;
        let per_row = entries * (entries + 1);
        (2 * iterations * order * (6 + per_row + STEPS * (5 + per_row))) as f64
    }

    fn reset(&mut self, team: &Team<'_>) {
        team.parallel(|member| {
            self.own_panels(member).iter_mut().for_each(|p| p.estimate.fill(1.0))
        });
    }

    fn iterate(&mut self, team: &Team<'_>) {
        let mut square = team.parallel(|member| self.begin(member));
        for step in 0..STEPS {
            square = team.parallel(|member| self.step(member, step, square));
        }
        (self.zeta, self.residual_norm) = team.parallel(|member| self.conclude(member));
    }

    fn progress(&self) -> String {
        format!("   residual {:.3e}   zeta {:.13}", self.residual_norm, self.zeta)
    }

    fn results(&self, _: &Team<'_>) -> Vec<Quantity> {
        vec![Quantity::new("zeta", self.zeta, self.problem.zeta)]
    }
}

fn total(panels: &[MutexGuard<'_, Panel>], term: impl Fn(&Panel) -> f64) -> f64 {
    panels.iter().map(|panel| term(panel)).sum()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn update(target: &mut [f64], other: &[f64], new: impl Fn(f64, f64) -> f64) {
    target.iter_mut().zip(other).for_each(|(target, &other)| *target = new(*target, other));
}

//! The equations at one point: its fluxes, and their derivatives.
//!
//! Central differences make the residual at a point a sum over the axes of
//!
//! ```text
//! (F(below) - F(above)) / 2h + (G(below) - 2 G(here) + G(above)) / h²
//! ```
//!
//! where `F` is the convective flux, and `G` the potential of the viscous flux and of an artificial
//! diffusion. The 5 x 5 blocks of the implicit operator are the derivatives of these terms. They
//! are applied to a vector where they arise, and never stored.
//!
//! All is inlined, so that it is compiled for the instruction set of the loop that uses it.

use std::ops::{Add, Mul, Sub};

/// The ratio of specific heats.
const GAMMA: f64 = 1.4;
const VISCOSITY: f64 = 0.1;
const CONDUCTIVITY: f64 = GAMMA * 1.4 * VISCOSITY;
/// The artificial second-order diffusion along each axis.
const DIFFUSION: [f64; 3] = [0.75, 0.75, 1.0];

/// Density, the three components of momentum, and energy.
#[derive(Clone, Copy)]
pub(super) struct State(pub(super) [f64; 5]);

impl State {
    pub(super) const ZERO: Self = Self([0.0; 5]);

    #[inline(always)]
    fn new(density: f64, [x, y, z]: [f64; 3], energy: f64) -> Self {
        Self([density, x, y, z, energy])
    }

    #[inline(always)]
    fn parts(self) -> (f64, [f64; 3], f64) {
        let [density, x, y, z, energy] = self.0;
        (density, [x, y, z], energy)
    }

    #[inline(always)]
    fn zip(self, Self(b): Self, f: impl Fn(f64, f64) -> f64) -> Self {
        let a = self.0;
        Self([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2]), f(a[3], b[3]), f(a[4], b[4])])
    }
}

macro_rules! by_component {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for State {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f64::$method)
            }
        }
    )*};
}

by_component!(Add add, Sub sub, Mul mul);

impl Mul<f64> for State {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * Self([factor; 5])
    }
}

#[inline(always)]
fn each_axis<T>(f: impl Fn(usize) -> T) -> [T; 3] {
    [f(0), f(1), f(2)]
}

#[inline(always)]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The viscosity that a component of the velocity feels along an axis.
#[inline(always)]
fn viscosity(axis: usize, component: usize) -> f64 {
    if axis == component { 4.0 / 3.0 * VISCOSITY } else { VISCOSITY }
}

pub(super) fn pressure(state: State) -> f64 {
    Gas::new(state).pressure
}

/// A state, with what follows from it.
pub(super) struct Gas {
    state: State,
    /// One over the density.
    volume: f64,
    velocity: [f64; 3],
    /// Per unit of mass.
    energy: f64,
    pressure: f64,
}

impl Gas {
    #[inline(always)]
    pub(super) fn new(state: State) -> Self {
        let (density, momentum, energy) = state.parts();
        let volume = 1.0 / density;
        let velocity = each_axis(|m| momentum[m] * volume);
        let pressure = (GAMMA - 1.0) * (energy - 0.5 * dot(momentum, velocity));
        Self { state, volume, velocity, energy: energy * volume, pressure }
    }

    /// `F`.
    #[inline(always)]
    pub(super) fn flux(&self, axis: usize) -> State {
        let ((_, momentum, energy), speed) = (self.state.parts(), self.velocity[axis]);
        let mut carried = each_axis(|m| momentum[m] * speed);
        carried[axis] += self.pressure;
        State::new(momentum[axis], carried, (energy + self.pressure) * speed)
    }

    /// `G`.
    #[inline(always)]
    pub(super) fn potential(&self, axis: usize) -> State {
        let work = each_axis(|m| 0.5 * (viscosity(axis, m) - CONDUCTIVITY) * self.velocity[m]);
        let heat = dot(work, self.velocity) + CONDUCTIVITY * self.energy;
        let stress = each_axis(|m| viscosity(axis, m) * self.velocity[m]);
        State::new(-0.0, stress, heat) + self.state * DIFFUSION[axis]
    }

    /// The derivatives of `F` and `G` along each axis, times a change of the state.
    #[inline(always)]
    pub(super) fn linearised(&self, change: State) -> [(State, State); 3] {
        let (_, momentum, energy) = self.state.parts();
        let (d_density, d_momentum, d_energy) = change.parts();
        let velocity = self.velocity;
        let d_velocity = each_axis(|m| (d_momentum[m] - velocity[m] * d_density) * self.volume);
        let d_specific_energy = (d_energy - self.energy * d_density) * self.volume;
        let d_kinetic = dot(velocity, d_momentum) - 0.5 * dot(velocity, velocity) * d_density;
        let d_pressure = (GAMMA - 1.0) * (d_energy - d_kinetic);
        each_axis(
            #[inline(always)]
            |axis| {
                let (speed, d_speed) = (velocity[axis], d_velocity[axis]);
                let mut carried = each_axis(|m| d_momentum[m] * speed + momentum[m] * d_speed);
                carried[axis] += d_pressure;
                let enthalpy = (d_energy + d_pressure) * speed + (energy + self.pressure) * d_speed;
                let work = each_axis(|m| (viscosity(axis, m) - CONDUCTIVITY) * velocity[m]);
                let heat = dot(work, d_velocity) + CONDUCTIVITY * d_specific_energy;
                let stress = each_axis(|m| viscosity(axis, m) * d_velocity[m]);
                (
                    State::new(d_momentum[axis], carried, enthalpy),
                    State::new(-0.0, stress, heat) + change * DIFFUSION[axis],
                )
            },
        )
    }
}

/// The steps in space and time.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) time_step: f64,
    /// The weight of `F`: 1 / 2h.
    pub(super) convection: f64,
    /// The weight of `G`: 1 / h².
    pub(super) diffusion: f64,
}

impl Scheme {
    pub(super) fn new(side: usize, time_step: f64) -> Self {
        let cells = (side - 1) as f64;
        Self { time_step, convection: cells / 2.0, diffusion: cells * cells }
    }

    /// Solves `D x = right` for a point's diagonal block, the identity plus `2 dt / h²` times the
    /// derivatives of `G` along all axes. It is lower triangular.
    #[inline(always)]
    pub(super) fn solve_diagonal(&self, gas: &Gas, right: State) -> State {
        let weight = 2.0 * self.time_step * self.diffusion;
        let identity = 1.0 + weight * (DIFFUSION[0] + DIFFUSION[1] + DIFFUSION[2]);
        let viscous = weight * (viscosity(0, 0) + 2.0 * VISCOSITY) * gas.volume;
        let thermal = weight * 3.0 * CONDUCTIVITY * gas.volume;
        let pivots = [identity, identity + viscous, identity + thermal].map(f64::recip);

        let (density, momentum, energy) = right.parts();
        let density = density * pivots[0];
        let momentum =
            each_axis(|m| (momentum[m] + viscous * gas.velocity[m] * density) * pivots[1]);
        let work = dot(gas.velocity, momentum) - dot(gas.velocity, gas.velocity) * density;
        let energy = energy + thermal * gas.energy * density - (viscous - thermal) * work;
        State::new(density, momentum, energy * pivots[2])
    }
}

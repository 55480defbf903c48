//! `witness` as users run it, on real MPI programs and under real profilers.

mod applications;
mod bindings;
mod guest;
mod mpich;
mod nsys;
mod obstacles;
mod profilers;
mod support;

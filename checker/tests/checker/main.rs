//! The checker as users run it, on real profilers' output.

mod bad_input;
mod captures;
mod devices;
mod findings;
mod gpu_workloads;
mod one_cause;
mod openmp;
mod pairing;
mod properties;
mod public;
mod saved_by_people;
mod support;
mod validators;
mod without_ledger;

//! The checker as users run it, on real profilers' output.

mod absent_names;
mod bad_input;
mod captures;
mod chrome;
mod coverage;
mod devices;
mod evidence;
mod findings;
mod forks;
mod gpu_workloads;
mod nsys;
mod one_cause;
mod openmp;
mod pairing;
mod perfetto;
mod properties;
mod public;
mod rocprof_sys;
mod rocprof_sys_versions;
mod saved_by_people;
mod snapshots;
mod strangers;
mod support;
mod unread;
mod validators;
mod without_ledger;

//! The latency of a GPU's local data share (shared memory): an experiment, and models of it.

pub(crate) mod measure;
pub(crate) mod model;
pub(crate) mod report;

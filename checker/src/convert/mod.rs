//! Converters from profilers' own reports to the [counts format](crate::read::counts).

pub(crate) mod mpip;

//! Choosing among a workload's back ends.

use std::fmt::Display;

use clap::ValueEnum;

/// A back end that is ready, with its name on the command line.
pub(crate) struct Backend<T> {
    pub(crate) name: String,
    pub(crate) runtime: T,
}

/// Opens the back end that was asked for and no other; if none was, the first of `preferred` that
/// is present. A runtime displays as its device. The error has each one's reason.
pub(crate) fn choose<B: ValueEnum, T: Display>(
    asked: Option<B>,
    preferred: &[B],
    open: impl Fn(&B) -> Result<T, String>,
) -> Result<Backend<T>, String> {
    let mut reasons = Vec::new();
    for backend in asked.as_ref().map_or(preferred, std::slice::from_ref) {
        let name = backend.to_possible_value().expect("none is hidden").get_name().to_owned();
        match open(backend) {
            Ok(runtime) => return Ok(Backend { name, runtime }),
            Err(reason) => reasons.push(format!("{name}: {reason}")),
        }
    }
    let what = if asked.is_some() { "the back end is absent" } else { "no back end is present" };
    Err(format!("{what}: {}", reasons.join("; ")))
}

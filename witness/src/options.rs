//! The command line.

use std::ffi::OsString;

use wildmatch::WildMatch;

use crate::FUNCTIONS;

/// Runs an MPI program as it is, and writes a ledger of its MPI calls for `checker verify`.
///
/// Put it after mpirun and the profiler, directly before the program:
///
///     mpirun -np 2 PROFILER... witness -- PROGRAM ARGS...
///     checker verify .
///
/// The exit code is the program's; or 2 for wrong usage, 126 if the program cannot be run, and 127
/// if it is not found.
#[derive(clap::Parser)]
#[command(name = "witness", version, verbatim_doc_comment)]
pub struct Options {
    /// Directory of the ledger; %rank% is expanded [default: the profiler's, if that is one per
    /// rank, else rank.%rank%]
    #[arg(long, value_name = "DIR", env = "TRACEWITNESS_OUT")]
    pub out: Option<String>,
    /// Do not record these calls, such as 'MPI_Wtime,MPI_Test*'
    #[arg(long, value_name = "NAMES", env = "TRACEWITNESS_LEAVE_OUT")]
    #[arg(value_delimiter = ',', value_parser = pattern)]
    leave_out: Vec<WildMatch>,
    /// End each rank's ledger before it outgrows this many bytes; K, M and G are powers of 1024
    #[arg(long, value_name = "SIZE", env = "TRACEWITNESS_MAX_SIZE")]
    #[arg(default_value = "1G", value_parser = size)]
    pub max_size: u64,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

impl Options {
    pub fn leaves_out(&self, function: &str) -> bool {
        self.leave_out.iter().any(|pattern| pattern.matches(function))
    }
}

/// An empty one, as from an empty variable, matches nothing.
fn pattern(text: &str) -> Result<WildMatch, String> {
    let pattern = WildMatch::new(text.trim());
    if text.trim().is_empty() || FUNCTIONS.iter().any(|name| pattern.matches(name)) {
        return Ok(pattern);
    }
    let alike = FUNCTIONS.iter().find(|name| name.eq_ignore_ascii_case(text.trim()));
    Err(format!(
        "no MPI function has this name; use C names such as {}",
        alike.unwrap_or(&"MPI_Wtime")
    ))
}

fn size(text: &str) -> Result<u64, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift =
        match text[digits.len()..].to_uppercase().trim_end_matches('B').trim_end_matches('I') {
            "" => Some(0),
            "K" => Some(10),
            "M" => Some(20),
            "G" => Some(30),
            _ => None,
        };
    let bytes =
        digits.parse::<u64>().ok().zip(shift).and_then(|(n, shift)| n.checked_mul(1 << shift));
    bytes.filter(|&bytes| bytes > 0).ok_or("give a size above 0, such as 500M".into())
}

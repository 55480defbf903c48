//! The `checker` command.

use std::io::{stderr, stdout};
use std::process::ExitCode;

fn main() -> ExitCode {
    tracewitness_checker::run(std::env::args_os(), &mut stdout(), &mut stderr()).into()
}

//! `launch bundle`: evidence as an archive that is safe to send.

use std::path::PathBuf;

use crate::base::error::Error;
use crate::bundle;
use crate::process::signals;

const VERDICT_DIFFERS: u8 = 1;
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  launch bundle launch-run -o run.tar.gz
  launch bundle launch-run/cases/qualify/fork/rocprofv3-trace.d -o fork.tar.gz
  launch bundle . -o fault.tar.gz -- --expect mpi

Exit codes: 0 the archive gives the same verdict, 1 it was written but gives
another, 2 none was written, 130 interrupted.")]
pub(super) struct Args {
    /// A run, a case, or any directory that `checker verify` takes
    path: PathBuf,
    /// The archive; only an earlier bundle is replaced
    #[arg(short, long, value_name = "FILE.tar.gz")]
    output: PathBuf,
    /// Mask the programs' arguments in every file, and leave out those in which that cannot be done
    #[arg(long)]
    hide_args: bool,
    /// Print the bundle's manifest as JSON
    #[arg(long)]
    json: bool,
    /// Options of `checker verify`, for the verdict and the page
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        // Ctrl-C must not leave copies behind that are not yet cleaned.
        signals::catch().map_err(|error| Error::Usage(format!("cannot catch signals: {error}")))?;
        let manifest = match bundle::write(&self.path, &self.output, &self.options, self.hide_args)
        {
            Err(_) if signals::interrupted() => return Ok(INTERRUPTED),
            written => written?,
        };
        if self.json {
            super::print_json(&manifest)?;
        } else {
            super::print(&manifest.summary(&self.output))?;
        }
        Ok(if manifest.keeps_the_verdict() { 0 } else { VERDICT_DIFFERS })
    }
}

//! `checker summary`.

use std::path::PathBuf;

use tracewitness_report::Finding;

use super::{Console, FAILED, PASSED, TraceOptions};
use crate::conclude::summarise;
use crate::discover::{Request, discover};
use crate::error::Error;
use crate::examine::examine;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Trace files, or directories of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    traces: TraceOptions,
}

impl Args {
    pub(super) fn run(self, out: &mut Console<'_>) -> Result<u8, Error> {
        let (profilers, ignore) = (self.traces.profilers()?, self.traces.ignore.concat());
        let inventory =
            discover(Request { paths: self.paths, ignore, no_ledger: true, ..Request::default() })?;
        if inventory.sources.is_empty()
            && inventory.agent_lists.is_empty()
            && inventory.evidence.not_checked.is_empty()
        {
            return Err(Error::Usage("no trace was found in the given paths".into()));
        }
        let summary = summarise(examine(inventory, &profilers)?, &profilers);
        if self.traces.json {
            out.json(&summary)
        } else {
            out.lines(&summary.lines())
        }
        Ok(if summary.findings.iter().any(Finding::is_error) { FAILED } else { PASSED })
    }
}

//! `checker summary`.

use std::path::PathBuf;

use super::{Console, FAILED, PASSED, Reading};
use crate::error::Error;
use crate::report::Finding;
use crate::search::Search;
use crate::summary::summarise;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Trace files, or directories of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub(super) fn run(self, out: &mut Console<'_>) -> Result<u8, Error> {
        let ignore = self.reading.ignore.concat();
        let mut search = Search::new(&ignore);
        self.paths.iter().try_for_each(|path| search.given(path))?;
        if search.sources.is_empty() && search.agent_lists.is_empty() {
            return Err(Error::Usage("no trace was found in the given paths".into()));
        }
        let summary = summarise(&search, &self.reading.profilers()?)?;
        if self.reading.json {
            out.json(&summary)
        } else {
            out.lines(&summary.lines())
        }
        Ok(if summary.findings.iter().any(Finding::is_error) { FAILED } else { PASSED })
    }
}

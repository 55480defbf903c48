//! Which files a verification reads, for `launch bundle`.

use std::path::{Path, PathBuf};

use tracewitness_trace::Format;

use crate::discover::{Request, discover};
use crate::read::sniff::{self, Content};

/// What a file's content shows it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A workload's ledger.
    Ledger,
    /// A profiler's trace.
    Trace(Format),
    /// rocprofv3's list of processors.
    Agents,
}

impl Input {
    /// `None` for any other file, whatever its name promises.
    pub fn of(file: &Path) -> Option<Self> {
        match sniff::content(file).ok()? {
            Content::Ledger => Some(Self::Ledger),
            Content::Trace(format) => Some(Self::Trace(format)),
            Content::Agents => Some(Self::Agents),
            _ => None,
        }
    }
}

/// The ledgers and traces that `checker verify DIR` finds, in that directory and outside it. An
/// OTF2 archive is given by its anchor file.
pub fn inputs(dir: &Path) -> Result<Vec<PathBuf>, String> {
    let request = Request { paths: vec![dir.to_owned()], ..Request::default() };
    let inventory = discover(request).map_err(|error| error.to_string())?;
    let ledgers = inventory.ledgers.iter().map(|ledger| &ledger.path);
    let traces = inventory.sources.iter().flat_map(|located| &located.source.files);
    Ok(ledgers.chain(traces).chain(&inventory.agent_lists).cloned().collect())
}

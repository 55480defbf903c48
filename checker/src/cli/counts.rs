//! `checker counts`.

use std::io;
use std::path::{Path, PathBuf};

use super::{Console, PASSED};
use crate::convert::mpip;
use crate::error::Error;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  checker counts . > counts.txt && checker verify .")]
pub(super) struct Args {
    /// The report, or the directory that holds it. One without any prints nothing
    path: PathBuf,
}

impl Args {
    pub(super) fn run(self, out: &mut Console<'_>) -> Result<u8, Error> {
        let path = &self.path;
        let found = if path.is_dir() { reports(path) } else { Ok(vec![path.clone()]) };
        match &found.map_err(Error::io(path))?[..] {
            // That the profiler wrote nothing is its own fault, and the verdict will say so.
            [] => {}
            [report] => {
                let text = tracewitness_ledger::text::read(report).map_err(Error::io(report))?;
                out.lines(&mpip::convert(&text).map_err(|reason| Error::file(report, reason))?);
            }
            several => {
                let reason = format!("it holds {} reports of mpiP; name one", several.len());
                return Err(Error::file(path, reason));
            }
        }
        Ok(PASSED)
    }
}

fn reports(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        dir.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "mpiP"));
    Ok(files)
}

//! The run directory: `run.json`, `junit.xml`, and a directory for each case below `cases/`.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::Error;

/// Shows that the directory is `launch`'s to write in, and is locked while a run lasts.
const MARKER: &str = ".tracewitness-run";

pub(crate) fn is_run_directory(path: &Path) -> bool {
    path.join(MARKER).exists()
}

/// The suffix keeps the directory of the case `a` from holding that of `a/b`.
pub(crate) fn case_dir(id: &str, attempt: u32) -> PathBuf {
    let attempt = if attempt > 1 { format!(".{attempt}") } else { String::new() };
    format!("cases/{id}{attempt}.d").into()
}

/// Holds the directory against other runs, until it is dropped.
pub(crate) struct Claim {
    _lock: File,
}

pub(crate) fn claim(path: &Path) -> Result<Claim, Error> {
    fs::create_dir_all(path).map_err(Error::io(path))?;
    if !is_run_directory(path) && path.read_dir().map_err(Error::io(path))?.next().is_some() {
        return Err(Error::file(
            path,
            "it holds files that are no run's; give --out a new directory",
        ));
    }
    let marker = path.join(MARKER);
    let lock =
        File::options().create(true).append(true).open(&marker).map_err(Error::io(&marker))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::file(path, "another run is using it; give --out another directory"))
        }
        // Lustre and some NFS mounts have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(Claim { _lock: lock }),
    }
}

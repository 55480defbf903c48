//! Claiming a ledger file, so that two runs never write into one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::{FILE_NAME, WriteError, child_file_name, child_pid};

pub(crate) fn io_error(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |source| WriteError::Io { path: path.to_owned(), source }
}

/// Takes over a rank's directory: empties its ledger and removes those of earlier children.
pub(crate) fn claim_rank(dir: &Path) -> Result<(PathBuf, File), WriteError> {
    let claimed = claim(dir, FILE_NAME)?;
    for entry in fs::read_dir(dir).map_err(io_error(dir))? {
        let path = entry.map_err(io_error(dir))?.path();
        if is_child_ledger(&path) {
            fs::remove_file(&path).map_err(io_error(&path))?;
        }
    }
    Ok(claimed)
}

pub(crate) fn claim_child(dir: &Path, pid: u64) -> Result<(PathBuf, File), WriteError> {
    claim(dir, &child_file_name(pid))
}

fn is_child_ledger(path: &Path) -> bool {
    path.file_name().and_then(child_pid).is_some()
}

/// Opens the file, locks it for as long as it stays open, and only then empties it.
fn claim(dir: &Path, name: &str) -> Result<(PathBuf, File), WriteError> {
    let path = dir.join(name);
    fs::create_dir_all(dir).map_err(io_error(&path))?;
    let file = File::options().create(true).append(true).open(&path).map_err(io_error(&path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Err(WriteError::InUse { path }),
        // Lustre and some NFS mounts have no locks. The checker still tells runs apart there,
        // and reports a second header in one file.
        Ok(()) | Err(TryLockError::Error(_)) => {}
    }
    if file.metadata().map_err(io_error(&path))?.len() > 0 {
        file.set_len(0).map_err(io_error(&path))?;
    }
    Ok((path, file))
}

//! Claiming a ledger file, so that a run destroys nothing but its own rank's earlier ledgers.
//!
//! No file is ever truncated. An earlier ledger is renamed, and deleted only if its process has
//! certainly ended. Locks cannot always tell that: Lustre and NFS mounts may have none, or only
//! among the processes of one host. `include/tracewitness.h` follows the same rules.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::reader::MAX_LINE_BYTES;
use crate::{FILE_NAME, Header, WriteError, child_file_name, child_pid, now, text};

const HEADER_START: &[u8] = b"{\"ledger\":";

/// Locks a file for as long as it stays open. Tests stand in for file systems that cannot.
type Lock = fn(&File) -> Result<(), TryLockError>;

pub(crate) fn io_error(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |source| WriteError::Io { path: path.to_owned(), source }
}

/// Starts a rank's ledger, and clears away those of its earlier children.
pub(crate) fn claim_rank(dir: &Path, header: &Header) -> Result<(PathBuf, File), WriteError> {
    let claimed = claim(dir, FILE_NAME, header, File::try_lock)?;
    for entry in fs::read_dir(dir).map_err(io_error(dir))? {
        let path = entry.map_err(io_error(dir))?.path();
        let Some(pid) = path.file_name().and_then(child_pid) else { continue };
        if path.is_file()
            && let Ok(earlier) = Earlier::open(&path, File::try_lock)
            && earlier.owner.as_ref().is_some_and(|o| (o.rank, o.pid) == (header.rank, pid))
        {
            earlier.clear_away(&path, header).map_err(io_error(&path))?;
        }
    }
    Ok(claimed)
}

pub(crate) fn claim_child(dir: &Path, header: &Header) -> Result<(PathBuf, File), WriteError> {
    claim(dir, &child_file_name(header.pid), header, File::try_lock)
}

fn claim(
    dir: &Path,
    name: &str,
    header: &Header,
    lock: Lock,
) -> Result<(PathBuf, File), WriteError> {
    let path = dir.join(name);
    let failed = io_error(&path);
    fs::create_dir_all(dir).map_err(&failed)?;
    match fs::metadata(&path) {
        Ok(found) if found.is_file() => make_way(&path, header, lock)?,
        // A link to a device or a pipe holds nothing that could be lost.
        Ok(_) => {
            return Ok((path.clone(), File::options().append(true).open(&path).map_err(failed)?));
        }
        Err(_) => {}
    }
    match File::options().create_new(true).append(true).open(&path) {
        Ok(file)
            if !matches!(lock(&file), Err(TryLockError::WouldBlock)) && is_at(&file, &path) =>
        {
            Ok((path.clone(), file))
        }
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(failed(error)),
        _ => Err(WriteError::InUse { path: path.clone() }),
    }
}

/// Clears away the file at `path`, if it is a ledger of this rank that nobody is known to write.
fn make_way(path: &Path, header: &Header, lock: Lock) -> Result<(), WriteError> {
    let earlier = Earlier::open(path, lock).map_err(io_error(path))?;
    let owned = path.to_owned();
    match &earlier.owner {
        _ if earlier.locking == Locking::Held || !is_at(&earlier.file, path) => {
            Err(WriteError::InUse { path: owned })
        }
        Some(owner) if owner.rank != header.rank => {
            Err(WriteError::OtherRank { path: owned, rank: owner.rank })
        }
        None if !earlier.is_torn => Err(WriteError::NotALedger { path: owned }),
        _ => earlier.clear_away(path, header).map_err(io_error(path)),
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    let id = |found: fs::Metadata| (found.dev(), found.ino());
    matches!((file.metadata().map(id), fs::metadata(path).map(id)), (Ok(a), Ok(b)) if a == b)
}

/// A file that lies where a ledger would.
struct Earlier {
    file: File,
    locking: Locking,
    /// From its header, if it has one.
    owner: Option<Owner>,
    /// It ends inside its header, or is empty.
    is_torn: bool,
}

#[derive(PartialEq)]
enum Locking {
    Acquired,
    /// By another process.
    Held,
    Unsupported,
}

/// The keys of a header that every version has.
#[derive(Deserialize)]
struct Owner {
    #[serde(rename = "ledger")]
    _version: u64,
    rank: u32,
    host: String,
    pid: u64,
}

impl Earlier {
    fn open(path: &Path, lock: Lock) -> io::Result<Self> {
        // NFS locks only files that are open for writing.
        let file = File::options().read(true).write(true).open(path)?;
        let locking = match lock(&file) {
            Ok(()) => Locking::Acquired,
            Err(TryLockError::WouldBlock) => Locking::Held,
            Err(TryLockError::Error(_)) => Locking::Unsupported,
        };
        let mut line = Vec::new();
        let start = text::decoder(&file).take(MAX_LINE_BYTES as u64);
        BufReader::new(start).read_until(b'\n', &mut line)?;
        let is_torn = !line.ends_with(b"\n") && line.iter().zip(HEADER_START).all(|(a, b)| a == b);
        Ok(Self { owner: serde_json::from_slice(&line).ok(), is_torn, file, locking })
    }

    fn has_ended(&self, header: &Header) -> io::Result<bool> {
        let same_host = self.owner.as_ref().is_none_or(|owner| owner.host == header.host);
        if self.locking == Locking::Acquired && same_host {
            return Ok(true);
        }
        let length = self.file.metadata()?.len();
        let mut tail = vec![0; length.min(4096) as usize];
        let from = length - tail.len() as u64;
        self.file.read_exact_at(&mut tail, from)?;
        Ok(memchr::memmem::find(&tail, b"\n{\"end\":").is_some())
    }

    /// A process that still writes the file goes on under its new name. So does one that has
    /// replaced the file since it was opened here.
    fn clear_away(self, path: &Path, header: &Header) -> io::Result<()> {
        let aside = path.with_file_name(format!(".unfinished-ledger.{}.{}", header.pid, now()));
        fs::rename(path, &aside)?;
        if is_at(&self.file, &aside) && self.has_ended(header)? {
            drop(self);
            fs::remove_file(aside)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const NO_LOCKS: Lock = |_| Err(TryLockError::Error(ErrorKind::Unsupported.into()));
    /// Another host's lock is not seen.
    const LOCAL_LOCKS: Lock = |_| Ok(());

    fn start(dir: &Path, host: &str, lock: Lock) -> File {
        let mut header = Header::new("w", 0, 1);
        header.host = host.into();
        let (_, mut file) = claim(dir, FILE_NAME, &header, lock).unwrap();
        writeln!(file, "{}", serde_json::to_string(&header).unwrap()).unwrap();
        file
    }

    fn line_counts(dir: &Path) -> Vec<usize> {
        let texts = fs::read_dir(dir).unwrap().map(|entry| text::read(&entry.unwrap().path()));
        let mut counts: Vec<usize> = texts.map(|text| text.unwrap().lines().count()).collect();
        counts.sort();
        counts
    }

    #[test]
    fn where_locks_cannot_tell_only_a_finished_ledger_is_deleted() {
        for (lock, other_host) in [(NO_LOCKS, "n01"), (LOCAL_LOCKS, "n02")] {
            let dir = tempfile::tempdir().unwrap();
            let mut first = start(dir.path(), "n01", lock);
            let mut second = start(dir.path(), other_host, lock);
            writeln!(first, r#"{{"phase":"run","t":1}}"#).unwrap();
            assert_eq!(line_counts(dir.path()), [1, 2]);
            writeln!(second, r#"{{"end":"ok","t":1}}"#).unwrap();
            start(dir.path(), "n03", lock);
            assert_eq!(line_counts(dir.path()), [1, 2]);
        }
    }
}

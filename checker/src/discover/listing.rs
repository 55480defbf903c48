//! The names of the files in the given paths. Nothing here opens a file.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracewitness_ledger::FILE_NAME;

use crate::error::Error;
use crate::paths::{numbers_in, rank_of_dir, real_dir};

/// A regular file.
#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) path: PathBuf,
    /// Its real directory.
    pub(crate) dir: Arc<Path>,
    /// Which of the given paths led to it.
    pub(crate) argument: usize,
    /// It is that path itself.
    pub(crate) is_named: bool,
    /// The number of the rank's directory that it lies in or below.
    pub(crate) rank_dir: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Listing {
    /// In the order of the given paths, then of their names.
    pub(crate) files: Vec<Listed>,
    /// The directories that are named for a rank or hold a ledger, with their numbers.
    pub(crate) rank_dirs: Vec<(PathBuf, u64)>,
}

impl Listing {
    /// It `enters` only some of the ranks' directories, by their numbers.
    pub(crate) fn of(paths: &[PathBuf], enters: &dyn Fn(u64) -> bool) -> Result<Self, Error> {
        let mut listing = Self::default();
        paths.iter().enumerate().try_for_each(|(place, path)| listing.add(path, place, enters))?;
        Ok(listing)
    }

    /// All of the path must be readable.
    pub(super) fn add(
        &mut self,
        path: &Path,
        argument: usize,
        enters: &dyn Fn(u64) -> bool,
    ) -> Result<(), Error> {
        let kind = path.metadata().map_err(Error::io(path))?;
        if kind.is_file() {
            let (path, dir) = (path.to_owned(), real_dir(path));
            let rank_dir = number_of_rank_dir(&dir, &dir);
            self.files.push(Listed { path, dir: dir.into(), argument, is_named: true, rank_dir });
        } else if kind.is_dir() {
            let real = path.canonicalize().map_err(Error::io(path))?;
            let mut walk = Walk { listing: self, argument, enters, above: Vec::new() };
            walk.directory(path, real.into(), None)?;
        }
        Ok(())
    }
}

/// The ledger that a rank's directory has by its name, if any.
pub(crate) fn ledger_in(dir: &Path) -> Option<PathBuf> {
    let plain = dir.join(FILE_NAME);
    [plain.with_extension("jsonl.gz"), plain].into_iter().rev().find(|file| file.is_file())
}

/// A number for a name that has none, the same on every host.
pub(crate) fn checksum(bytes: &[u8]) -> u64 {
    let mut sum = flate2::Crc::new();
    sum.update(bytes);
    sum.sum().into()
}

fn number_of_rank_dir(dir: &Path, real: &Path) -> Option<u64> {
    rank_of_dir(real).map(u64::from).or_else(|| {
        ledger_in(dir)?;
        let number = numbers_in(&real.file_name().unwrap_or_default().to_string_lossy()).last();
        Some(number.unwrap_or_else(|| checksum(real.as_os_str().as_encoded_bytes())))
    })
}

/// Hidden directories and build caches hold no run.
pub(super) fn is_worth_entering(dir: &Path) -> bool {
    let is_hidden = dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && !dir.join("CACHEDIR.TAG").exists()
}

/// The files of an OTF2 archive's locations are found through its anchor.
pub(super) fn is_in_an_archive(file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str()?.split_once('.'));
    name.is_some_and(|(id, end)| matches!(end, "evt" | "def") && id.parse::<u64>().is_ok())
}

/// A loop of links, a dangling one or a file that has just gone hides nothing.
fn unless_gone<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>, Error> {
    match result {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ELOOP)) => Ok(None),
        other => other.map(Some).map_err(Error::io(path)),
    }
}

/// walkdir reads a directory before it asks whether to enter it, and a shard must not.
struct Walk<'a> {
    listing: &'a mut Listing,
    argument: usize,
    enters: &'a dyn Fn(u64) -> bool,
    /// The real directories that it is in.
    above: Vec<Arc<Path>>,
}

impl Walk<'_> {
    fn directory(&mut self, path: &Path, real: Arc<Path>, outer: Option<u64>) -> Result<(), Error> {
        // A directory that is named for a rank is passed over without a look inside.
        let is_plain = outer.is_none() && rank_of_dir(&real).is_some();
        if self.above.contains(&real)
            || !self.above.is_empty() && !is_plain && !is_worth_entering(path)
        {
            return Ok(());
        }
        let rank_dir = outer.or_else(|| number_of_rank_dir(path, &real));
        if let Some(number) = rank_dir.filter(|_| outer.is_none()) {
            self.listing.rank_dirs.push((path.to_owned(), number));
            if !(self.enters)(number) {
                return Ok(());
            }
        }
        let entries = path.read_dir().and_then(|entries| {
            let named = |entry: std::fs::DirEntry| (entry.file_name(), entry.file_type());
            entries.map(|entry| entry.map(named)).collect::<io::Result<Vec<_>>>()
        });
        let mut entries = unless_gone(entries, path)?.unwrap_or_default();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        self.above.push(real.clone());
        for (name, kind) in entries {
            let path = path.join(&name);
            let is_link = kind.as_ref().is_ok_and(|kind| kind.is_symlink());
            let kind = if is_link { path.metadata().map(|file| file.file_type()) } else { kind };
            let Some(kind) = unless_gone(kind, &path)? else { continue };
            if kind.is_dir() {
                let inner = if is_link { path.canonicalize() } else { Ok(real.join(name)) };
                self.directory(&path, inner.map_err(Error::io(&path))?.into(), rank_dir)?;
            } else if kind.is_file() && !is_in_an_archive(&path) {
                let (dir, argument) = (real.clone(), self.argument);
                self.listing.files.push(Listed { path, dir, argument, is_named: false, rank_dir });
            }
        }
        self.above.pop();
        Ok(())
    }
}

//! Taking a run directory for one run, without losing what an earlier one left there.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::base::plain;
use crate::stored::layout::{self, CASES, EARLIER, JUNIT, MARKER, PAGE, RUN};
use crate::stored::{Entry, Run};

/// Holds the directory against other runs, until it is dropped.
pub(crate) struct RunDirectory<'a> {
    path: &'a Path,
    _lock: File,
}

impl<'a> RunDirectory<'a> {
    pub(crate) fn claim(path: &'a Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(Error::io(path))?;
        let is_empty = path.read_dir().map_err(Error::io(path))?.next().is_none();
        if !is_empty && !layout::is_run_directory(path) {
            let reason = "it holds files that are no run's; give --out a new directory";
            return Err(Error::file(path, reason));
        }
        let marker = path.join(MARKER);
        let lock = plain::append(&marker).map_err(Error::io(&marker))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Error::file(path, "another run is using it; give --out another directory"))
            }
            // Lustre and some NFS mounts have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self { path, _lock: lock }),
        }
    }

    /// Moves the whole of an earlier run out of the way, and gives its new place.
    pub(crate) fn set_aside_all(&self) -> Result<Option<PathBuf>, Error> {
        let names = [CASES, RUN, JUNIT, PAGE];
        if !names.iter().any(|name| self.path.join(name).exists()) {
            return Ok(None);
        }
        let place = self.new_place().map_err(Error::io(self.path))?;
        names.iter().try_for_each(|name| self.move_to(&place, Path::new(name)))?;
        Ok(Some(place))
    }

    /// The same for those cases of an earlier run that will run again.
    pub(crate) fn set_aside(&self, cases: &Run) -> Result<PathBuf, Error> {
        let place = self.new_place().map_err(Error::io(self.path))?;
        cases.write(&place)?;
        cases.cases.iter().map(Entry::own_dir).try_for_each(|dir| self.move_to(&place, &dir))?;
        Ok(place)
    }

    /// `earlier/N`, with a number above all that are there.
    fn new_place(&self) -> io::Result<PathBuf> {
        let earlier = self.path.join(EARLIER);
        fs::create_dir_all(&earlier)?;
        let entries = earlier.read_dir()?.flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u64>().ok());
        let place = earlier.join(numbers.max().unwrap_or(0).saturating_add(1).to_string());
        fs::create_dir(&place)?;
        File::create(place.join(MARKER))?;
        Ok(place)
    }

    fn move_to(&self, place: &Path, name: &Path) -> Result<(), Error> {
        let (from, to) = (self.path.join(name), place.join(name));
        match fs::create_dir_all(to.parent().unwrap_or(place)).and_then(|()| fs::rename(&from, &to))
        {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(&from)(error)),
            _ => Ok(()),
        }
    }
}

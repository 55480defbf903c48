//! What a file is, by its first bytes. A sighting can be stored, and the inventory needs no more.

use std::cmp::Ordering;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracewitness_ledger::{Header, ReadError, Reader};
use tracewitness_report::Cause;
use tracewitness_trace::Format;

use super::listing::Listed;
use crate::error::Error;
use crate::paths::stored;
use crate::read::sniff::{self, Content};
use crate::read::{input, nsys_identity};

/// Tells a file from another that had its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    bytes: u64,
    /// `None` for a time before 1970 too.
    pub(super) modified: Option<SystemTime>,
}

impl Stamp {
    pub(crate) fn of(file: &Path) -> Option<Self> {
        let file = file.metadata().ok().filter(|file| file.is_file())?;
        let modified = file.modified().ok().filter(|&time| time >= SystemTime::UNIX_EPOCH);
        Some(Self { bytes: file.len(), modified })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    #[serde(with = "stored")]
    pub(crate) path: PathBuf,
    /// Its real directory.
    #[serde(with = "stored")]
    pub(crate) dir: PathBuf,
    /// Which of the given paths led to it.
    pub(crate) argument: usize,
    pub(crate) stamp: Stamp,
    pub(crate) found: Found,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Found {
    Nothing,
    Ledger {
        header: Box<Header>,
        /// The real directory of the profiler's output, if the header names one that exists.
        #[serde(with = "stored")]
        output_dir: Option<PathBuf>,
    },
    BrokenLedger(Box<Cause>),
    Agents,
    Unread(String),
    Trace {
        format: Format,
        by_name_only: bool,
        /// The host and pid, if it may be one of several sessions of that process.
        session: Option<(Option<String>, u64)>,
    },
}

impl Found {
    pub(crate) fn is_ledger(&self) -> bool {
        matches!(self, Self::Ledger { .. } | Self::BrokenLedger(_))
    }
}

impl Sighting {
    /// One for each file, in their order. A file that the user named must be of use.
    pub(crate) fn of_all(files: &[&Listed], with_ledgers: bool) -> Result<Vec<Self>, Error> {
        let sight = |file: &&Listed| {
            let found = match identify(&file.path, &file.dir, with_ledgers) {
                Ok(None) if file.is_named => {
                    let reason = "this is neither a ledger nor a known kind of trace";
                    return Err(Error::file(&file.path, reason));
                }
                // Another shard has renamed its part since the directory was listed.
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => None,
                other => other?,
            };
            Ok(Self::new(&file.path, &file.dir, file.argument, found.unwrap_or(Found::Nothing)))
        };
        // Of several errors, the same one is reported each time.
        files.par_iter().map(sight).collect::<Vec<_>>().into_iter().collect()
    }

    /// That of a listing.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        (self.argument, &self.path).cmp(&(other.argument, &other.path))
    }

    pub(super) fn new(path: &Path, dir: &Path, argument: usize, found: Found) -> Self {
        let stamp = Stamp::of(path).unwrap_or_default();
        Self { path: path.to_owned(), dir: dir.to_owned(), argument, stamp, found }
    }
}

/// Formats that share a file extension, so that the name of one may fairly be given to another.
fn family(format: Format) -> Format {
    match format {
        Format::Chrome | Format::TimemoryJson | Format::PerfJson => Format::Rocprofv3Json,
        Format::Nsys => Format::Rocpd,
        other => other,
    }
}

/// A shell has made the file for `> rank.0/verify_results.json`, and it is still empty.
fn is_our_output(file: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(file) == identity(Path::new("/proc/self/fd/1"))
}

/// Content decides, unless a profiler's own file name promises something else entirely: that is a
/// damaged or mixed-up file, and its reader will say so. An unwanted ledger is [`Found::Nothing`].
pub(super) fn identify(
    file: &Path,
    dir: &Path,
    with_ledgers: bool,
) -> Result<Option<Found>, Error> {
    Ok(match (sniff::content(file)?, sniff::format_by_name(file)) {
        (Content::Trace(format), named)
            if named.is_none_or(|named| family(named) == family(format)) =>
        {
            let is_session = format == Format::Nsys && session_stem(file).is_some();
            let session = is_session.then(|| nsys_identity(file)).flatten();
            Some(Found::Trace { format, by_name_only: false, session })
        }
        (Content::Report, _) => None,
        (Content::Unread(what), _) => Some(Found::Unread(what.to_owned())),
        (_, Some(_)) if is_our_output(file) => None,
        (_, Some(format)) => Some(Found::Trace { format, by_name_only: true, session: None }),
        (Content::Agents, None) => Some(Found::Agents),
        (content, None) if content == Content::Ledger || sniff::named_like_a_ledger(file) => {
            Some(if with_ledgers { ledger(file, dir)? } else { Found::Nothing })
        }
        _ => None,
    })
}

/// Reads a ledger's header.
pub(super) fn ledger(file: &Path, dir: &Path) -> Result<Found, Error> {
    let broken = |cause| Ok(Found::BrokenLedger(Box::new(cause)));
    let header = match Reader::new(input::bytes(file, &ProgressBar::hidden())?) {
        Ok(reader) => Box::new(reader.header().clone()),
        Err(error @ ReadError::Newer(_)) => return Err(Error::file(file, error)),
        Err(_) if file.metadata().is_ok_and(|file| file.len() == 0) => {
            return broken(Cause::LedgerEmpty);
        }
        Err(error) => return broken(Cause::LedgerUnreadable { error: error.to_string() }),
    };
    let output = header.attached.as_ref().and_then(|attached| attached.output.as_ref());
    let output_dir = output.and_then(|output| dir.join(output).canonicalize().ok());
    Ok(Found::Ledger { header, output_dir })
}

/// With `--capture-range-end=repeat`, Nsight Systems numbers the sessions of one process from 1, as
/// in `out.2.sqlite`, whose stem is `out`. Ranks are numbered from 0.
pub(crate) fn session_stem(file: &Path) -> Option<String> {
    let stem = numbered_export(&sniff::plain_name(file))?.to_owned();
    let has = |ending| file.with_file_name(format!("{stem}.0.{ending}")).exists();
    (!has("sqlite") && !has("sqlite.gz")).then_some(stem)
}

/// The stem of a name such as `out.2.sqlite`.
pub(super) fn numbered_export(name: &str) -> Option<&str> {
    let (stem, number) = name.strip_suffix(".sqlite")?.rsplit_once('.')?;
    number.parse::<u64>().is_ok().then_some(stem)
}

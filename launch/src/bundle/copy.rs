//! The cleaned copy of the selected files.
//!
//! Each file is handled twice: once to remove its environments, which shows their values, and once
//! more, when all values are known, to mask them.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use rusqlite::ErrorCode;
use tracewitness_checker::Input;
use tracewitness_ledger::text::decoder;
use tracewitness_ledger::{Header, Reader};
use tracewitness_trace::Format;

use super::database::Database;
use super::gather::{Item, Selection};
use super::kind::{Kind, Omission};
use super::secrets::{Masks, Secrets};
use super::{beside, hiding, json, stop_if_interrupted, way, write_file};
use crate::base::error::Error;
use crate::present::arguments::{Arguments, Text};

const PLACEHOLDER: &str =
    "\n`launch bundle` has left this file out: it could hold an environment.\n";
/// The part of a journal that is zeroed when its transaction ends.
const JOURNAL_HEADER: usize = 28;

pub(super) struct CleanCopy {
    pub(super) top: PathBuf,
    pub(super) selection: Selection,
    /// The places of the runs, and of the cases that lie in none.
    pub(super) runs: Vec<PathBuf>,
    pub(super) headers: Vec<Header>,
    pub(super) left_out: BTreeMap<PathBuf, Omission>,
    /// Those of them in whose place a note lies.
    pub(super) placeholders: Vec<PathBuf>,
    pub(super) masks: Masks,
}

/// One file that is being cleaned.
struct Member<'a> {
    place: &'a Path,
    source: &'a Path,
    copy: PathBuf,
    kind: Kind,
    is_gzip: bool,
}

/// Why a file could not be cleaned.
enum Failure {
    /// That is the file's fault, and only it is left out.
    Omitted(Omission),
    Other(io::Error),
}

const DAMAGED: Failure = Failure::Omitted(Omission::Damaged);

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(error)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
                Self::Other(io::Error::other(error))
            }
            _ => DAMAGED,
        }
    }
}

impl CleanCopy {
    pub(super) fn new(
        selection: Selection,
        top: PathBuf,
        arguments: Option<Arguments>,
    ) -> Result<Self, Error> {
        let (runs, mut secrets) = (selection.runs(), Secrets::of_caller());
        let (mut members, mut left_out) = (Vec::new(), BTreeMap::new());
        let mut taken = HashSet::new();
        for (place, item) in &selection.items {
            stop_if_interrupted()?;
            let copy = top.join(renamed(arguments.as_ref(), place));
            fs::create_dir_all(copy.parent().unwrap_or(&top)).map_err(Error::io(&copy))?;
            match item {
                Item::Directory => fs::create_dir_all(&copy).map_err(Error::io(&copy))?,
                Item::LeftOut(why) => _ = left_out.insert(place.clone(), *why),
                // Two names can differ only in what is masked.
                _ if !taken.insert(copy.clone()) => {
                    left_out.insert(place.clone(), Omission::Arguments);
                }
                Item::Link(target) => {
                    symlink(renamed(arguments.as_ref(), target), &copy).map_err(Error::io(&copy))?
                }
                Item::File(source) => {
                    match Kind::of(source, runs.iter().any(|run| place.starts_with(run))) {
                        Ok(Kind::Derived) => {}
                        Ok(kind) => {
                            members.push(Member { place, source, copy, kind, is_gzip: false })
                        }
                        Err(why) => _ = left_out.insert(place.clone(), why),
                    }
                }
            }
        }

        let mut survives = |member: &Member<'_>, result| match result {
            Ok(()) => stop_if_interrupted().map(|()| true),
            Err(Failure::Other(error)) => Err(Error::io(&member.copy)(error)),
            Err(Failure::Omitted(why)) => {
                left_out.insert(member.place.to_owned(), why);
                member.discard().map(|()| false).map_err(Error::io(&member.copy))
            }
        };
        let mut stripped = Vec::new();
        for mut member in members {
            let result = member.remove_environments(&selection.root, &mut secrets);
            stripped.extend(survives(&member, result)?.then_some(member));
        }
        let places: Vec<_> = stripped.iter().map(|own| own.place.to_string_lossy()).collect();
        let masks = secrets.into_masks(&places.join("\n"), arguments)?;
        let mut headers = Vec::new();
        for member in &stripped {
            if survives(member, member.mask(&masks))? && member.kind == Kind::Ledger {
                let bytes = unpacked(&member.copy).map_err(Error::io(&member.copy))?.0;
                headers.extend(Reader::new(bytes).map(|reader| reader.header().clone()));
            }
        }
        let runs = runs.iter().map(|run| renamed(masks.arguments.as_ref(), run)).collect();
        Ok(Self { top, selection, runs, headers, left_out, placeholders: Vec::new(), masks })
    }

    /// Where the copy of the directory that was asked for lies.
    pub(super) fn subject(&self) -> PathBuf {
        self.top.join(self.renamed(&self.selection.subject))
    }

    /// The place in the copy for a place in the original.
    pub(super) fn renamed(&self, place: &Path) -> PathBuf {
        renamed(self.masks.arguments.as_ref(), place)
    }

    /// Puts a note in the place of files that were left out. Says whether there were any.
    pub(super) fn add_placeholders(&mut self, only_traces: bool) -> Result<bool, Error> {
        let before = self.placeholders.len();
        for place in self.left_out.keys() {
            let Some(Item::File(source)) = self.selection.items.get(place) else { continue };
            let is_trace =
                source.canonicalize().is_ok_and(|own| self.selection.inputs.contains(&own));
            if self.placeholders.contains(place) || only_traces && !is_trace {
                continue;
            }
            // The checker knows these by their first bytes.
            let magic = match Input::of(source) {
                Some(Input::Trace(Format::PerfData)) => "PERFILE2",
                Some(Input::Trace(Format::UftraceData)) => "Ftrace!\0",
                Some(Input::Trace(Format::NsysRep)) => "NVIDIA Tegra Profiler Report",
                _ => "",
            };
            let copy = self.top.join(self.renamed(place));
            if copy.exists() {
                continue;
            }
            write_file(&copy, [magic, PLACEHOLDER].concat())?;
            copy_attributes(source, &copy).map_err(Error::io(source))?;
            self.placeholders.push(place.clone());
        }
        Ok(self.placeholders.len() > before)
    }
}

impl Member<'_> {
    /// Leaves the copy unpacked. `root` is the real directory of the bundle's top.
    fn remove_environments(&mut self, root: &Path, secrets: &mut Secrets) -> Result<(), Failure> {
        let mut input;
        (input, self.is_gzip) = unpacked(self.source)?;
        let mut bytes = Vec::new();
        let read = match self.kind {
            Kind::Plain | Kind::Rocpd | Kind::Nsys => {
                io::copy(&mut input, &mut File::create(&self.copy)?).map(drop)
            }
            _ => decoder(input).read_to_end(&mut bytes).map(drop),
        };
        // Only the system's errors have a number; the others are a broken gzip stream's.
        read.map_err(|error| error.raw_os_error().map_or(DAMAGED, |_| error.into()))?;
        match self.kind {
            Kind::Plain | Kind::Derived => return Ok(()),
            Kind::Rocpd => return Ok(self.open_database()?.clean_rocpd(secrets)?),
            Kind::Nsys => return Ok(self.open_database()?.clean_nsys(secrets)?),
            Kind::Text => _ = json::empty_environments(&mut bytes, secrets),
            Kind::Log => secrets.learn_log(&bytes),
            Kind::Stored => {
                secrets.learn_stored(&serde_json::from_slice(&bytes).map_err(|_| DAMAGED)?)
            }
            Kind::Ledger => self.make_output_relative(&mut bytes, root),
        }
        Ok(fs::write(&self.copy, bytes)?)
    }

    fn open_database(&self) -> Result<Database, Failure> {
        let log = beside(self.source, "-wal");
        if log.is_file() && !self.is_gzip {
            io::copy(&mut File::open(log)?, &mut File::create(beside(&self.copy, "-wal"))?)?;
        }
        Ok(Database::open(&self.copy)?)
    }

    /// A header that gives the profiler's directory in full would lead out of the bundle.
    fn make_output_relative(&self, ledger: &mut Vec<u8>, root: &Path) {
        let end = ledger.iter().position(|&byte| byte == b'\n').unwrap_or(ledger.len());
        let Ok(header) = serde_json::from_slice::<serde_json::Value>(&ledger[..end]) else {
            return;
        };
        let old = &header["attached"]["output"];
        let output = old.as_str().map(Path::new).filter(|output| output.is_absolute());
        let Some(output) = output.and_then(|output| output.canonicalize().ok()) else { return };
        let new = way(root.join(self.place).parent().unwrap_or(root), &output);
        let new = serde_json::Value::from(new.to_string_lossy()).to_string();
        let line = String::from_utf8_lossy(&ledger[..end]).replace(&old.to_string(), &new);
        ledger.splice(..end, line.bytes());
    }

    fn mask(&self, masks: &Masks) -> Result<(), Failure> {
        if matches!(self.kind, Kind::Rocpd | Kind::Nsys) {
            let fresh = tempfile::NamedTempFile::new_in(self.copy.parent().unwrap_or(&self.copy))?;
            Database::open(&self.copy)?.mask_into(masks, self.kind, fresh.path())?;
            self.discard()?;
            fresh.persist(&self.copy).map_err(|failure| failure.error)?;
            // That the writer died in a transaction is a finding. The journal's pages are not needed.
            let mut header = [0; JOURNAL_HEADER];
            let journal = File::open(beside(self.source, "-journal"));
            if journal.and_then(|mut own| own.read_exact(&mut header)).is_ok()
                && header != [0; JOURNAL_HEADER]
            {
                fs::write(beside(&self.copy, "-journal"), PLACEHOLDER)?;
            }
        } else {
            let mut bytes = fs::read(&self.copy)?;
            if masks.arguments.is_some() && hiding::is_sealed(&self.copy, &bytes) {
                return Err(Failure::Omitted(Omission::Arguments));
            }
            if masks.apply(&mut bytes, self.kind) {
                fs::write(&self.copy, bytes)?;
            }
        }
        if self.is_gzip {
            let bytes = fs::read(&self.copy)?;
            let mut packed = GzEncoder::new(File::create(&self.copy)?, Compression::fast());
            packed.write_all(&bytes)?;
            packed.finish()?;
        }
        Ok(copy_attributes(self.source, &self.copy)?)
    }

    /// Removes the copy, and what SQLite has left beside it.
    fn discard(&self) -> io::Result<()> {
        let files = ["", "-wal", "-shm", "-journal"].map(|suffix| beside(&self.copy, suffix));
        files.iter().filter(|file| file.exists()).try_for_each(fs::remove_file)
    }
}

/// An argument in a file's name is masked as it is in the files that refer to it.
fn renamed(arguments: Option<&Arguments>, place: &Path) -> PathBuf {
    match arguments {
        Some(arguments) => arguments.mask(&place.to_string_lossy(), Text::Data).into(),
        None => place.to_owned(),
    }
}

/// A file's bytes, and whether they had to be decompressed.
pub(super) fn unpacked(path: &Path) -> io::Result<(Box<dyn Read + Send>, bool)> {
    let (mut file, mut magic) = (File::open(path)?, [0; 2]);
    let is_gzip = file.read_exact(&mut magic).is_ok() && magic == [0x1f, 0x8b];
    file.rewind()?;
    Ok((if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }, is_gzip))
}

/// By its time the checker tells a trace from an earlier run's.
fn copy_attributes(source: &Path, copy: &Path) -> io::Result<()> {
    let (source, copy) = (source.metadata()?, File::options().write(true).open(copy)?);
    copy.set_permissions(Permissions::from_mode(0o644 | source.permissions().mode() & 0o111))?;
    copy.set_modified(source.modified()?)
}

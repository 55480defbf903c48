//! Finding ledgers and traces, by their content.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracewitness_ledger::FILE_NAME;
use tracewitness_report::{NotChecked, Reason};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, HashSet};
use walkdir::{DirEntry, WalkDir};

use crate::error::Error;
use crate::paths::real_dir;
use crate::read::sniff::{self, Content};
use crate::read::{COUNTERS, STATISTICS, Source, csv_prefix, nsys_identity};

#[derive(Default)]
pub(super) struct Search {
    ignore: Vec<Format>,
    visited: HashSet<PathBuf>,
    pub(super) ledgers: Vec<PathBuf>,
    pub(super) sources: Vec<Source>,
    pub(super) ignored: Vec<Source>,
    pub(super) agent_lists: Vec<PathBuf>,
    /// Profilers' files that are known and not read, and what each is.
    unread: Vec<(PathBuf, &'static str)>,
    /// The source of each set of CSV files.
    csv_sets: HashMap<PathBuf, usize>,
}

/// Hidden directories and build caches hold no run.
fn is_worth_entering(entry: &DirEntry) -> bool {
    let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    entry.depth() == 0
        || !entry.file_type().is_dir()
        || !hidden && !entry.path().join("CACHEDIR.TAG").exists()
}

impl Search {
    pub(super) fn new(ignore: Vec<Format>) -> Self {
        Self { ignore, ..Self::default() }
    }

    /// Searches a path that the user gave: all of it must be readable, and a file must be of use.
    pub(super) fn given(&mut self, path: &Path) -> Result<(), Error> {
        if path.metadata().map_err(Error::io(path))?.is_file() {
            let found = identify(path)?.ok_or_else(|| {
                Error::file(path, "this is neither a ledger nor a known kind of trace")
            })?;
            self.add(path.to_owned(), found);
            return Ok(());
        }
        let mut files = Vec::new();
        for entry in WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_worth_entering)
        {
            match entry {
                Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
                Err(error) => {
                    let place = error.path().unwrap_or(path).to_owned();
                    // A loop of links or a dangling one hides nothing.
                    let cause = error.into_io_error().filter(|e| {
                        e.kind() != std::io::ErrorKind::NotFound
                            && e.raw_os_error() != Some(libc::ELOOP)
                    });
                    cause.map_or(Ok(()), |cause| Err(Error::io(&place)(cause)))?;
                }
            }
        }
        let found: Vec<_> =
            files.par_iter().map(|file| identify(file)).collect::<Result<_, _>>()?;
        files
            .into_iter()
            .zip(found)
            .for_each(|(file, found)| found.into_iter().for_each(|f| self.add(file.clone(), f)));
        Ok(())
    }

    /// Searches a directory that may hold anything for traces, leaving out other ranks' own.
    pub(super) fn elsewhere(&mut self, dir: &Path, depth: usize) {
        let is_other_rank =
            |entry: &DirEntry| entry.depth() > 0 && entry.path().join(FILE_NAME).exists();
        let walk = WalkDir::new(dir).max_depth(depth).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| is_worth_entering(entry) && !is_other_rank(entry));
        let files: Vec<PathBuf> =
            entries.flatten().map(DirEntry::into_path).filter(|path| path.is_file()).collect();
        let found: Vec<_> = files.par_iter().map(|file| identify(file).ok().flatten()).collect();
        for (file, found) in files.into_iter().zip(found) {
            if let Some(found) = found.filter(|found| !matches!(found, Found::Ledger)) {
                self.add(file.strip_prefix(".").unwrap_or(&file).to_owned(), found);
            }
        }
    }

    fn add(&mut self, file: PathBuf, found: Found) {
        let dir = real_dir(&file);
        if !self.visited.insert(dir.join(file.file_name().unwrap_or_default())) {
            return;
        }
        match found {
            Found::Ledger => self.ledgers.push(file),
            Found::Unread(what) => self.unread.push((file, what)),
            Found::Agents => self.agent_lists.push(file),
            Found::Trace { format, by_name_only } => self.add_trace(file, format, by_name_only),
        }
    }

    fn add_trace(&mut self, file: PathBuf, format: Format, by_name_only: bool) {
        let set = (format == Format::Csv).then(|| csv_set(&file));
        let doubtful = Vec::from_iter(by_name_only.then(|| file.clone()));
        let source = Source { format, files: vec![file], doubtful, companions: Vec::new() };
        if self.ignore.contains(&format) {
            return self.ignored.push(source);
        }
        let next = self.sources.len();
        match set.map(|set| *self.csv_sets.entry(set).or_insert(next)) {
            Some(index) if index < next => {
                self.sources[index].files.extend(source.files);
                self.sources[index].doubtful.extend(source.doubtful);
            }
            _ => self.sources.push(source),
        }
    }

    /// Gives each set of CSV files the tables that describe it. Counters can be checked by
    /// themselves, but are then no output that a ledger could be held against.
    pub(super) fn attach_companions(&mut self, has_ledgers: bool) {
        for (file, what) in std::mem::take(&mut self.unread) {
            let is_named = |ending| sniff::plain_name(&file).ends_with(ending);
            let is_counters = what == COUNTERS && is_named("counter_collection.csv");
            let is_statistics = what == STATISTICS && is_named("_stats.csv");
            match self.csv_sets.get(&csv_set(&file)).map(|&index| &mut self.sources[index]) {
                Some(source) if is_counters || is_statistics && source.has_events_of(&file) => {
                    source.companions.push(file);
                }
                None if what == COUNTERS && !has_ledgers => {
                    self.add_trace(file, Format::Csv, false)
                }
                _ => self.unread.push((file, what)),
            }
        }
        for file in &self.agent_lists {
            if let Some(&source) = self.csv_sets.get(&csv_set(file)) {
                self.sources[source].companions.push(file.clone());
            }
        }
    }

    /// With `--capture-range-end=repeat`, Nsight Systems numbers the sessions of one process from 1,
    /// as in `out.2.sqlite`. Together they are one output. Gives the new number of `given` sources.
    pub(super) fn unite_sessions(&mut self, given: usize) -> usize {
        let numbered = |source: &Source| {
            let name = sniff::plain_name(source.path());
            let (stem, number) = name.strip_suffix(".sqlite")?.rsplit_once('.')?;
            let is_export = source.format == Format::Nsys && !source.by_name_only();
            Some((real_dir(source.path()).join(stem), number.parse::<u64>().ok()?))
                .filter(|_| is_export)
        };
        let numbers: Vec<Option<(PathBuf, u64)>> = self.sources.iter().map(numbered).collect();
        // Ranks are numbered from 0.
        let of_ranks: HashSet<&PathBuf> =
            numbers.iter().flatten().filter(|(_, number)| *number == 0).map(|own| &own.0).collect();
        let (mut firsts, mut kept_given) = (HashMap::default(), 0);
        let sources = std::mem::take(&mut self.sources).into_iter().zip(&numbers);
        for (place, (source, number)) in sources.enumerate() {
            let stem = number.as_ref().map(|own| &own.0).filter(|stem| !of_ranks.contains(stem));
            let next = self.sources.len();
            let key = stem.and_then(|stem| Some((stem, nsys_identity(source.path())?)));
            match key.map(|key| *firsts.entry(key).or_insert(next)) {
                Some(first) if first < next => self.sources[first].files.extend(source.files),
                _ => {
                    kept_given += usize::from(place < given);
                    self.sources.push(source);
                }
            }
        }
        kept_given
    }

    pub(super) fn not_checked(&self) -> impl Iterator<Item = NotChecked> {
        let ignored = self
            .ignored
            .iter()
            .map(|source| (source.path(), Reason::Ignored { format: source.format }));
        let unread = self
            .unread
            .iter()
            .map(|(file, what)| (&**file, Reason::UnreadFormat { what: (*what).into() }));
        ignored.chain(unread).map(|(file, reason)| NotChecked::new(reason).at(None, file))
    }

    /// For work that needs no ledger: leaves out the raw files whose conversion is there too.
    pub(super) fn drop_converted(&mut self) {
        let formats: HashSet<Format> = self.sources.iter().map(|source| source.format).collect();
        self.sources.retain(|source| {
            !source.format.conversion().is_some_and(|(to, _)| formats.contains(&to))
        });
    }
}

/// What the CSV files of one process have in common. A file beside its own compressed copy is a
/// second output, not more rows.
fn csv_set(file: &Path) -> PathBuf {
    let prefix = format!("{}*", csv_prefix(&sniff::plain_name(file)));
    real_dir(file).join(prefix).join(file.extension().unwrap_or_default())
}

#[derive(Clone, Copy)]
enum Found {
    Ledger,
    Agents,
    Unread(&'static str),
    Trace { format: Format, by_name_only: bool },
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
/// damaged or mixed-up file, and its reader will say so.
fn identify(file: &Path) -> Result<Option<Found>, Error> {
    Ok(match (sniff::content(file)?, sniff::format_by_name(file)) {
        (Content::Trace(format), named)
            if named.is_none_or(|named| family(named) == family(format)) =>
        {
            Some(Found::Trace { format, by_name_only: false })
        }
        (Content::Report, _) => None,
        (Content::Unread(what), _) => Some(Found::Unread(what)),
        (_, Some(_)) if is_our_output(file) => None,
        (_, Some(format)) => Some(Found::Trace { format, by_name_only: true }),
        (Content::Agents, None) => Some(Found::Agents),
        (content, None) => (content == Content::Ledger || sniff::named_like_a_ledger(file))
            .then_some(Found::Ledger),
    })
}

//! Finding the ledgers and traces of a run. It reads headers and first bytes, and no events.

mod ledgers;
mod runs;
mod search;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{FILE_NAME, Layer};
use tracewitness_report::Evidence;
use tracewitness_trace::collections::{HashSet, IdVec};
use tracewitness_trace::{Format, id};

pub(crate) use self::ledgers::{Ledger, LedgerId, LedgerIndex, Role};
use self::search::Search;
use crate::error::Error;
use crate::paths::{for_display, modified, real_dir};
use crate::read::{Source, sniff};

/// How far below the directory that a header names a profiler's files may lie. Some add a dated one.
const OUTPUT_DEPTH: usize = 2;
/// How far below the run's directory an archive of all ranks may have its anchor file.
const PARENT_DEPTH: usize = 3;

/// What the user asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) paths: Vec<PathBuf>,
    /// The layers that the profiler was meant to trace.
    pub(crate) expect: Option<Vec<Layer>>,
    pub(crate) ignore: Vec<Format>,
    pub(crate) no_ledger: bool,
    /// Findings get their pictures.
    pub(crate) timelines: bool,
}

id! {
    /// One of the [`Located`] sources.
    #[derive(Serialize, Deserialize)]
    pub(crate) struct SourceId
}

/// A source, and where it lies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Located {
    pub(crate) source: Source,
    pub(crate) dir: PathBuf,
    /// Its file name without any `.gz`.
    pub(crate) name: String,
    pub(crate) modified: Option<SystemTime>,
    /// The ledger in whose own directory it lies.
    pub(crate) home: Option<LedgerId>,
    /// It lies in a path that the user gave.
    pub(crate) given: bool,
}

impl Located {
    pub(crate) fn path(&self) -> &Path {
        self.source.path()
    }

    pub(crate) fn format(&self) -> Format {
        self.source.format
    }

    /// The number that its name starts with, as in `4242_results.db`.
    pub(crate) fn leading_number(&self) -> Option<u64> {
        self.name.split_once('_')?.0.parse().ok()
    }

    /// The number that its name ends with, as in `wall_clock-1.json`: a rank, or a pid.
    pub(crate) fn trailing_number(&self) -> Option<u64> {
        self.name.rsplit_once('.')?.0.rsplit_once('-')?.1.parse().ok()
    }
}

/// All that was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inventory {
    pub(crate) request: Request,
    /// The user named trace files, and wants those judged and no others.
    pub(crate) named_traces: bool,
    /// Whether the traces are held against ledgers, or only checked by themselves.
    pub(crate) has_ledgers: bool,
    pub(crate) ledgers: IdVec<LedgerId, Ledger>,
    /// The directories of ledgers whose header is unusable.
    pub(crate) broken: Vec<PathBuf>,
    pub(crate) sources: IdVec<SourceId, Located>,
    /// Lists of processors, which hold no events.
    pub(crate) agent_lists: Vec<PathBuf>,
    /// What is known already: ledgers that are unusable or absent, and files that are left out.
    pub(crate) evidence: Evidence,
}

impl Inventory {
    pub(crate) fn judged(&self) -> impl Iterator<Item = (LedgerId, &Ledger)> + Clone {
        self.ledgers.iter_enumerated().filter(|(_, ledger)| ledger.role == Role::Judged)
    }

    pub(crate) fn is_judged(&self, ledger: LedgerId) -> bool {
        self.ledgers[ledger].role == Role::Judged
    }

    pub(crate) fn rank(&self, ledger: LedgerId) -> u32 {
        self.ledgers[ledger].header.rank
    }
}

pub(crate) fn discover(request: Request) -> Result<Inventory, Error> {
    let mut search = Search::new(request.ignore.clone());
    request.paths.iter().try_for_each(|path| search.given(path))?;
    let paths: HashSet<&PathBuf> = request.paths.iter().collect();
    let named_traces =
        search.sources.iter().flat_map(|source| &source.files).any(|file| paths.contains(file));
    let files = if request.no_ledger {
        Vec::new()
    } else {
        ledger_files(&mut search, &request.paths, named_traces)?
    };
    let mut evidence = Evidence::default();
    let (mut ledgers, broken) = ledgers::read_headers(&files, &mut evidence)?;
    let dirs = request.paths.iter().filter(|path| path.is_dir());
    let dirs: HashSet<PathBuf> = dirs.filter_map(|path| path.canonicalize().ok()).collect();
    ledgers.extend(ledgers::siblings(&ledgers, &dirs));
    runs::sort_out(&mut ledgers, &broken, &dirs, &mut evidence);
    let ledgers: IdVec<LedgerId, Ledger> = ledgers.into();
    let (has_ledgers, given) = (!files.is_empty(), search.sources.len());
    if has_ledgers && !named_traces {
        search_elsewhere(&mut search, &ledgers.raw, &request.paths);
    }
    search.attach_companions(has_ledgers);
    let given = search.unite_sessions(given);
    if !has_ledgers {
        search.drop_converted();
    }
    evidence.not_checked.extend(search.not_checked());
    let index = LedgerIndex::new(&ledgers);
    let locate = |(place, source): (usize, Source)| {
        let (dir, name, modified) =
            (real_dir(source.path()), sniff::plain_name(source.path()), modified(source.path()));
        Located { source, home: index.owner_of(&dir), dir, name, modified, given: place < given }
    };
    let sources = search.sources.into_iter().enumerate().map(locate).collect();
    Ok(Inventory {
        request,
        named_traces,
        has_ledgers,
        ledgers,
        broken,
        sources,
        agent_lists: search.agent_lists,
        evidence,
    })
}

/// A named ledger stands for its directory, and a named trace has its ledger beside it.
fn ledger_files(
    search: &mut Search,
    paths: &[PathBuf],
    named_traces: bool,
) -> Result<Vec<PathBuf>, Error> {
    let mut files = search.ledgers.clone();
    let mut known: HashSet<PathBuf> = files.iter().cloned().collect();
    for path in paths.iter().filter(|path| path.is_file()) {
        let beside = path.with_file_name(FILE_NAME);
        if !known.contains(path) && beside.is_file() && known.insert(beside.clone()) {
            files.push(beside);
        } else if !named_traces {
            search.given(&for_display(&real_dir(path)))?;
        }
    }
    Ok(files)
}

/// Follows the headers, and looks in the parent of a rank's directory that has no trace.
fn search_elsewhere(search: &mut Search, ledgers: &[Ledger], paths: &[PathBuf]) {
    let given: HashSet<PathBuf> =
        paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut searched = HashSet::default();
    let mut is_new = |dir: &Path| {
        !dir.ancestors().any(|dir| given.contains(dir)) && searched.insert(dir.to_owned())
    };
    let judged = || ledgers.iter().filter(|ledger| ledger.role == Role::Judged);
    for dir in judged().filter_map(|ledger| ledger.output_dir.as_ref()).filter(|dir| is_new(dir)) {
        search.elsewhere(&for_display(dir), OUTPUT_DEPTH);
    }
    let readable =
        search.sources.iter().chain(&search.ignored).filter(|s| s.format.conversion().is_none());
    let dirs: Vec<PathBuf> = readable.map(|source| real_dir(source.path())).collect();
    let occupied: HashSet<&Path> = dirs.iter().flat_map(|dir| dir.ancestors()).collect();
    let has_trace = |dir: &PathBuf| occupied.contains(dir.as_path());
    let bare =
        judged().filter(|l| !has_trace(&l.dir) && !l.output_dir.as_ref().is_some_and(has_trace));
    for parent in bare.filter_map(|ledger| ledger.dir.parent()).filter(|dir| is_new(dir)) {
        search.elsewhere(&for_display(parent), PARENT_DEPTH);
    }
}

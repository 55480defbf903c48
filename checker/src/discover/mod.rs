//! Finding the ledgers and traces of a run. It reads headers and first bytes, and no events.
//!
//! ```text
//! paths -> Listing -> Sightings -> Inventory
//! ```
//!
//! The last step needs no file if it is told what lies [`Beyond`] the given paths. So the sightings
//! of all shards give the inventory of the whole run.

mod beyond;
mod index;
mod ledgers;
mod listing;
mod runs;
mod search;
mod sighting;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{FILE_NAME, Layer};
use tracewitness_report::{Evidence, Reason};
use tracewitness_trace::collections::{HashSet, IdVec};
use tracewitness_trace::{Format, id};

pub(crate) use self::beyond::Beyond;
pub(crate) use self::index::{LEAST_PID, LedgerIndex, short_host};
pub(crate) use self::ledgers::{Ledger, LedgerId, Role};
pub(crate) use self::listing::{Listed, Listing, checksum, ledger_in};
use self::search::Search;
pub(crate) use self::sighting::{Found, Sighting, Stamp, session_stem};
use crate::error::Error;
use crate::paths::{self, for_display, real_dir, stored};
use crate::read::Source;

/// What the user asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    #[serde(with = "stored")]
    pub(crate) paths: Vec<PathBuf>,
    /// The layers that the profiler was meant to trace.
    pub(crate) expect: Option<Vec<Layer>>,
    pub(crate) ignore: Vec<Format>,
    pub(crate) no_ledger: bool,
    /// Findings get their pictures.
    pub(crate) timelines: bool,
}

/// Where a request's paths lead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    /// The working directory.
    #[serde(with = "stored")]
    here: PathBuf,
    /// The real paths of the given directories.
    #[serde(with = "stored")]
    dirs: Vec<PathBuf>,
}

impl Site {
    pub(crate) fn of(request: &Request) -> Self {
        let dirs = request.paths.iter().filter(|path| path.is_dir());
        Self {
            here: std::env::current_dir().unwrap_or_default(),
            dirs: dirs.filter_map(|path| path.canonicalize().ok()).collect(),
        }
    }
}

id! {
    /// One of the [`Located`] sources.
    pub(crate) struct SourceId
}

/// A source, and where it lies.
#[derive(Debug)]
pub(crate) struct Located {
    pub(crate) source: Source,
    pub(crate) dir: PathBuf,
    /// Its file name without any `.gz`.
    pub(crate) name: String,
    pub(crate) modified: Option<SystemTime>,
    /// The ledger in whose own directory it lies.
    pub(crate) home: Option<LedgerId>,
    /// The ledger that it probably belongs to, by its name or else by its home.
    pub(crate) likely: Option<LedgerId>,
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
        paths::leading_number(&self.name)
    }

    /// The number that its name ends with, as in `wall_clock-1.json`: a rank, or a pid.
    pub(crate) fn trailing_number(&self) -> Option<u64> {
        self.name.rsplit_once('.')?.0.rsplit_once('-')?.1.parse().ok()
    }
}

/// All that was found.
#[derive(Debug)]
pub(crate) struct Inventory {
    pub(crate) request: Request,
    /// The user named trace files, and wants those judged and no others.
    pub(crate) named_traces: bool,
    /// Whether the traces are held against ledgers, or only checked by themselves.
    pub(crate) has_ledgers: bool,
    pub(crate) ledgers: IdVec<LedgerId, Ledger>,
    /// The directories of ledgers whose header is unusable.
    broken: HashSet<PathBuf>,
    pub(crate) sources: IdVec<SourceId, Located>,
    /// Lists of processors, which hold no events.
    pub(crate) agent_lists: Vec<PathBuf>,
    /// What is known already: ledgers that are unusable or absent, and files that are left out.
    pub(crate) evidence: Evidence,
    pub(crate) beyond: Beyond,
}

/// Which files the sightings are.
pub(crate) enum Extent<'a> {
    /// All in the given paths.
    All,
    /// The same, and what lies beyond them is known.
    Stored(Beyond),
    /// One shard's. They cannot tell which ledgers are absent or left over, nor that a directory
    /// has no other ledger unless it is among the ranks' own.
    Partial { is_own_dir: &'a dyn Fn(&Path) -> bool },
}

impl Inventory {
    /// The sightings are in the order of a listing.
    pub(crate) fn new(
        request: Request,
        site: &Site,
        mut sightings: Vec<Sighting>,
        extent: Extent<'_>,
    ) -> Self {
        let (stored, is_own_dir) = match extent {
            Extent::All => (None, None),
            Extent::Stored(beyond) => (Some(beyond), None),
            Extent::Partial { is_own_dir } => (None, Some(is_own_dir)),
        };
        let (named_traces, mut visited) = (names_traces(&request, &sightings), HashSet::default());
        sightings.retain(|file| {
            !matches!(file.found, Found::Nothing) && visited.insert(real_path(file))
        });
        let (files, others): (Vec<_>, Vec<_>) =
            sightings.into_iter().partition(|file| file.found.is_ledger());
        let has_ledgers = !files.is_empty() || is_own_dir.is_some() && !request.no_ledger;
        let (mut search, mut evidence) = (Search::new(request.ignore.clone()), Evidence::default());
        others.into_iter().for_each(|file| search.add(file, true));

        let given: HashSet<PathBuf> = site.dirs.iter().cloned().collect();
        let (mut ledgers, broken) = ledgers::usable(files, &mut evidence);
        let looks_beyond = stored.is_none();
        let mut beyond = stored.unwrap_or_else(|| Beyond {
            siblings: beyond::siblings(&ledgers, &given),
            traces: Vec::new(),
        });
        let siblings = beyond.siblings.iter().cloned();
        ledgers.extend(siblings.filter_map(|file| Ledger::new(file, Role::Sibling)));
        if is_own_dir.is_none() {
            runs::sort_out(&mut ledgers, &broken, (&given, &site.here), &mut evidence);
        }
        if looks_beyond && has_ledgers && !named_traces {
            beyond.traces = beyond::traces(&search, &ledgers, &given);
        }
        beyond.traces.retain(|lead| visited.insert(real_path(&lead.file)));
        beyond.traces.iter().for_each(|lead| search.add(lead.file.clone(), false));
        search.attach_companions(has_ledgers);
        if !has_ledgers {
            search.drop_converted();
        }
        evidence.not_checked.extend(search.not_checked());

        let ledgers: IdVec<LedgerId, Ledger> = ledgers.into();
        let index = LedgerIndex::new(&ledgers);
        for located in &mut search.sources {
            let is_home = |id: &LedgerId| is_own_dir.is_none_or(|is_own| is_own(&ledgers[*id].dir));
            located.home = index.owner_of(&located.dir).filter(is_home);
            located.likely = index.likely(located);
        }
        Self {
            request,
            named_traces,
            has_ledgers,
            broken: broken.into_iter().collect(),
            sources: search.sources.into(),
            agent_lists: search.agent_lists.into_iter().map(|file| file.path).collect(),
            ledgers,
            evidence,
            beyond,
        }
    }

    pub(crate) fn judged(&self) -> impl Iterator<Item = (LedgerId, &Ledger)> + Clone {
        self.ledgers.iter_enumerated().filter(|(_, ledger)| ledger.role == Role::Judged)
    }

    /// Its header speaks for a source that no other does.
    pub(crate) fn first_judged(&self) -> Option<LedgerId> {
        self.judged().next().map(|(id, _)| id)
    }

    pub(crate) fn is_judged(&self, ledger: LedgerId) -> bool {
        self.ledgers[ledger].role == Role::Judged
    }

    pub(crate) fn rank(&self, ledger: LedgerId) -> u32 {
        self.ledgers[ledger].header.rank
    }

    /// `Err` says that a source need not be read, and whether that is worth a note.
    pub(crate) fn is_worth_reading(&self, located: &Located) -> Result<(), Option<Reason>> {
        let is_orphan = || located.dir.ancestors().any(|dir| self.broken.contains(dir));
        match located.likely.map(|id| self.ledgers[id].role) {
            _ if !self.has_ledgers => Ok(()),
            _ if located.format().conversion().is_some() => Err(None),
            _ if located.home.is_none() && is_orphan() => Err(Some(Reason::LedgerUnreadable)),
            Some(Role::Leftover) => Err(Some(Reason::EarlierRun)),
            Some(Role::Sibling) if !located.given => Err(None),
            _ => Ok(()),
        }
    }
}

pub(crate) fn discover(request: Request) -> Result<Inventory, Error> {
    let (site, (_, sightings)) = (Site::of(&request), survey(&request)?);
    Ok(Inventory::new(request, &site, sightings, Extent::All))
}

/// All files of a request, and a sighting for each.
pub(crate) fn survey(request: &Request) -> Result<(Listing, Vec<Sighting>), Error> {
    let mut listing = Listing::of(&request.paths, &|_| true)?;
    let mut sightings = Sighting::of_all(&Vec::from_iter(&listing.files), !request.no_ledger)?;
    if request.no_ledger {
        return Ok((listing, sightings));
    }
    // A named trace has its ledger beside it, and a named ledger stands for its directory.
    let (named_traces, mut searched) = (names_traces(request, &sightings), HashSet::default());
    let named = listing.files.iter().zip(&sightings).filter(|(file, _)| file.is_named);
    let named: Vec<_> =
        named.map(|(file, seen)| (file.path.clone(), seen.found.is_ledger())).collect();
    for (argument, (path, is_ledger)) in (request.paths.len()..).zip(named) {
        let (beside, dir) = (path.with_file_name(FILE_NAME), real_dir(&path));
        if !is_ledger && beside.is_file() && searched.insert(beside.clone()) {
            listing.add(&beside, argument, &|_| true)?;
            sightings.push(Sighting::new(
                &beside,
                &dir,
                argument,
                sighting::ledger(&beside, &dir)?,
            ));
        } else if !named_traces && searched.insert(dir.clone()) {
            listing.add(&for_display(&dir), argument, &|_| true)?;
            let added = Vec::from_iter(&listing.files[sightings.len()..]);
            sightings.extend(Sighting::of_all(&added, false)?);
        }
    }
    Ok((listing, sightings))
}

fn real_path(file: &Sighting) -> PathBuf {
    file.dir.join(file.path.file_name().unwrap_or_default())
}

fn names_traces(request: &Request, sightings: &[Sighting]) -> bool {
    sightings.iter().any(|file| {
        matches!(file.found, Found::Trace { format, .. } if !request.ignore.contains(&format))
            && request.paths.get(file.argument) == Some(&file.path)
    })
}

//! Dividing a verification among processes that never talk to each other.
//!
//! A shard takes its files by their names, and first examines them knowing only its own ledgers.
//! If the others could change any result, as when a file is in the wrong rank's directory, it reads
//! all headers and examines its files again. Its part holds what it sighted and what it found.
//! Merging builds the run's inventory from all parts, and concludes as one verification does.

mod division;
mod merge;
mod part;
mod recorder;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tracewitness_session::{Environment, Placement};
use tracewitness_trace::collections::{HashMap, HashSet};

use self::division::{Division, Taker};
pub(crate) use self::merge::{Merged, merge};
use self::part::{Content, Sighted};
pub(crate) use self::part::{Options, PartFile};
use self::recorder::Recorder;
use crate::discover::{Extent, Found, Inventory, Listing, Sighting, Site, survey};
use crate::error::Error;
use crate::examine::{Share, Take, examine_share};
use crate::profilers::Profilers;

/// One of `count` shards. Its `index` is from 0, and is written from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub(crate) index: u32,
    pub(crate) count: u32,
}

impl Shard {
    /// The shard that has a rank, or a file with this number.
    fn taking(self, number: u64) -> u32 {
        (number % u64::from(self.count)) as u32
    }

    /// By the variables of the launcher that started this process.
    pub(crate) fn of_launcher(env: &Environment) -> Result<Self, String> {
        let placement = Placement::of(env).map_err(|error| error.to_string())?;
        match placement.source {
            Some(_) => Ok(Self { index: placement.rank, count: placement.size }),
            None if env.get("PMIX_RANK").is_some() => {
                Err("PMIx gives a rank, but not of how many: set TRACEWITNESS_SIZE".into())
            }
            None => {
                Err("no launcher has given a rank: start it with mpirun or srun, or give I/N"
                    .into())
            }
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(number, count)| (number.parse::<u32>(), count.parse())) {
            Some((Ok(number @ 1..), Ok(count))) if number <= count => {
                Ok(Self { index: number - 1, count })
            }
            _ => Err("give auto, or I/N with I from 1 to N".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

/// What a shard did.
pub(crate) struct Done {
    pub(crate) ledgers: usize,
    pub(crate) traces: usize,
    /// It had to read the first bytes of the other shards' files.
    pub(crate) looked_at_all: bool,
}

/// Examines a shard's files and writes its part. The part of a shard that fails says why.
pub(crate) fn run(
    shard: Shard,
    options: &Options,
    profilers: &Profilers,
    file: PartFile,
) -> Result<Done, Error> {
    let work = Work { shard, options, site: Site::of(&options.request), profilers };
    // An error may be an earlier run's file, which only the whole run shows.
    let content = work.alone().ok().flatten().map_or_else(|| work.among_all(), Ok);
    file.write(shard, options, &work.site, content.as_ref())?;
    Ok(content?.done)
}

struct Work<'a> {
    shard: Shard,
    options: &'a Options,
    site: Site,
    profilers: &'a Profilers,
}

impl Work<'_> {
    /// Opens only the shard's own files. `None` if that cannot give the whole run's results.
    fn alone(&self) -> Result<Option<Content>, Error> {
        let (shard, request) = (self.shard, &self.options.request);
        let listing = Listing::of(&request.paths, &|dir| shard.taking(dir) == shard.index)?;
        let with_ledgers = !request.no_ledger;
        if with_ledgers && listing.files.iter().any(|file| file.is_named) {
            return Ok(None);
        }
        let mut division = Division::new(shard, &listing, with_ledgers);
        let sight = |division: &Division<'_>, by_pid: bool| {
            let own = division.files().filter(|&(place, _, taker)| {
                taker != Taker::Other && division.is_named_by_pid(place) == by_pid
            });
            Sighting::of_all(&own.map(|(_, file, _)| file).collect::<Vec<_>>(), with_ledgers)
        };
        let mut files = sight(&division, false)?;
        if !division.claim_for_own(&files) {
            return Ok(None);
        }
        files.extend(sight(&division, true)?);
        files.sort_by(Sighting::order);
        let own_dirs: HashSet<&Path> =
            listing.files.iter().filter(|file| file.rank_dir.is_some()).map(|f| &*f.dir).collect();
        let extent = Extent::Partial { is_own_dir: &|dir| own_dirs.contains(dir) };
        let inventory = Inventory::new(request.clone(), &self.site, files.clone(), extent);
        let runs: HashSet<_> = inventory.ledgers.iter().map(|ledger| ledger.identity()).collect();
        let mut ranks = HashSet::default();
        let is_one_run = runs.len() <= 1
            && inventory.ledgers.iter().all(|l| l.is_child || ranks.insert(l.header.rank));
        if !is_one_run || !inventory.beyond.is_empty() || !division.is_plain(&inventory) {
            return Ok(None);
        }
        self.examine(&division, files, inventory, true)
    }

    /// Reads the first bytes of all files, and so knows all ledgers.
    fn among_all(&self) -> Result<Content, Error> {
        let request = &self.options.request;
        let (listing, files) = survey(request)?;
        let mut division =
            Division::new(self.shard, &listing, files.iter().any(|f| f.found.is_ledger()));
        division.claim_for_all(&files);
        let own = division.files().zip(&files).filter(|((.., taker), _)| *taker != Taker::Other);
        let own = own.map(|(_, file)| file.clone()).collect();
        let inventory = Inventory::new(request.clone(), &self.site, files, Extent::All);
        self.options.admit(&inventory, self.profilers)?;
        Ok(self.examine(&division, own, inventory, false)?.expect("no ledger is lacking"))
    }

    fn examine(
        &self,
        division: &Division<'_>,
        mut files: Vec<Sighting>,
        inventory: Inventory,
        is_partial: bool,
    ) -> Result<Option<Content>, Error> {
        let share = share(division, &inventory, is_partial);
        let recorder = Recorder::new(&inventory, &share);
        let keep = |id, examined| recorder.source(id, examined);
        let Some(summaries) = examine_share(&inventory, self.profilers, &share, &keep)? else {
            return Ok(None);
        };
        let traces = share.sources.iter().filter(|&&take| take != Take::Nothing).count();
        let done = Done { ledgers: summaries.len(), traces, looked_at_all: !is_partial };
        let records = recorder.finish(summaries);
        let due: HashSet<&Path> = division.due().collect();
        files.retain(|file| !matches!(file.found, Found::Nothing) || due.contains(&*file.path));
        let due = division.due().filter(|_| self.shard.index == 0);
        let sighted = Sighted {
            is_partial,
            reads_shared: reads_shared(self.shard, &share.ledgers.raw),
            files,
            beyond: inventory.beyond,
            due: due.map(Path::to_owned).collect(),
            samples: division.samples(),
        };
        Ok(Some(Content { sighted, records, done }))
    }
}

/// A shard that owns no ledger has nothing to compare, but somebody must read a shared file.
fn reads_shared(shard: Shard, owns: &[bool]) -> bool {
    shard.index == 0 || owns.contains(&true)
}

fn share(division: &Division<'_>, inventory: &Inventory, is_partial: bool) -> Share {
    let mut takers: HashMap<&Path, Taker> = HashMap::default();
    for (_, file, taker) in division.files().filter(|&(.., taker)| taker != Taker::Other) {
        takers.insert(&file.path, taker);
    }
    // Every shard sights a ledger whose name has no number, and the first takes it.
    let is_own = |ledger: &Path| match takers.get(ledger) {
        Some(Taker::Every) => division.shard.index == 0,
        taker => taker.is_some(),
    };
    let leads = inventory.beyond.traces.iter().filter(|lead| is_own(&lead.ledger));
    let beyond: HashSet<&Path> = leads.map(|lead| &*lead.file.path).collect();
    let ledgers: Vec<bool> = inventory.ledgers.iter().map(|ledger| is_own(&ledger.path)).collect();
    let has_work = reads_shared(division.shard, &ledgers);
    let take = |file: &Path| match takers.get(file) {
        Some(Taker::Every) if has_work => Take::OwnRanks,
        Some(Taker::This) => Take::Whole,
        _ if beyond.contains(file) => Take::Whole,
        _ => Take::Nothing,
    };
    let sources = inventory.sources.iter().map(|located| take(located.path())).collect();
    Share { sources, ledgers: ledgers.into(), is_partial }
}

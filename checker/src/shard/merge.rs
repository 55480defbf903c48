//! From the parts of all shards to the digest of their run. It reads no other file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tracewitness_ledger::Summary;
use tracewitness_report::words::{counted, some_of};
use tracewitness_trace::collections::{HashMap, IdVec};

use super::part::{self, Head, Options, Piece, Reader, Record, Sighted};
use crate::checks::Pool;
use crate::digest::{Digest, Examined, Owner, ProcessDigest};
use crate::discover::{
    Extent, Found, Inventory, LedgerId, LedgerIndex, Located, Role, Sighting, Site, SourceId, Stamp,
};
use crate::error::Error;
use crate::profilers::Profilers;

/// How many of the absent parts are named.
const NAMED: usize = 5;

pub(crate) struct Merged {
    pub(crate) digest: Digest,
    pub(crate) options: Options,
    pub(crate) profilers: Profilers,
}

struct Part<'a> {
    path: &'a Path,
    head: Head,
    sighted: Sighted,
}

/// Shards always draw their findings' pictures. They are kept if `timelines` are wanted.
pub(crate) fn merge(files: &[PathBuf], timelines: bool) -> Result<Merged, Error> {
    let outlines: Vec<_> = files.par_iter().map(|file| Reader::outline(file)).collect();
    let mut parts = Vec::new();
    for (path, outline) in files.iter().zip(outlines) {
        parts.push(outline.map(|(head, sighted)| Part { path, head, sighted })?);
    }
    parts.sort_by_key(|part| part.head.shard);
    check_heads(&parts)?;
    check_files(&parts)?;
    let first = parts[0].path;
    let (mut options, words, site) =
        parts[0].head.setting.take().ok_or_else(|| part::damaged(first))?;
    (options.words, options.request.timelines) = (words, timelines);
    let profilers = Profilers::restore(options.profilers.clone(), first)?;
    let inventory = inventory(&mut parts, &options, &site);
    options.admit(&inventory, &profilers)?;
    let pool = Pool::default();
    let (summaries, sources) = Joiner::new(&inventory, &pool).join(&parts)?;
    let digest = Digest { inventory, summaries, sources, agents: Vec::new(), pool };
    Ok(Merged { digest, options, profilers })
}

/// The parts, in the order of their shards, must be those of one command, each once.
fn check_heads(parts: &[Part<'_>]) -> Result<(), Error> {
    let first = parts.first().ok_or_else(|| Error::Usage("no part was found".into()))?;
    let (count, name) = (first.head.shard.count, first.path.display());
    for (before, part) in parts.iter().zip(&parts[1..]) {
        let shard = part.head.shard;
        let reason = if part.head.place != first.head.place {
            format!(
                "this part is of another run than {name}: their shards were given other paths, or ran in other directories"
            )
        } else if part.head.options != first.head.options {
            format!("this part was made with other options or profiler data than {name}")
        } else if shard.count != count {
            format!(
                "this part is shard {shard}, and {name} is one of {count}: remove the parts of the earlier split"
            )
        } else if shard == before.head.shard {
            format!("shard {shard} is there twice: in this part, and in {}", before.path.display())
        } else {
            continue;
        };
        return Err(Error::file(part.path, reason));
    }
    // A launcher ends the other shards when one fails.
    if let Some(failure) = parts.iter().find_map(|part| part.head.failure.clone()) {
        return Err(Error::Usage(failure));
    }
    let absent = (0..count)
        .filter(|index| parts.binary_search_by_key(index, |part| part.head.shard.index).is_err());
    let named: Vec<String> = absent.take(NAMED).map(|i| format!("{}/{count}", i + 1)).collect();
    if named.is_empty() {
        return Ok(());
    }
    let absent = u64::from(count).saturating_sub(parts.len() as u64);
    let (verb, named) = (if absent == 1 { "is" } else { "are" }, some_of(&named, absent, ", "));
    Err(Error::Usage(format!(
        "{} of {count} {verb} absent: shard {named}",
        counted(absent, "part")
    )))
}

/// A ledger or trace that several shards saw must be the same file, and none may be left out.
fn check_files(parts: &[Part<'_>]) -> Result<(), Error> {
    let files = || parts.iter().flat_map(|part| part.sighted.files.iter().map(move |f| (f, part)));
    let seen: HashMap<&Path, (&Sighting, &Part<'_>)> =
        files().map(|(file, part)| (&*file.path, (file, part))).collect();
    let check = |path: &Path, stamp: Stamp, part: &Part<'_>| match seen.get(path) {
        Some((file, other)) if file.stamp != stamp && !matches!(file.found, Found::Nothing) => {
            let (other, path) = (other.path.display(), path.display());
            let reason = format!(
                "this part is of another run than {other}: {path} changed between their shards"
            );
            Err(Error::file(part.path, reason))
        }
        _ => Ok(()),
    };
    files().try_for_each(|(file, part)| check(&file.path, file.stamp, part))?;
    for part in parts {
        part.sighted
            .samples
            .iter()
            .try_for_each(|sample| check(&sample.path, sample.stamp, part))?;
    }
    let mut due = parts.iter().flat_map(|part| &part.sighted.due);
    due.find(|file| !seen.contains_key(file.as_path())).map_or(Ok(()), |file| Err(undivided(file)))
}

fn undivided(file: &Path) -> Error {
    let reason = "the shards could not tell whose this is, or the run changed under them: move each rank's files into its own directory, or verify without --shard";
    Error::file(file, reason)
}

fn inventory(parts: &mut [Part<'_>], options: &Options, site: &Site) -> Inventory {
    // A shard that found anything beyond the given paths has looked for all of it.
    let whole = parts.iter_mut().find(|part| !part.sighted.is_partial);
    let beyond = whole.map(|part| std::mem::take(&mut part.sighted.beyond)).unwrap_or_default();
    let mut files: Vec<Sighting> =
        parts.iter_mut().flat_map(|part| std::mem::take(&mut part.sighted.files)).collect();
    files.par_sort_by(Sighting::order);
    Inventory::new(options.request.clone(), site, files, Extent::Stored(beyond))
}

type Results = (BTreeMap<LedgerId, Summary>, IdVec<SourceId, Examined>);

/// A source, as far as its pieces have come.
struct Joined {
    examined: Examined,
    /// What the file as a whole shows is taken from the piece that has its first judged process,
    /// and else from the first part. These are the places of both.
    basis: (usize, usize),
    /// How many shards have compared their own ranks in it; `None` if one has compared all.
    pieces: Option<usize>,
}

/// Gives the records of the parts their places in the run's inventory.
struct Joiner<'a> {
    inventory: &'a Inventory,
    pool: &'a Pool,
    index: LedgerIndex<'a>,
    first_judged: Option<LedgerId>,
    ledger_ids: HashMap<&'a Path, LedgerId>,
    source_ids: HashMap<&'a Path, SourceId>,
    summaries: Mutex<BTreeMap<LedgerId, Summary>>,
    sources: IdVec<SourceId, Mutex<Option<Joined>>>,
}

impl<'a> Joiner<'a> {
    fn new(inventory: &'a Inventory, pool: &'a Pool) -> Self {
        let Inventory { ledgers, sources, .. } = inventory;
        Self {
            inventory,
            pool,
            index: LedgerIndex::new(ledgers),
            first_judged: inventory.first_judged(),
            ledger_ids: ledgers.iter_enumerated().map(|(id, own)| (&*own.path, id)).collect(),
            source_ids: sources.iter_enumerated().map(|(id, own)| (own.path(), id)).collect(),
            summaries: Mutex::default(),
            sources: sources.iter().map(|_| Mutex::default()).collect(),
        }
    }

    fn join(self, parts: &[Part<'_>]) -> Result<Results, Error> {
        let read: Vec<_> = parts.par_iter().map(|part| self.read(part)).collect();
        read.into_iter().collect::<Result<(), _>>()?;
        let inventory = self.inventory;
        let summaries = self.summaries.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, ledger)) = inventory.judged().find(|(id, _)| !summaries.contains_key(id)) {
            return Err(undivided(&ledger.path));
        }
        let readers = parts.iter().filter(|part| part.sighted.reads_shared).count();
        let examined = |(located, joined): (&Located, Mutex<Option<Joined>>)| {
            let joined = joined.into_inner().unwrap_or_else(PoisonError::into_inner);
            let joined = joined.filter(|it| it.pieces.is_none_or(|pieces| pieces == readers));
            match inventory.is_worth_reading(located) {
                Ok(()) => joined.map(|it| it.examined).ok_or_else(|| undivided(located.path())),
                Err(reason) => Ok(Examined::unread(reason)),
            }
        };
        let sources = inventory.sources.iter().zip(self.sources).map(examined);
        Ok((summaries, sources.collect::<Result<_, _>>()?))
    }

    /// A record of a file that the inventory lacks is that of a link to another.
    fn read(&self, part: &Part<'_>) -> Result<(), Error> {
        let mut reader = Reader::records(part.path)?;
        while let Some(record) = reader.next()? {
            match record {
                Record::Ledger { path, summary } => {
                    let id =
                        self.ledger_ids.get(&*path).filter(|&&id| self.inventory.is_judged(id));
                    let mut all = self.summaries.lock().unwrap_or_else(PoisonError::into_inner);
                    all.extend(id.map(|&id| (id, *summary)));
                }
                Record::Piece(piece) => {
                    let Some(&id) = self.source_ids.get(&*piece.path) else { continue };
                    let located = &self.inventory.sources[id];
                    if self.inventory.is_worth_reading(located).is_ok() {
                        self.add(id, *piece, part).ok_or_else(|| undivided(located.path()))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// `None` if the piece does not fit the run, or the other pieces.
    fn add(&self, id: SourceId, mut piece: Piece, part: &Part<'_>) -> Option<()> {
        let inventory = self.inventory;
        for process in &mut piece.examined.processes {
            if let Some(place) = process.ledger() {
                let owner = *self.ledger_ids.get(&**piece.owners.get(usize::from(place))?)?;
                process.owner = process.owner.map(|_| owner);
            }
        }
        if part.sighted.is_partial {
            self.disown_leftovers(&mut piece.examined);
            self.holds_for_all(&inventory.sources[id], &piece).then_some(())?;
        }
        let mut examined = piece.examined;
        examined.compact(inventory, self.pool);
        let is_judged = |p: &ProcessDigest| p.ledger().is_some_and(|id| inventory.is_judged(id));
        let first = examined.processes.iter().position(is_judged).unwrap_or(usize::MAX);
        let mut new = Joined {
            examined,
            basis: (first, part.head.shard.index as usize),
            pieces: (!piece.is_whole).then_some(1),
        };
        let mut known = self.sources[id].lock().unwrap_or_else(PoisonError::into_inner);
        let Some(known) = known.as_mut() else {
            *known = Some(new);
            return Some(());
        };
        let pieces = known.pieces.zip(new.pieces).map(|(a, b)| a + b);
        if new.basis < known.basis {
            std::mem::swap(known, &mut new);
        }
        known.pieces = pieces;
        overlay(&mut known.examined.processes, new.examined.processes)
    }

    /// A shard cannot see that its own ledgers are left from an earlier run.
    fn disown_leftovers(&self, examined: &mut Examined) {
        let is_leftover = |id: LedgerId| self.inventory.ledgers[id].role == Role::Leftover;
        if !examined.processes.iter().filter_map(ProcessDigest::ledger).any(is_leftover) {
            return;
        }
        for process in &mut examined.processes {
            let is_presumed = matches!(process.owner, Owner::Presumed(_));
            let owner = if is_presumed { Owner::Stranger } else { process.owner };
            *process = ProcessDigest { owner, pid: process.pid, ..ProcessDigest::default() };
        }
    }

    /// Whether what a shard took for granted among its own ledgers is true among all.
    fn holds_for_all(&self, located: &Located, piece: &Piece) -> bool {
        let (ledgers, source) = (&self.inventory.ledgers, &located.source);
        let has_no_rival = |process: &ProcessDigest| match process.owner {
            Owner::Proven(id) => self.index.designated(located, ledgers[id].header.pid) == Some(id),
            Owner::Presumed(id) => {
                let alike = self.index.with_rank(ledgers[id].header.rank.into());
                alike.iter().all(|&other| other == id || ledgers[other].role == Role::Leftover)
            }
            Owner::Stranger | Owner::Unknown => true,
        };
        let processes = &piece.examined.processes;
        let informant = self.index.informant(located).or(self.first_judged);
        piece.examined.writer.is_some()
            && piece.files == source.files.len() + source.companions.len()
            && piece.home.as_ref() == located.home.map(|home| &ledgers[home].path)
            && (located.home.is_some() || !piece.is_whole || processes.iter().all(has_no_rival))
            && (processes.iter().all(|process| process.comparison.is_none())
                || piece.attached == informant.and_then(|id| part::attached(&ledgers[id])))
    }
}

/// Adds the processes that another shard has recognised as its own. `None` if two claim one.
fn overlay(known: &mut [ProcessDigest], more: Vec<ProcessDigest>) -> Option<()> {
    (known.len() == more.len() || more.is_empty()).then_some(())?;
    for (known, more) in known.iter_mut().zip(more).filter(|(_, more)| more.ledger().is_some()) {
        known.ledger().is_none_or(|_| known.owner == more.owner).then_some(())?;
        known.owner = more.owner;
        if more.comparison.is_some() {
            *known =
                ProcessDigest { intruding: known.intruding, concurrent: known.concurrent, ..more };
        }
    }
    Some(())
}

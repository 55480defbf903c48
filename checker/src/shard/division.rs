//! Which shard takes which file, by names alone, so that all shards agree without a word.
//!
//! A rank's directory goes to the shard of its number, and so does a numbered file outside one. A
//! file that is named for a pid goes to the shard whose ledger has that pid. One that has no number
//! may hold every rank, so every shard reads it.

use std::path::Path;

use tracewitness_ledger::Header;
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap};

use super::Shard;
use super::part::Sample;
use crate::discover::{
    Found, Inventory, LEAST_PID, Ledger, Listed, Listing, Sighting, Stamp, checksum, ledger_in,
    session_stem, short_host,
};
use crate::paths::{number_of, numbers_in};
use crate::read::{csv_prefix, sniff};

/// A trace with another ending is examined all the same, but maybe not by its own rank's shard.
const TRACE_ENDINGS: [&str; 9] =
    ["json", "csv", "db", "sqlite", "otf2", "pftrace", "proto", "txt", "nsys-rep"];
/// How many directories and files all shards take the stamps of.
const SAMPLES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taker {
    This,
    Other,
    Every,
}

/// What a file's name says.
#[derive(Clone, Copy)]
enum Key {
    Number(u64),
    Pid(u64),
    Shared,
}

pub(super) struct Division<'a> {
    pub(super) shard: Shard,
    listing: &'a Listing,
    /// For each file of the listing.
    keys: Vec<Key>,
    /// The numbers of the ranks' directories, and of the ledgers outside them.
    ranks: HashSet<u64>,
    /// The directories that have files named for a pid.
    by_pid: IndexMap<u64, Vec<&'a Path>>,
    /// Those of them that this shard takes.
    claimed: HashSet<(u64, &'a Path)>,
}

fn ending(file: &Listed) -> String {
    sniff::plain_name(&file.path).rsplit_once('.').map_or("", |(_, ending)| ending).to_owned()
}

fn looks_like_a_trace(file: &Listed) -> bool {
    TRACE_ENDINGS.contains(&&*ending(file))
}

fn looks_like_a_ledger(file: &Listed) -> bool {
    ending(file) == "jsonl"
}

/// What the names of one source's files have in common.
fn common_name(file: &Listed) -> String {
    let name = sniff::plain_name(&file.path);
    match session_stem(&file.path) {
        Some(stem) => stem + ".sqlite",
        None if name.ends_with(".csv") => {
            csv_prefix(&name).trim_end_matches(".csv").to_owned() + ".csv"
        }
        None => name,
    }
}

/// The number in a file's name, or else in its directory's, and which of the two it is.
fn number(file: &Listed) -> Option<(u64, bool)> {
    let of_dir = || numbers_in(&file.dir.file_name()?.to_string_lossy()).last();
    number_of(&common_name(file)).map(|n| (n, true)).or_else(|| of_dir().map(|n| (n, false)))
}

impl<'a> Division<'a> {
    pub(super) fn new(shard: Shard, listing: &'a Listing, with_ledgers: bool) -> Self {
        let is_loose = |file: &Listed| file.rank_dir.is_none();
        let numbers: Vec<_> = listing
            .files
            .iter()
            .map(|file| is_loose(file).then(|| number(file)).flatten())
            .collect();
        let numbered = || listing.files.iter().zip(&numbers).filter_map(|(f, n)| Some((f, (*n)?)));
        let loose_ledgers = numbered().filter(|(file, _)| looks_like_a_ledger(file));
        let ranks = listing.rank_dirs.iter().map(|&(_, number)| number);
        let ranks: HashSet<u64> = ranks.chain(loose_ledgers.map(|(_, (n, _))| n)).collect();
        // A number that all traces have, as in `cg2.json` or a date, tells no two apart.
        let mut distinct: [HashSet<u64>; 2] = Default::default();
        for (_, (number, in_name)) in numbered().filter(|(file, _)| looks_like_a_trace(file)) {
            distinct[usize::from(in_name)].insert(number);
        }
        let telling = distinct.iter().filter(|numbers| numbers.len() > 1);
        let has_ranks = telling.flatten().any(|&number| number < LEAST_PID);
        let last_rank = ranks.iter().max().copied().filter(|_| has_ranks).unwrap_or(0);
        let key = |(file, number): (&Listed, &Option<(u64, bool)>)| {
            let is_trace = is_loose(file) && looks_like_a_trace(file);
            let number = number.filter(|&(_, at)| !is_trace || distinct[usize::from(at)].len() > 1);
            match file.rank_dir.or(number.map(|(number, _)| number)) {
                Some(pid @ LEAST_PID..) if is_trace && with_ledgers && pid > last_rank => {
                    Key::Pid(pid)
                }
                Some(number) => Key::Number(number),
                None if is_trace && with_ledgers => Key::Shared,
                None => {
                    let name = file.dir.join(common_name(file));
                    Key::Number(checksum(name.as_os_str().as_encoded_bytes()))
                }
            }
        };
        let keys: Vec<Key> = listing.files.iter().zip(&numbers).map(key).collect();
        let (mut by_pid, mut known) = (IndexMap::<_, Vec<_>>::default(), HashSet::default());
        for (file, key) in listing.files.iter().zip(&keys) {
            if let Key::Pid(pid) = *key
                && known.insert((pid, &*file.dir))
            {
                by_pid.entry(pid).or_default().push(&*file.dir);
            }
        }
        Self { shard, listing, keys, ranks, by_pid, claimed: HashSet::default() }
    }

    /// Each file with its place in the listing. One that is named for a pid must be claimed first.
    pub(super) fn files(&self) -> impl Iterator<Item = (usize, &'a Listed, Taker)> {
        self.listing.files.iter().zip(&self.keys).enumerate().map(|(place, (file, key))| {
            let taker = match *key {
                Key::Number(number) if self.shard.taking(number) == self.shard.index => Taker::This,
                Key::Pid(pid) if self.claimed.contains(&(pid, &*file.dir)) => Taker::This,
                Key::Shared => Taker::Every,
                _ => Taker::Other,
            };
            (place, file, taker)
        })
    }

    pub(super) fn is_named_by_pid(&self, place: usize) -> bool {
        matches!(self.keys[place], Key::Pid(_))
    }

    /// The files that would go unseen if nobody claimed them, or the shards listed other names.
    pub(super) fn due(&self) -> impl Iterator<Item = &'a Path> {
        let due = self.files().filter(|&(place, file, _)| {
            self.is_named_by_pid(place)
                || file.rank_dir.is_none() && sniff::format_by_name(&file.path).is_some()
        });
        due.map(|(_, file, _)| &*file.path)
    }

    /// What each shard claims by its ledgers. Where a directory is named for a ledger's host, only
    /// the files in that are meant.
    fn claims(&self, sightings: &[Sighting]) -> HashMap<u32, HashSet<(u64, &'a Path)>> {
        let mut on_host: HashMap<String, HashMap<u64, &Path>> = HashMap::default();
        for (&pid, dirs) in &self.by_pid {
            for (name, dir) in dirs.iter().flat_map(|&dir| dir.iter().map(move |name| (name, dir)))
            {
                on_host.entry(short_host(&name.to_string_lossy())).or_default().insert(pid, dir);
            }
        }
        let mut claims: HashMap<u32, HashSet<_>> = HashMap::default();
        for (number, header) in self.headers(sightings) {
            let dirs = self.by_pid.get(&header.pid).map(Vec::as_slice);
            let dir = match (on_host.get(&short_host(&header.host)), dirs) {
                (Some(own), _) => own.get(&header.pid).copied(),
                (None, Some(&[only])) => Some(only),
                (None, _) => None,
            };
            claims
                .entry(self.shard.taking(number))
                .or_default()
                .extend(dir.map(|d| (header.pid, d)));
        }
        claims
    }

    /// The sighted ledgers, each with the number by which it is taken.
    fn headers<'s>(&self, sightings: &'s [Sighting]) -> Vec<(u64, &'s Header)> {
        let keys = self.listing.files.iter().map(|file| &*file.path).zip(&self.keys);
        let keys: HashMap<&Path, &Key> = keys.collect();
        let header = |file: &'s Sighting| match (keys.get(&*file.path)?, &file.found) {
            (Key::Number(number), Found::Ledger { header, .. }) => Some((*number, &**header)),
            _ => None,
        };
        sightings.iter().filter_map(header).collect()
    }

    /// The shards that cannot tell from their own ledgers that every pid in a name is some rank's.
    fn in_doubt(&self, claims: &HashMap<u32, HashSet<(u64, &Path)>>) -> Vec<u32> {
        let mut ranks: HashMap<u32, usize> = HashMap::default();
        self.ranks.iter().for_each(|&rank| *ranks.entry(self.shard.taking(rank)).or_default() += 1);
        let one_for_each = self.by_pid.values().map(Vec::len).sum::<usize>() == self.ranks.len();
        let has_its_own = |shard: &u32| {
            claims.get(shard).map_or(0, HashSet::len) == ranks.get(shard).copied().unwrap_or(0)
        };
        (0..self.shard.count).filter(|shard| !one_for_each || !has_its_own(shard)).collect()
    }

    /// Claims files for the shard's own ledgers. `false` if some may be left that nobody claims.
    pub(super) fn claim_for_own(&mut self, own: &[Sighting]) -> bool {
        // A ledger is one rank's, so it must go by its name.
        let takers: HashMap<&Path, Taker> = self.files().map(|(_, f, by)| (&*f.path, by)).collect();
        if own.iter().any(|file| file.found.is_ledger() && takers[&*file.path] == Taker::Every) {
            return false;
        }
        if self.by_pid.is_empty() {
            return true;
        }
        let mut claims = self.claims(own);
        let is_sure = !self.in_doubt(&claims).contains(&self.shard.index);
        self.claimed = claims.remove(&self.shard.index).unwrap_or_default();
        is_sure
    }

    /// The same, from all ledgers. The shards that were in doubt divide what nobody claims.
    pub(super) fn claim_for_all(&mut self, all: &[Sighting]) {
        if self.by_pid.is_empty() {
            return;
        }
        let mut claims = self.claims(all);
        let (takers, own) = (self.in_doubt(&claims), self.shard.index);
        let claimed: HashSet<_> = claims.values().flatten().copied().collect();
        let named = self.by_pid.iter().flat_map(|(&pid, dirs)| dirs.iter().map(move |&d| (pid, d)));
        let left = named.filter(|named| !claimed.contains(named)).filter(|&(pid, _)| {
            takers.is_empty() || takers[(pid % takers.len() as u64) as usize] == own
        });
        self.claimed = claims.remove(&own).into_iter().flatten().chain(left).collect();
    }

    /// Whether the names have told the truth about a shard's own ledgers, as far as that matters.
    pub(super) fn is_plain(&self, own: &Inventory) -> bool {
        if own.request.no_ledger {
            return true;
        }
        let files: HashMap<&Path, (&Listed, &Key)> =
            self.listing.files.iter().zip(&self.keys).map(|file| (&*file.0.path, file)).collect();
        let mut loose: HashMap<&Path, usize> = HashMap::default();
        for file in
            self.listing.files.iter().filter(|f| f.rank_dir.is_none() && looks_like_a_ledger(f))
        {
            *loose.entry(&file.dir).or_default() += 1;
        }
        let are_at_home = own.sources.iter().all(|located| located.home.is_some());
        let is_plain = |ledger: &Ledger| {
            let ((file, key), header) = (files[&*ledger.path], &ledger.header);
            let is_its_number =
                matches!(*key, Key::Number(n) if n == u64::from(header.rank) || n == header.pid);
            (are_at_home || is_its_number)
                && (file.rank_dir.is_some() || loose.get(&*file.dir) > Some(&1))
        };
        let has_any = !own.ledgers.is_empty()
            || own.sources.iter().all(|located| files[located.path()].0.rank_dir.is_none())
                && self.listing.rank_dirs.iter().any(|(dir, _)| ledger_in(dir).is_some());
        has_any && own.ledgers.iter().all(is_plain)
    }

    /// The stamps of the run's first files, whoever takes them. They show whether all shards saw
    /// the same run.
    pub(super) fn samples(&self) -> Vec<Sample> {
        let of_dirs = self.listing.rank_dirs.iter().take(SAMPLES).flat_map(|(dir, _)| {
            let all = || {
                let listing = Listing::of(std::slice::from_ref(dir), &|_| true).unwrap_or_default();
                listing.files.into_iter().take(SAMPLES).map(|file| file.path).collect()
            };
            ledger_in(dir).map_or_else(all, |ledger| vec![ledger])
        });
        let loose = self.listing.files.iter().filter(|file| file.rank_dir.is_none());
        let loose = loose.filter(|file| looks_like_a_trace(file) || looks_like_a_ledger(file));
        let files = of_dirs.chain(loose.take(SAMPLES).map(|file| file.path.clone()));
        files.filter_map(|path| Some(Sample { stamp: Stamp::of(&path)?, path })).collect()
    }
}

//! Putting sighted files together as sources.

use std::path::{Path, PathBuf};

use tracewitness_report::{NotChecked, Reason};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, HashSet};

use super::Located;
use super::sighting::{Found, Sighting, numbered_export};
use crate::read::{COUNTERS, STATISTICS, Source, csv_prefix, sniff};

/// What the files of one source have in common.
#[derive(PartialEq, Eq, Hash)]
enum Set {
    Csv(PathBuf),
    /// The stem of their names, and their process's host and pid.
    Sessions(PathBuf, (Option<String>, u64)),
}

#[derive(Default)]
pub(super) struct Search {
    ignore: Vec<Format>,
    pub(super) sources: Vec<Located>,
    pub(super) ignored: Vec<Located>,
    pub(super) agent_lists: Vec<Sighting>,
    /// Profilers' files that are known and not read.
    unread: Vec<Sighting>,
    /// The source of each set.
    sets: HashMap<Set, usize>,
}

impl Search {
    pub(super) fn new(ignore: Vec<Format>) -> Self {
        Self { ignore, ..Self::default() }
    }

    pub(super) fn add(&mut self, file: Sighting, given: bool) {
        match file.found {
            Found::Nothing | Found::Ledger { .. } | Found::BrokenLedger(_) => {}
            Found::Unread(_) => self.unread.push(file),
            Found::Agents => self.agent_lists.push(file),
            Found::Trace { format, by_name_only, .. } => {
                self.add_trace(file, format, by_name_only, given)
            }
        }
    }

    fn add_trace(&mut self, file: Sighting, format: Format, by_name_only: bool, given: bool) {
        let name = sniff::plain_name(&file.path);
        let set = match &file.found {
            _ if format == Format::Csv => Some(csv_set(&file)),
            Found::Trace { session: Some(process), .. } => numbered_export(&name)
                .map(|stem| Set::Sessions(file.dir.join(stem), process.clone())),
            _ => None,
        };
        let doubtful = Vec::from_iter(by_name_only.then(|| file.path.clone()));
        let source = Source { format, files: vec![file.path], doubtful, companions: Vec::new() };
        let (dir, modified) = (file.dir, file.stamp.modified);
        let located = Located { source, dir, name, modified, given, home: None, likely: None };
        if self.ignore.contains(&format) {
            return self.ignored.push(located);
        }
        let next = self.sources.len();
        match set.map(|set| *self.sets.entry(set).or_insert(next)) {
            Some(index) if index < next => {
                self.sources[index].source.files.extend(located.source.files);
                self.sources[index].source.doubtful.extend(located.source.doubtful);
            }
            _ => self.sources.push(located),
        }
    }

    /// Gives each set of CSV files the tables that describe it. Counters can be checked by
    /// themselves, but are then no output that a ledger could be held against.
    pub(super) fn attach_companions(&mut self, has_ledgers: bool) {
        for file in std::mem::take(&mut self.unread) {
            let is_named = |ending| sniff::plain_name(&file.path).ends_with(ending);
            let is_counters = what(&file) == COUNTERS && is_named("counter_collection.csv");
            let is_statistics = what(&file) == STATISTICS && is_named("_stats.csv");
            match self.sets.get(&csv_set(&file)).map(|&index| &mut self.sources[index].source) {
                Some(source)
                    if is_counters || is_statistics && source.has_events_of(&file.path) =>
                {
                    source.companions.push(file.path);
                }
                None if what(&file) == COUNTERS && !has_ledgers => {
                    self.add_trace(file, Format::Csv, false, false)
                }
                _ => self.unread.push(file),
            }
        }
        for file in &self.agent_lists {
            if let Some(&index) = self.sets.get(&csv_set(file)) {
                self.sources[index].source.companions.push(file.path.clone());
            }
        }
    }

    pub(super) fn not_checked(&self) -> impl Iterator<Item = NotChecked> {
        let ignored = self
            .ignored
            .iter()
            .map(|located| (located.path(), Reason::Ignored { format: located.format() }));
        let unread = self.unread.iter().map(|file| -> (&Path, _) {
            (&file.path, Reason::UnreadFormat { what: what(file).into() })
        });
        ignored.chain(unread).map(|(file, reason)| NotChecked::new(reason).at(None, file))
    }

    /// For work that needs no ledger: leaves out the raw files whose conversion is there too.
    pub(super) fn drop_converted(&mut self) {
        let formats: HashSet<Format> = self.sources.iter().map(Located::format).collect();
        self.sources.retain(|located| {
            !located.format().conversion().is_some_and(|(to, _)| formats.contains(&to))
        });
    }
}

/// What an unread file is.
fn what(file: &Sighting) -> &str {
    if let Found::Unread(what) = &file.found { what } else { "" }
}

/// What the CSV files of one process have in common. A file beside its own compressed copy is a
/// second output, not more rows.
fn csv_set(file: &Sighting) -> Set {
    let prefix = format!("{}*", csv_prefix(&sniff::plain_name(&file.path)));
    Set::Csv(file.dir.join(prefix).join(file.path.extension().unwrap_or_default()))
}

//! A whole file's content.

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;

use crate::collections::{HashMap, IdVec, Interner, List, TextId, Texts, id_vec};
use crate::{Capabilities, Counter, Damage, DamageKind, Devices, LabelId, Position, Process, Time};

/// How many events there are, and how long they last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Totals {
    /// Their number.
    pub calls: u64,
    /// The sum of their lengths.
    pub total_ns: u64,
    /// The least of those, if it is known.
    pub shortest_ns: Option<u64>,
    /// The greatest.
    pub longest_ns: Option<u64>,
}

/// A row in a profiler's statistics of its own events. A row that the table lacks has no calls.
#[derive(Clone, Debug)]
pub struct Statistic {
    /// The table's file.
    pub file: String,
    /// The row's name.
    pub name: String,
    /// The events that it sums up.
    pub labels: Vec<LabelId>,
    /// What it says of them.
    pub totals: Totals,
}

/// All that a reader could get out of one file, or out of one process's CSV files.
#[derive(Default)]
pub struct Trace {
    /// What its format can carry.
    pub capabilities: Capabilities,
    /// Its names and categories.
    pub texts: Texts,
    labels: Interner<LabelId, (TextId, TextId)>,
    /// For each name, the label that it had last.
    recent_labels: IdVec<TextId, Option<(TextId, LabelId)>>,
    /// The processes that it holds.
    pub processes: Vec<Process>,
    /// The last of each pid, among the first `indexed` processes.
    by_pid: HashMap<Option<u64>, usize>,
    indexed: usize,
    /// How often a process was asked for.
    visits: u32,
    /// How it breaks its format.
    pub damage: Vec<Damage>,
    /// What it says of its writer, such as `Score-P 7.1`.
    pub creator: Option<String>,
    /// A few of the names that it gives its threads, by which some writers can be told.
    pub thread_names: Vec<String>,
    /// The layers that the profiler was asked to trace, if the file records its options.
    pub asked: Option<Vec<Layer>>,
    /// How far rounding can have moved a time: 0 for whole nanoseconds.
    pub rounding: Time,
    /// The writer's own word that its buffer was full and it dropped events.
    pub overflowed: bool,
    /// Ranges that overlap on one track, so that a viewer draws them with each other's ends: the
    /// first, and their number. Their events have the ends that the file states for them.
    pub crossed: Option<(LabelId, u64)>,
    /// Its counts are sums over all ranks.
    pub sums_ranks: bool,
    /// Records by type, where a format has more than events.
    pub records: Vec<(String, u64)>,
    /// When each of its sessions of collection began, where a profiler writes a file for each.
    pub sessions: Vec<Time>,
    /// The devices that it lists.
    pub devices: Devices,
    /// The values of hardware counters.
    pub counters: List<Counter>,
    /// What the profiler itself makes of its events.
    pub statistics: Vec<Statistic>,
    /// Its tables or sections that hold records and are not read.
    pub unread: Vec<String>,
}

impl Trace {
    /// The label for a category and a name.
    #[inline]
    pub fn label(&mut self, category: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> LabelId {
        let (category, name) = (self.texts.add(category), self.texts.add(name));
        self.label_of(category, name)
    }

    /// The same for texts that are interned already.
    #[inline]
    pub fn label_of(&mut self, category: TextId, name: TextId) -> LabelId {
        match self.recent_labels.get(name) {
            Some(&Some((known, label))) if known == category => label,
            _ => self.find_label(category, name),
        }
    }

    fn find_label(&mut self, category: TextId, name: TextId) -> LabelId {
        let label = self.labels.add((category, name));
        self.recent_labels.resize(self.recent_labels.len().max(usize::from(name) + 1), None);
        self.recent_labels[name] = Some((category, label));
        label
    }

    /// A label's category, in the file's own words.
    pub fn category(&self, label: LabelId) -> &str {
        &self.texts[self.labels[label].0]
    }

    /// A label's name.
    pub fn name(&self, label: LabelId) -> &str {
        &self.texts[self.labels[label].1]
    }

    /// Category and name of each label, in the order of their ids.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.values().map(|&(category, name)| (&self.texts[category], &self.texts[name]))
    }

    /// The index of the last process with this pid, which is added if it is new.
    #[inline]
    pub fn process_index(&mut self, pid: Option<u64>) -> usize {
        match self.processes.last() {
            Some(last) if last.pid == pid => self.processes.len() - 1,
            _ => self.find_process(pid),
        }
    }

    fn find_process(&mut self, pid: Option<u64>) -> usize {
        for (index, process) in self.processes.iter().enumerate().skip(self.indexed) {
            self.by_pid.insert(process.pid, index);
        }
        self.indexed = self.processes.len();
        self.by_pid.get(&pid).copied().unwrap_or_else(|| {
            self.processes.push(Process::new(pid));
            self.indexed
        })
    }

    /// The process with this pid, which is added if it is new.
    #[inline]
    pub fn process(&mut self, pid: Option<u64>) -> &mut Process {
        let index = self.process_index(pid);
        self.process_at(index)
    }

    /// A process, to add to it. A column that grows large spills by itself, but many small ones
    /// do not, so this looks after them now and then.
    #[inline]
    pub fn process_at(&mut self, index: usize) -> &mut Process {
        const VISITS_PER_LOOK: u32 = 1 << 14;
        self.visits = self.visits.wrapping_add(1);
        if self.visits.is_multiple_of(VISITS_PER_LOOK) {
            self.make_room();
        }
        &mut self.processes[index]
    }

    /// Moves the events of several processes out of memory, if that is getting full.
    pub fn make_room(&mut self) {
        if self.processes.len() > 1 && tracewitness_spill::is_tight() {
            self.processes.iter_mut().for_each(Process::release);
        }
    }

    /// Ends the reading. It then has at least one process, and each knows its labels and its extent.
    pub fn finish(&mut self) {
        if self.processes.is_empty() {
            self.processes.push(Process::default());
        }
        let mut counts = id_vec![0; self.labels.count()];
        self.processes.iter_mut().for_each(|process| process.take_census(&mut counts));
        self.make_room();
    }

    /// An empty trace in which the texts so far have the same ids, for another thread to fill.
    pub fn fork(&self) -> Self {
        Self { texts: self.texts.clone(), ..Self::default() }
    }

    /// Takes in the events and damage of a [`fork`](Self::fork). `targets` says, for each of its
    /// processes, which of this trace's it is.
    pub fn join(&mut self, fork: Self, targets: &[usize]) {
        let labels: IdVec<LabelId, LabelId> =
            fork.labels().map(|(category, name)| self.label(category, name)).collect();
        for (process, &target) in fork.processes.into_iter().zip(targets) {
            let text = |id| self.texts.add(&fork.texts[id]);
            self.processes[target].append(&process, |label| labels[label], text);
        }
        fork.damage.into_iter().for_each(|damage| self.add_damage(damage));
    }

    /// Notes a table or section that holds records and is not read.
    pub fn not_read(&mut self, part: &str) {
        if !self.unread.iter().any(|known| known == part) {
            self.unread.push(part.to_owned());
        }
    }

    /// Notes damage. Repeats of one kind add up, and the first keeps its position.
    #[cold]
    pub fn damaged(&mut self, kind: DamageKind, at: Position) {
        self.add_damage(Damage { kind, at, count: 1 });
    }

    fn add_damage(&mut self, damage: Damage) {
        const MOST_KINDS: usize = 16;
        let full = self.damage.len() >= MOST_KINDS;
        let takes_it = |known: &&mut Damage| {
            known.kind == damage.kind || full && known.kind.harm() == damage.kind.harm()
        };
        match self.damage.iter_mut().find(takes_it) {
            Some(known) => known.count += damage.count,
            None => self.damage.push(damage),
        }
    }
}

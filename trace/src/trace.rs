//! A whole file's content.

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;

use crate::collections::{HashMap, IdVec, Interner, TextId, Texts};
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
#[derive(Debug, Default)]
pub struct Trace {
    /// What its format can carry.
    pub capabilities: Capabilities,
    /// Its names and categories.
    pub texts: Texts,
    labels: Interner<LabelId, (TextId, TextId)>,
    /// The processes that it holds.
    pub processes: Vec<Process>,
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
    pub counters: Vec<Counter>,
    /// What the profiler itself makes of its events.
    pub statistics: Vec<Statistic>,
    /// Its tables or sections that hold records and are not read.
    pub unread: Vec<String>,
    /// How many of the processes have been indexed, and their places.
    by_pid: (usize, HashMap<Option<u64>, usize>),
}

impl Trace {
    /// The label for a category and a name.
    #[inline]
    pub fn label(&mut self, category: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> LabelId {
        let pair = (self.texts.add(category), self.texts.add(name));
        self.labels.add(pair)
    }

    /// The same for texts that are interned already.
    #[inline]
    pub fn label_of(&mut self, category: TextId, name: TextId) -> LabelId {
        self.labels.add((category, name))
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

    /// The index of the process with this pid, which is added if it is new.
    #[inline]
    pub fn process_index(&mut self, pid: Option<u64>) -> usize {
        const FEW: usize = 8;
        let found = match self.processes.len() {
            ..=FEW => self.processes.iter().rposition(|process| process.pid == pid),
            _ => self.look_up(pid),
        };
        found.unwrap_or_else(|| {
            self.processes.push(Process::new(pid));
            self.processes.len() - 1
        })
    }

    /// Readers add processes by themselves too, and remove none before they are done.
    fn look_up(&mut self, pid: Option<u64>) -> Option<usize> {
        let (indexed, by_pid) = &mut self.by_pid;
        let added = self.processes.iter().enumerate().skip(*indexed);
        by_pid.extend(added.map(|(index, process)| (process.pid, index)));
        *indexed = self.processes.len();
        by_pid.get(&pid).copied()
    }

    /// The process with this pid, which is added if it is new.
    #[inline]
    pub fn process(&mut self, pid: Option<u64>) -> &mut Process {
        let index = self.process_index(pid);
        &mut self.processes[index]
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
            self.processes[target].append(process, |label| labels[label], text);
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

//! The one event model: readers fill it, checks read it, and neither knows the other.

use crate::collections::{Interner, Texts};

/// Nanoseconds on the file's own clock.
pub(crate) type Time = i64;

/// Times are clamped to this, so that no sum of three can overflow. It is the year 2043 on a
/// clock that counts from 1970.
pub(crate) const TIME_LIMIT: Time = 1 << 61;

#[inline]
pub(crate) fn time(nanoseconds: impl Into<i128>) -> Time {
    nanoseconds.into().clamp(-i128::from(TIME_LIMIT), TIME_LIMIT.into()) as Time
}

/// All that a reader could get out of one file, or out of one process's CSV files.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) texts: Texts,
    /// Category and name, as ids in `texts`.
    labels: Interner<(u32, u32)>,
    pub(crate) processes: Vec<Process>,
    pub(crate) damage: Vec<Damage>,
    /// What the file says about its writer, such as `creator:Score-P 7.1`.
    pub(crate) signs: Vec<String>,
    /// The writer's own word that it dropped events.
    pub(crate) admitted_loss: Option<String>,
    /// Why its counts cannot be held against one process's.
    pub(crate) unjudgeable: Option<&'static str>,
    /// Records by type, where a format has more than events.
    pub(crate) records: Vec<(String, u64)>,
}

impl Trace {
    #[inline]
    pub(crate) fn label(&mut self, category: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> u32 {
        let pair = (self.texts.add(category), self.texts.add(name));
        self.labels.add(pair)
    }

    #[inline]
    pub(crate) fn label_of(&mut self, category: u32, name: u32) -> u32 {
        self.labels.add((category, name))
    }

    /// A label's category and name.
    pub(crate) fn words(&self, label: u32) -> (&str, &str) {
        let (category, name) = self.labels[label];
        (&self.texts[category], &self.texts[name])
    }

    /// Category and name of each label, in the order of their ids.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        (0..self.labels.len() as u32).map(|label| self.words(label))
    }

    /// The index of the process with this pid, which is added if it is new.
    #[inline]
    pub(crate) fn process_index(&mut self, pid: Option<u64>) -> usize {
        self.processes.iter().rposition(|process| process.pid == pid).unwrap_or_else(|| {
            self.processes.push(Process { pid, ..Process::default() });
            self.processes.len() - 1
        })
    }

    #[inline]
    pub(crate) fn process(&mut self, pid: Option<u64>) -> &mut Process {
        let index = self.process_index(pid);
        &mut self.processes[index]
    }

    /// An empty trace in which the texts so far have the same ids, for another thread to fill.
    pub(crate) fn offshoot(&self) -> Self {
        Self { texts: self.texts.clone(), ..Self::default() }
    }

    /// Takes in an offshoot's events and damage. `homes` has a process index for each of its processes.
    pub(crate) fn absorb(&mut self, offshoot: Self, homes: &[usize]) {
        let labels: Vec<u32> =
            offshoot.labels().map(|(category, name)| self.label(category, name)).collect();
        for (mut process, &home) in offshoot.processes.into_iter().zip(homes) {
            let home = &mut self.processes[home];
            let threads: Vec<u32> = process.threads.iter().map(|&t| home.threads.add(t)).collect();
            for event in &mut process.events {
                event.label = labels[event.label as usize];
                event.thread = threads[event.thread as usize];
                event.first_argument += home.arguments.len() as u32;
            }
            for argument in &mut process.arguments {
                argument.name = self.texts.add(&offshoot.texts[argument.name]);
            }
            home.events.append(&mut process.events);
            home.arguments.append(&mut process.arguments);
        }
        for Damage { harm, what, at, count } in offshoot.damage {
            (0..count).for_each(|_| self.damaged(harm, what.as_str(), at.as_str()));
        }
    }

    /// Notes damage. Repeats of one `what` add up, and the first keeps its position.
    #[cold]
    pub(crate) fn damaged(&mut self, harm: Harm, what: impl Into<String>, at: impl Into<String>) {
        const MOST_KINDS: usize = 16;
        let what = what.into();
        let full = self.damage.len() >= MOST_KINDS;
        match self.damage.iter_mut().find(|d| d.harm == harm && (full || d.what == what)) {
            Some(known) => known.count += 1,
            None => self.damage.push(Damage { harm, what, at: at.into(), count: 1 }),
        }
    }
}

/// A way in which a file breaks its format.
#[derive(Debug)]
pub(crate) struct Damage {
    pub(crate) harm: Harm,
    pub(crate) what: String,
    /// Where it first shows; may be empty.
    pub(crate) at: String,
    pub(crate) count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Harm {
    /// An irregularity that loses nothing.
    None,
    /// An end whose begin is absent. If that begin was witnessed, it is reported as missing.
    StrayEnd,
    /// Each occurrence spoils at most one event.
    OneEvent,
    /// Any number of events may be gone.
    Unknown,
}

/// One process's part of a trace.
#[derive(Debug, Default)]
pub(crate) struct Process {
    pub(crate) host: Option<String>,
    pub(crate) pid: Option<u64>,
    pub(crate) rank: Option<u32>,
    /// A number in the file's name that may be either.
    pub(crate) rank_or_pid: Option<u64>,
    /// The executable's file name.
    pub(crate) program: Option<String>,
    /// From the profiler's start to its end.
    pub(crate) lifetime: Option<(Time, Time)>,
    pub(crate) threads: Interner<Thread>,
    pub(crate) events: Vec<Event>,
    /// The events' arguments, back to back.
    pub(crate) arguments: Vec<Argument>,
    /// The value that a `comm` argument has for `MPI_COMM_WORLD`.
    pub(crate) world: Option<i64>,
    /// Calls by label, from formats that have no times.
    pub(crate) counts: Vec<(u32, u64)>,
    /// `None` unless the file accounts for every point-to-point message.
    pub(crate) messages: Option<Vec<Message>>,
}

impl Process {
    /// Adds an event and gives its index.
    #[inline]
    pub(crate) fn push(&mut self, label: u32, thread: Thread, start: Time, end: Time) -> usize {
        let thread = match self.events.last() {
            Some(last) if self.threads[last.thread] == thread => last.thread,
            _ => self.threads.add(thread),
        };
        let (first_argument, arguments, open) = (0, 0, false);
        self.events.push(Event { start, end, label, thread, first_argument, arguments, open });
        self.events.len() - 1
    }

    /// Adds to an event's arguments.
    #[inline]
    pub(crate) fn attach(&mut self, event: usize, arguments: &[Argument]) {
        let event = &mut self.events[event];
        let total = usize::from(event.arguments) + arguments.len();
        // No call has this many; the cap keeps a flood of records from being copied over and over.
        if arguments.is_empty() || total > usize::from(u8::MAX) {
            return;
        }
        let had = event.argument_range();
        event.first_argument = self.arguments.len() as u32;
        event.arguments = total as u8;
        self.arguments.extend_from_within(had);
        self.arguments.extend_from_slice(arguments);
    }

    #[inline]
    pub(crate) fn arguments_of(&self, event: &Event) -> &[Argument] {
        &self.arguments[event.argument_range()]
    }

    /// Labels with how often they occur; a label may come more than once.
    pub(crate) fn occurrences(&self) -> impl Iterator<Item = (u32, u64)> {
        self.events.iter().map(|event| (event.label, 1)).chain(self.counts.iter().copied())
    }

    /// From the first event's start to the last one's end.
    pub(crate) fn extent(&self) -> Option<(Time, Time)> {
        self.events.iter().map(|e| (e.start, e.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Thread {
    /// The kernel's thread id.
    Id(u64),
    /// A thread, stream or queue that the file only numbers.
    Anonymous(u64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) start: Time,
    /// Equal to `start` while the event is `open`.
    pub(crate) end: Time,
    pub(crate) label: u32,
    /// An index into the process's `threads`.
    pub(crate) thread: u32,
    first_argument: u32,
    arguments: u8,
    /// It began and never ended.
    pub(crate) open: bool,
}

impl Event {
    fn argument_range(&self) -> std::ops::Range<usize> {
        let first = self.first_argument as usize;
        first..first + usize::from(self.arguments)
    }
}

/// A named argument. Readers of formats with fixed slots use the ledger's words as names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    /// An id in the trace's `texts`.
    pub(crate) name: u32,
    /// `None` if it is not a whole number.
    pub(crate) value: Option<i64>,
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub(crate) sent: bool,
    /// The other end's rank in the world.
    pub(crate) peer: u32,
    /// The same on both ends.
    pub(crate) comm: u32,
    pub(crate) tag: i64,
    /// When the send began, or the receive ended.
    pub(crate) time: Time,
}

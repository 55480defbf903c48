//! One location's records, as events of its process.

use super::definitions::Definitions;
use super::pipe::{Kind, Message};
use crate::read::stack::Stack;
use tracewitness_trace::collections::{HashMap, TextId};
use tracewitness_trace::{
    Argument, DamageKind, EventId, LabelId, Position, Time, Trace, Track, time,
};

const UNDEFINED: u64 = u32::MAX as u64;
const FORK: &str = "THREAD_FORK";
const NANOSECONDS: u64 = 1_000_000_000;

pub(super) struct Events {
    /// The event file's name, for messages.
    pub(super) file: String,
    pub(super) declared: u64,
    /// Past the end of a file that was cut short, libotf2 replays what its buffer held before.
    cut_short: bool,
    latest: u64,
    process: usize,
    thread: Track,
    category: TextId,
    /// Each region's label under the current category, and its name.
    regions: HashMap<u64, (LabelId, TextId)>,
    stack: Stack,
    /// Receives that are posted, by request.
    posted: HashMap<u64, EventId>,
    /// The names `comm`, `peer`, `tag`, `root`, `bytes` and `received`.
    names: [TextId; 6],
}

impl Events {
    pub(super) fn new(
        id: u64,
        cut_short: bool,
        definitions: &Definitions,
        trace: &mut Trace,
    ) -> Option<Self> {
        let location = definitions.locations.get(&id)?;
        let process = definitions.process_of(location)?;
        // rocprofv3 writes `Thread 7` for a thread, and `Thread 7, Compute on ...` for its queue.
        let name =
            definitions.text(location.name, trace).and_then(|name| name.strip_prefix("Thread "));
        let tid = name.and_then(|name| name.split(',').next()?.parse().ok());
        let thread =
            name.and_then(|name| name.parse().ok()).map_or(Track::Numbered(id), Track::Thread);
        if let Some(tid) = tid {
            trace.processes[process].tracks.add(Track::Thread(tid));
        }
        Some(Self {
            file: format!("{id}.evt"),
            declared: location.declared_events,
            cut_short,
            latest: 0,
            process,
            thread,
            category: trace.texts.add("ENTER"),
            regions: HashMap::default(),
            stack: Stack::default(),
            posted: HashMap::default(),
            names: ["comm", "peer", "tag", "root", "bytes", "received"].map(|n| trace.texts.add(n)),
        })
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        message: &Message<'_>,
        definitions: &Definitions,
        trace: &mut Trace,
    ) {
        if self.cut_short {
            let timed = matches!(message.kind, Kind::Enter | Kind::Leave | Kind::Fork | Kind::Join);
            let now = if timed { message.word(0) } else { self.latest };
            self.latest = if now < self.latest { u64::MAX } else { now };
            if self.latest == u64::MAX {
                return;
            }
        }
        match message.kind {
            Kind::Enter | Kind::Leave => self.region(message, definitions, trace),
            Kind::Fork | Kind::Join => self.team(message, definitions, trace),
            Kind::Category => {
                let named = definitions.strings.get(&message.word(0)).copied();
                self.category = named.unwrap_or_else(|| trace.texts.add("ENTER"));
                self.regions = HashMap::default();
            }
            Kind::PostReceive => {
                self.posted.extend(self.stack.innermost().map(|e| (message.word(0), e)))
            }
            Kind::Collective => {
                let [comm, _, _, root, bytes, received] = self.names;
                let slots = [(comm, 0), (bytes, 2), (received, 3), (root, 1)];
                let rooted = message.word(1) != UNDEFINED;
                if let Some(event) = self.stack.innermost() {
                    let arguments = slots.map(|slot| argument(message, slot));
                    trace.processes[self.process]
                        .attach(event, &arguments[..3 + usize::from(rooted)]);
                }
            }
            _ => self.message(message, definitions, trace),
        }
    }

    #[inline]
    fn region(&mut self, message: &Message<'_>, definitions: &Definitions, trace: &mut Trace) {
        let (now, region) = (nanoseconds(message.word(0), definitions), message.word(1));
        let known = self.regions.get(&region).copied().or_else(|| {
            let name = *definitions.strings.get(definitions.regions.get(&region)?)?;
            let found = (trace.label_of(self.category, name), name);
            Some(*self.regions.entry(region).or_insert(found))
        });
        let process = trace.process_at(self.process);
        match (known, message.kind) {
            (Some(labelled), Kind::Enter) => {
                self.stack.begin(process, labelled, self.thread, now);
            }
            (Some((_, name)), _) => {
                if self.stack.end(process, Some(name), now).is_none() {
                    self.damaged(DamageKind::StrayEnd, now, trace);
                }
            }
            (None, _) => self.damaged(DamageKind::dangling("a region"), now, trace),
        }
    }

    #[cold]
    fn damaged(&self, kind: DamageKind, now: Time, trace: &mut Trace) {
        trace.damaged(kind, Position::Time(now).within(&self.file));
    }

    /// A team lives from a fork to its join, and that is an event like a region.
    fn team(&mut self, message: &Message<'_>, definitions: &Definitions, trace: &mut Trace) {
        let (now, name) = (nanoseconds(message.word(0), definitions), trace.texts.add(FORK));
        let label = trace.label_of(name, name);
        let process = trace.process_at(self.process);
        if message.kind == Kind::Fork {
            self.stack.begin(process, (label, name), self.thread, now);
        } else if self.stack.end(process, Some(name), now).is_none() {
            self.damaged(DamageKind::StrayEnd, now, trace);
        }
    }

    fn message(&mut self, message: &Message<'_>, definitions: &Definitions, trace: &mut Trace) {
        let process = trace.process_at(self.process);
        // A non-blocking receive learns its message only in the call that completes it.
        let event = match message.kind {
            Kind::CompleteReceive => self.posted.remove(&message.word(5)),
            _ => self.stack.innermost(),
        };
        let [comm, peer, tag, _, bytes, _] = self.names;
        if let Some(event) = event {
            let slots = [(peer, 1), (comm, 2), (tag, 3), (bytes, 4)];
            process.attach(event, &slots.map(|slot| argument(message, slot)));
        }
        let other = definitions.world_rank(message.word(2), message.word(1));
        if let Some((messages, peer)) = process.messages.as_mut().zip(other) {
            messages.push(tracewitness_trace::Message {
                sent: message.kind == Kind::Send,
                peer,
                comm: message.word(2) as u32,
                tag: message.word(3) as i64,
                time: nanoseconds(message.word(0), definitions),
                is_certain: true,
            });
        }
    }
}

fn argument(message: &Message<'_>, (name, word): (TextId, usize)) -> Argument {
    Argument { name, value: Some(message.word(word) as i64) }
}

#[inline]
fn nanoseconds(ticks: u64, definitions: &Definitions) -> Time {
    match definitions.ticks_per_second {
        0 | NANOSECONDS => time(ticks),
        rate => time(i128::from(ticks) * i128::from(NANOSECONDS) / i128::from(rate)),
    }
}

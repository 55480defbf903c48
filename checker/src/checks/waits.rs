//! What ranks on one clock prove about each other: a receive cannot end before its send began, nor
//! a barrier before its last rank entered it.
//!
//! That bounds an event's end and not its start, so it can show a fault and verifies no duration.

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Detail, Example, Finding, Property};
use tracewitness_trace::Time;
use tracewitness_trace::collections::IndexMap;

use super::faults::EXAMPLES;
use super::pairs::Pairs;
use super::survey::Placement;
use crate::align::{Shift, rate_error};
use crate::truth::{Entry, EntryId};

/// A digest keeps no more of a rank's calls, however long the run.
const MOST_CHANNELS: usize = 32;
const MOST_CALLS: usize = 128;
/// In a large run, the ranks divide this many calls for each channel among them, down to a few.
const CALLS_OF_A_RUN: usize = 1 << 19;
const LEAST_CALLS: usize = 4;

const RECEIVE: &str = "MPI_Recv";
const BARRIER: &str = "MPI_Barrier";
const SENDS: [&str; 8] = [
    "MPI_Send",
    "MPI_Ssend",
    "MPI_Bsend",
    "MPI_Rsend",
    "MPI_Isend",
    "MPI_Issend",
    "MPI_Ibsend",
    "MPI_Irsend",
];
/// In these, each rank needs something from every other.
const FROM_ALL: [&str; 4] = [BARRIER, "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"];

/// Calls on the world that belong together by their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Channel {
    Collective(usize),
    Sent { from: i64, to: i64, tag: i64 },
    Received { from: i64, to: i64, tag: i64 },
}

/// Its times are on the ledger's clock.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Call {
    t0: Time,
    t1: Time,
    /// The latest that the trace can mean its end to be.
    end: Option<Time>,
    ordinal: usize,
}

/// How many calls a channel has, and the first of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Calls {
    count: u64,
    first: Vec<Call>,
}

/// One output's part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Waits {
    channels: Vec<(Channel, Calls)>,
    start: Time,
}

impl Waits {
    /// Keeps a rank's share of the calls, in a run of `size` ranks.
    pub(crate) fn trim(&mut self, size: u32) {
        self.channels.shrink_to_fit();
        for (_, calls) in &mut self.channels {
            calls.first.truncate((CALLS_OF_A_RUN / size.max(1) as usize).max(LEAST_CALLS));
            calls.first = calls.first.to_vec();
        }
    }

    pub(super) fn new(pairs: &Pairs<'_>) -> Self {
        let (truth, rank) = (pairs.subject.truth, i64::from(pairs.subject.header.rank));
        let mut channels: IndexMap<Channel, Calls> = IndexMap::default();
        let (Some(world), true) = (truth.texts.find("world"), pairs.subject.header.size > 1) else {
            return Self::default();
        };
        for text in SENDS.into_iter().chain([RECEIVE]).chain(FROM_ALL) {
            let collective = FROM_ALL.iter().position(|&call| call == text);
            let channel = |entry: &Entry| {
                let given = truth.arguments_of(entry).filter(|given| given.comm == Some(world))?;
                if let Some(index) = collective {
                    let moves_data = text == BARRIER || given.get(Property::Bytes) > Some(0);
                    return moves_data.then_some(Channel::Collective(index));
                }
                let known = |field| given.get(field).filter(|&value| value >= 0);
                let (peer, tag) = (known(Property::Peer)?, known(Property::Tag)?);
                Some(match text {
                    RECEIVE => Channel::Received { from: peer, to: rank, tag },
                    _ => Channel::Sent { from: rank, to: peer, tag },
                })
            };
            let entries =
                truth.find_name(Layer::Mpi, text).into_iter().flat_map(|n| truth.named(n));
            let room =
                if SENDS.contains(&text) { MOST_CHANNELS } else { channels.len() + MOST_CHANNELS };
            for (index, (id, entry)) in entries.enumerate() {
                let is_full = channels.len() >= room;
                let Some(channel) =
                    channel(&entry).filter(|c| !is_full || channels.contains_key(c))
                else {
                    continue;
                };
                let (calls, (t0, t1)) = (channels.entry(channel).or_default(), entry.bracket());
                calls.count += 1;
                let is_full = calls.first.len() == MOST_CALLS;
                if !is_full || t0 < calls.first[MOST_CALLS - 1].t0 {
                    calls.first.truncate(MOST_CALLS - 1);
                    let place = calls.first.partition_point(|call| call.t0 <= t0);
                    calls
                        .first
                        .insert(place, Call { t0, t1, end: end(pairs, id), ordinal: index + 1 });
                }
            }
        }
        Self { channels: channels.into_iter().collect(), start: truth.span().unwrap_or_default().0 }
    }
}

fn end(pairs: &Pairs<'_>, id: EntryId) -> Option<Time> {
    let (subject, shift) = (pairs.subject, &pairs.aligned.shift);
    let is_sound = pairs.placements.of.get(id) == Placement::Right
        && !pairs.placements.collapsed.contains(&Layer::Mpi)
        && !matches!(shift, Shift::Unexpected(_));
    let (seen, entry) =
        (pairs.aligned.seen(id).filter(|_| is_sound)?, subject.truth.entries.get(id));
    let since = entry.t1 - entry.t0;
    let slack = subject.reading.tolerance(Layer::Mpi) + rate_error(subject).of(since);
    Some(seen.end.saturating_add(shift.doubt(seen.event.end)).saturating_add(slack))
}

/// The findings of ranks that share a clock, each with the place of its rank in `ranks`.
pub(crate) fn check(ranks: &[(u32, &Waits)]) -> Vec<(usize, Finding)> {
    let mut by_channel: IndexMap<&Channel, Vec<(usize, &Calls)>> = IndexMap::default();
    for (place, (_, waits)) in ranks.iter().enumerate() {
        for (channel, calls) in &waits.channels {
            by_channel.entry(channel).or_default().push((place, calls));
        }
    }
    let mut early: IndexMap<(usize, &str), (u64, Vec<Example>)> = IndexMap::default();
    for (&channel, waiting) in &by_channel {
        let (name, awaited) = match *channel {
            Channel::Collective(index) => (FROM_ALL[index], Some(waiting)),
            Channel::Received { from, to, tag } => {
                (RECEIVE, by_channel.get(&Channel::Sent { from, to, tag }))
            }
            Channel::Sent { .. } => continue,
        };
        let Some(bounds) = awaited.and_then(|awaited| bounds(waiting, awaited)) else { continue };
        for &(place, calls) in waiting {
            let (count, examples) = early.entry((place, name)).or_default();
            *count += calls.first.len() as u64;
            // With several threads, calls need not end in the order in which they began.
            let mut calls = calls.first.clone();
            calls.sort_by_key(|call| call.end.unwrap_or(call.t1));
            for (call, &(bound, other)) in calls.iter().zip(&bounds) {
                let by_ns = call.end.map(|end| bound - end).filter(|&by| by > 0);
                examples.extend(by_ns.map(|by_ns| Example {
                    name: name.to_owned(),
                    ordinal: Some(call.ordinal),
                    thread: None,
                    at_ns: call.t0 - ranks[place].1.start,
                    detail: Some(Detail::BeforePeer { rank: ranks[other].0, by_ns }),
                }));
            }
        }
    }
    let faulty = early.into_iter().filter(|(_, (_, examples))| !examples.is_empty());
    let finding = |((place, name), (expected, mut examples)): (_, (u64, Vec<Example>))| {
        let finding = Finding::new(Cause::EndsTooEarly, examples.len() as u64);
        examples.truncate(EXAMPLES);
        (place, Finding { expected, examples, ..finding.about(Some(Layer::Mpi), Some(name)) })
    };
    faulty.map(finding).collect()
}

/// For the first call that waits, the second and so on: when the last rank that it waits for began,
/// and that rank's place. `None` if the ledgers themselves do not fit, as when one has only some calls.
fn bounds(waiting: &[(usize, &Calls)], awaited: &[(usize, &Calls)]) -> Option<Vec<(Time, usize)>> {
    let first = waiting[0].1;
    waiting.iter().chain(awaited).all(|(_, calls)| calls.count == first.count).then_some(())?;
    let bound = |index: usize| {
        let bound = awaited.iter().map(|&(place, calls)| (calls.first[index].t0, place)).max()?;
        waiting.iter().all(|(_, calls)| bound.0 <= calls.first[index].t1).then_some(bound)
    };
    (0..first.first.len()).map(bound).collect()
}

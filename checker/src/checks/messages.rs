//! Sends against receives, from the traces alone.
//!
//! A channel is a sender, a receiver, a communicator and a tag. Its messages do not overtake each
//! other. A digest keeps sums for each channel, and no single message.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Finding, Imbalance};
use tracewitness_trace::collections::{IndexMap, List};
use tracewitness_trace::{Message, Process, Time};

const EXAMPLES: usize = 3;

/// A rank's sends on one channel, or its receives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ends {
    side: Side,
    count: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Side {
    sent: bool,
    peer: u32,
    comm: u32,
    tag: i64,
}

impl Side {
    fn of(&Message { sent, peer, comm, tag, .. }: &Message) -> Self {
        Self { sent, peer, comm, tag }
    }

    fn channel(self, rank: u32) -> (u32, u32, u32, i64) {
        let (from, to) = if self.sent { (rank, self.peer) } else { (self.peer, rank) };
        (from, to, self.comm, self.tag)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Count {
    certain: u64,
    /// How many more there may have been.
    doubtful: u64,
}

impl Count {
    /// As near to the `other` as doubt allows.
    fn near(self, other: Self) -> u64 {
        other.certain.clamp(self.certain, self.certain + self.doubtful)
    }
}

pub(crate) fn ends(messages: &List<Message>) -> Vec<Ends> {
    let mut counts: IndexMap<Side, Count> = IndexMap::default();
    for message in messages {
        let count = counts.entry(Side::of(&message)).or_default();
        *if message.is_certain { &mut count.certain } else { &mut count.doubtful } += 1;
    }
    counts.into_iter().map(|(side, count)| Ends { side, count }).collect()
}

/// Messages to or from a rank that is not among `ranks` are left out.
pub(crate) fn unpaired(ranks: &BTreeMap<u32, &[Ends]>) -> Option<Finding> {
    let mut channels: BTreeMap<_, [Count; 2]> = BTreeMap::new();
    for (&rank, &all) in ranks {
        for Ends { side, count } in all.iter().filter(|ends| ranks.contains_key(&ends.side.peer)) {
            channels.entry(side.channel(rank)).or_default()[usize::from(!side.sent)] = *count;
        }
    }
    let imbalance = |((from, to, _, tag), [sent, received]): (_, [Count; 2])| Imbalance {
        from,
        to,
        tag,
        sent: sent.near(received),
        received: received.near(sent),
    };
    let mut uneven: Vec<Imbalance> =
        channels.into_iter().map(imbalance).filter(|it| it.sent != it.received).collect();
    let (count, channels) =
        (uneven.iter().map(|it| it.sent.abs_diff(it.received)).sum(), uneven.len() as u64);
    uneven.truncate(EXAMPLES);
    let finding = Finding::new(Cause::UnpairedMessages { first: uneven, channels }, count);
    (count > 0).then(|| finding.about(Some(Layer::Mpi), None))
}

/// The messages from one rank to another that arrive before they are sent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Early {
    pub(crate) from: u32,
    pub(crate) to: u32,
    count: u64,
    most_ns: Time,
}

/// Only a channel with as many receives as sends says which belong together.
pub(crate) fn early(processes: &[Process]) -> Vec<Early> {
    let ranks: BTreeMap<u32, &List<Message>> =
        processes.iter().filter_map(|p| Some((p.rank?, p.messages.as_ref()?))).collect();
    let certain = || {
        ranks.iter().flat_map(|(&rank, messages)| {
            let is_within = |end: &Message| end.is_certain && ranks.contains_key(&end.peer);
            messages.iter().filter(is_within).map(move |end| (Side::of(&end).channel(rank), end))
        })
    };
    let mut surplus: IndexMap<_, i64> = IndexMap::default();
    for (channel, end) in certain() {
        *surplus.entry(channel).or_default() += if end.sent { 1 } else { -1 };
    }
    // Sorted by channel and time, the nth send belongs to the nth receive.
    let (mut sends, mut receives) = (List::<(usize, Time)>::default(), List::default());
    for (channel, end) in certain() {
        if let Some((index, _, 0)) = surplus.get_full(&channel) {
            if end.sent { &mut sends } else { &mut receives }.push((index, end.time));
        }
    }
    sends.sort();
    receives.sort();
    let (channels, mut pairs) = (surplus.keys(), BTreeMap::new());
    for ((index, sent), (_, received)) in sends.iter().zip(&receives) {
        if sent > received {
            let (from, to, ..) = channels[index];
            let pair = pairs.entry((from, to)).or_insert(Early { from, to, count: 0, most_ns: 0 });
            (pair.count, pair.most_ns) = (pair.count + 1, pair.most_ns.max(sent - received));
        }
    }
    pairs.into_values().collect()
}

pub(crate) fn acausal<'a>(early: impl Iterator<Item = &'a Early> + Clone) -> Option<Finding> {
    let (lead_ns, from, to) = early.clone().map(|it| (it.most_ns, it.from, it.to)).max()?;
    let count = early.map(|it| it.count).sum();
    let finding = Finding::new(Cause::ReceivedBeforeSent { from, to, lead_ns }, count);
    Some(finding.about(Some(Layer::Mpi), None))
}

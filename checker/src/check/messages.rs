//! Sends against receives, from the traces alone.

use std::collections::BTreeMap;

use tracewitness_ledger::Layer;

use crate::model::{Message, Time};
use crate::report::words::{counted, duration, some_of};
use crate::report::{Finding, Kind};

const EXAMPLES: usize = 3;

/// The times of sends and of receives, by sender, receiver, communicator and tag. Messages in one
/// such channel do not overtake each other.
pub(crate) struct Channels(BTreeMap<(u32, u32, u32, i64), [Vec<Time>; 2]>);

impl Channels {
    /// Messages to or from a rank that is not among `ranks` are left out.
    pub(crate) fn new(ranks: &BTreeMap<u32, &[Message]>) -> Self {
        let mut channels: BTreeMap<_, [Vec<Time>; 2]> = BTreeMap::new();
        for (&rank, messages) in ranks {
            for message in messages.iter().filter(|message| ranks.contains_key(&message.peer)) {
                let (from, to) =
                    if message.sent { (rank, message.peer) } else { (message.peer, rank) };
                let ends = channels.entry((from, to, message.comm, message.tag)).or_default();
                ends[usize::from(!message.sent)].push(message.time);
            }
        }
        channels.values_mut().flatten().for_each(|times| times.sort());
        Self(channels)
    }

    pub(crate) fn unpaired(&self) -> Option<Finding> {
        let uneven: Vec<_> =
            self.0.iter().filter(|(_, [sent, received])| sent.len() != received.len()).collect();
        let examples =
            uneven.iter().take(EXAMPLES).map(|((from, to, _, tag), [sent, received])| {
                format!(
                    "rank {from} to {to}, tag {tag}: {} sent, {} received",
                    sent.len(),
                    received.len()
                )
            });
        let examples = some_of(&examples.collect::<Vec<_>>(), uneven.len() as u64, "; ");
        let count: usize =
            uneven.iter().map(|(_, [sent, received])| sent.len().abs_diff(received.len())).sum();
        let message =
            format!("{} with only one end in the trace: {examples}", counted(count, "message"));
        (count > 0).then(|| {
            Finding::error(Kind::Missing, count as u64, message).about(Some(Layer::Mpi), None)
        })
    }

    /// Messages that arrive before they are sent, between the ranks that are `compared`.
    pub(crate) fn acausal(&self, compared: impl Fn(u32, u32) -> bool) -> Option<Finding> {
        let even = self.0.iter().filter(|(key, [sent, received])| {
            sent.len() == received.len() && compared(key.0, key.1)
        });
        let leads = even.flat_map(|(key, [sent, received])| {
            sent.iter().zip(received).map(move |(s, r)| (s - r, key))
        });
        let early: Vec<_> = leads.filter(|(lead, _)| *lead > 0).collect();
        let &(lead, (from, to, ..)) = early.iter().max()?;
        let message = format!(
            "{} received before being sent, by up to {} from rank {from} to rank {to}",
            counted(early.len(), "message"),
            duration(lead),
        );
        Some(
            Finding::error(Kind::ClockSkew, early.len() as u64, message)
                .about(Some(Layer::Mpi), None),
        )
    }
}

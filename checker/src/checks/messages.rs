//! Sends against receives, from the traces alone.

use std::collections::BTreeMap;

use tracewitness_ledger::Layer;
use tracewitness_report::{Cause, Finding, Imbalance};
use tracewitness_trace::{Message, Time};

const EXAMPLES: usize = 3;

/// The sends of one channel, or its receives.
#[derive(Default)]
struct Ends {
    times: Vec<Time>,
    /// How many more there may have been.
    doubtful: usize,
}

impl Ends {
    /// Their number, as near to that of the `others` as doubt allows.
    fn count(&self, others: &Self) -> u64 {
        others.times.len().clamp(self.times.len(), self.times.len() + self.doubtful) as u64
    }
}

/// The sends and the receives, by sender, receiver, communicator and tag. Messages in one
/// such channel do not overtake each other.
pub(crate) struct Channels(BTreeMap<(u32, u32, u32, i64), [Ends; 2]>);

impl Channels {
    /// Messages to or from a rank that is not among `ranks` are left out.
    pub(crate) fn new(ranks: &BTreeMap<u32, &[Message]>) -> Self {
        let mut channels: BTreeMap<_, [Ends; 2]> = BTreeMap::new();
        for (&rank, messages) in ranks {
            for message in messages.iter().filter(|message| ranks.contains_key(&message.peer)) {
                let (from, to) =
                    if message.sent { (rank, message.peer) } else { (message.peer, rank) };
                let ends = channels.entry((from, to, message.comm, message.tag)).or_default();
                let ends = &mut ends[usize::from(!message.sent)];
                if message.is_certain {
                    ends.times.push(message.time);
                } else {
                    ends.doubtful += 1;
                }
            }
        }
        channels.values_mut().flatten().for_each(|ends| ends.times.sort());
        Self(channels)
    }

    pub(crate) fn unpaired(&self) -> Option<Finding> {
        let imbalance = |(&(from, to, _, tag), [sent, received]): (_, &[Ends; 2])| Imbalance {
            from,
            to,
            tag,
            sent: sent.count(received),
            received: received.count(sent),
        };
        let mut uneven: Vec<Imbalance> =
            self.0.iter().map(imbalance).filter(|it| it.sent != it.received).collect();
        let (count, channels) =
            (uneven.iter().map(|it| it.sent.abs_diff(it.received)).sum(), uneven.len() as u64);
        uneven.truncate(EXAMPLES);
        let finding = Finding::new(Cause::UnpairedMessages { first: uneven, channels }, count);
        (count > 0).then(|| finding.about(Some(Layer::Mpi), None))
    }

    /// Messages that arrive before they are sent, between the ranks that are `compared`.
    pub(crate) fn acausal(&self, compared: impl Fn(u32, u32) -> bool) -> Option<Finding> {
        let even = self.0.iter().filter(|(key, [sent, received])| {
            sent.times.len() == received.times.len() && compared(key.0, key.1)
        });
        let leads = even.flat_map(|(key, [sent, received])| {
            sent.times.iter().zip(&received.times).map(move |(s, r)| (s - r, key))
        });
        let early: Vec<_> = leads.filter(|(lead, _)| *lead > 0).collect();
        let &(lead_ns, &(from, to, ..)) = early.iter().max()?;
        let finding =
            Finding::new(Cause::ReceivedBeforeSent { from, to, lead_ns }, early.len() as u64);
        Some(finding.about(Some(Layer::Mpi), None))
    }
}

//! The order of kernels, or of copies, on their streams.

use tracewitness_ledger::Layer;
use tracewitness_report::Reason;
use tracewitness_trace::collections::{HashMap, IndexMap};
use tracewitness_trace::{Time, TrackId};

use crate::align::{Aligned, Fate};
use crate::subject::Subject;
use crate::truth::{EntryId, NameId};

/// For each entry that is out of order, the name that the trace has in its place.
pub(crate) struct StreamOrder(pub(crate) HashMap<EntryId, NameId>);

impl StreamOrder {
    /// Each stream of the ledger must be some stream of the trace, with the same names in order.
    pub(crate) fn new(
        subject: &Subject<'_>,
        aligned: &Aligned,
        layer: Layer,
    ) -> Result<Self, Reason> {
        let Subject { truth, process, .. } = *subject;
        let mut enqueued: IndexMap<Option<u64>, Vec<(Time, NameId, EntryId)>> = IndexMap::default();
        let mut ran: IndexMap<TrackId, Vec<(Time, NameId)>> = IndexMap::default();
        for (lane_id, lane) in
            truth.lanes.iter().filter(|(_, lane)| truth.layer(lane.name) == layer)
        {
            for id in
                truth.in_lane(lane_id).filter(|&id| aligned.matching.fates[id] != Fate::OutOfScope)
            {
                let seen = aligned.seen(id).filter(|_| aligned.matching.fates[id] == Fate::Exact);
                let seen = seen.ok_or(Reason::OrderUnknown)?;
                let queue = truth.arguments_of(id).and_then(|arguments| arguments.queue);
                enqueued.entry(queue).or_default().push((truth.entries[id].t0, lane.name, id));
                ran.entry(process.events[seen.event].track)
                    .or_default()
                    .push((seen.start, lane.name));
            }
        }
        if enqueued.len() != ran.len() {
            return Err(Reason::StreamsDiffer);
        }
        enqueued.values_mut().for_each(|stream| stream.sort());
        ran.values_mut().for_each(|stream| stream.sort());
        let mut ran: Vec<Vec<NameId>> =
            ran.values().map(|stream| stream.iter().map(|&(_, name)| name).collect()).collect();
        let mut unexplained = Vec::new();
        for stream in enqueued.values() {
            match ran
                .iter()
                .position(|names| names.iter().eq(stream.iter().map(|(_, name, _)| name)))
            {
                Some(same) => drop(ran.swap_remove(same)),
                // Equal enqueue times leave the order open.
                None if stream.windows(2).any(|two| two[0].0 == two[1].0) => {}
                None => unexplained.push(stream),
            }
        }
        let mut replaced = HashMap::default();
        for stream in unexplained {
            let agreeing = |names: &&Vec<NameId>| {
                stream.iter().zip(*names).filter(|(own, name)| own.1 == **name).count()
            };
            let likeliest =
                ran.iter().filter(|names| names.len() == stream.len()).max_by_key(agreeing);
            let pairs = stream.iter().zip(likeliest.into_iter().flatten());
            replaced.extend(
                pairs.filter(|(own, name)| own.1 != **name).map(|(&(.., id), &name)| (id, name)),
            );
        }
        Ok(Self(replaced))
    }
}

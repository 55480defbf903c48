//! The ledger's lanes that lie beside an event of the trace, for judging one that has no partner.

use tracewitness_trace::collections::{HashMap, IdVec, id_vec};
use tracewitness_trace::{Time, TrackId};

use crate::align::{Aligned, GroupId};
use crate::truth::{LaneId, Truth};

pub(crate) struct Tracks {
    /// The lanes whose events each group should hold.
    pub(crate) by_group: IdVec<GroupId, Vec<LaneId>>,
    /// The lanes of each of the trace's threads, and when the last of their entries ends.
    by_track: HashMap<Option<TrackId>, (Vec<LaneId>, Time)>,
}

impl Tracks {
    pub(crate) fn new(truth: &Truth, Aligned { groups, threads, .. }: &Aligned) -> Self {
        let by_group = id_vec![Vec::new(); groups.keys.count()];
        let mut tracks = Self { by_group, by_track: HashMap::default() };
        for (id, &lane) in truth.lanes.iter() {
            threads.group(lane, groups).into_iter().for_each(|own| tracks.by_group[own].push(id));
            let track = lane.thread.and_then(|thread| threads.track(thread));
            let (lanes, end) = tracks.by_track.entry(track).or_insert((Vec::new(), Time::MIN));
            lanes.push(id);
            *end = truth.entries.get((usize::from(truth.range(id).end) - 1).into()).t1.max(*end);
        }
        tracks
    }

    pub(crate) fn lanes(&self, track: Option<TrackId>) -> &[LaneId] {
        self.by_track.get(&track).map_or(&[], |known| &known.0)
    }

    /// Up to when the ledger has all events of a thread. Where recording stopped, a call may have
    /// been under way, so that is not the end line's time.
    pub(crate) fn horizon(&self, truth: &Truth, track: Option<TrackId>) -> Time {
        let last = || self.by_track.get(&track).map_or(Time::MIN, |known| known.1);
        if truth.summary.stopped().is_some() { last() } else { Time::MAX }
    }
}

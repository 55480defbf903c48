//! Order and nesting.

use tracewitness_ledger::Layer;

use super::Subject;
use super::align::Aligned;
use super::matching::{Fate, Item, by_end, contain};
use super::tally::{Cause, Tally};
use crate::collections::{HashSet, IndexMap};
use crate::model::Time;
use crate::report::{Kind, words};
use crate::truth::NONE;

const SWAPPED: Cause = Cause::joint(Kind::Nesting, "out of order");
const ESCAPED: Cause = Cause::joint(Kind::Nesting, "wrongly nested");
/// How many enclosing events that this output does not have are looked past.
const MOST_ANCESTORS: usize = 32;

/// Finds displaced events that have taken each other's places, and gives their entries.
pub(super) fn swapped(
    subject: &Subject<'_>,
    aligned: &Aligned,
    tally: &mut Tally<'_>,
) -> HashSet<usize> {
    let truth = subject.truth;
    let mut threads: IndexMap<u32, (Vec<Item>, Vec<Item>)> = IndexMap::default();
    for (index, _) in
        aligned.matching.fates.iter().enumerate().filter(|(_, fate)| **fate == Fate::Displaced)
    {
        let (entry, seen) =
            (truth.entries[index], aligned.groups.seen[aligned.matching.partners[index] as usize]);
        if seen.start <= seen.end && !truth.lane_of(index).encloses {
            let (brackets, events) = threads.entry(truth.lane_of(index).thread).or_default();
            brackets.push(((entry.t0, entry.t1), index));
            events.push((seen.span(), index));
        }
    }
    let mut swapped = HashSet::default();
    for (brackets, events) in threads.into_values() {
        let (count, mut places) = (events.len(), Vec::new());
        contain(&by_end(brackets), &by_end(events), 0, |place, entry| places.push((place, entry)));
        // A few may land in another's bracket by chance; a swap leaves no bracket empty.
        for &(place, entry) in places.iter().filter(|_| places.len() == count) {
            let name = || words::name(truth.name(truth.lane_of(place).name).1);
            tally.entry(SWAPPED, entry, || format!("is in the place of {}", name()));
            swapped.insert(entry);
        }
    }
    swapped
}

/// `sound` says for each entry whether its partner's thread and times are right.
pub(super) fn check(
    subject: &Subject<'_>,
    aligned: &Aligned,
    sound: &[bool],
    tally: &mut Tally<'_>,
) {
    nesting(subject, aligned, sound, tally);
    for layer in
        [Layer::Kernel, Layer::Copy].into_iter().filter(|&l| subject.truth.facts.events_in(l) > 0)
    {
        streams(subject, aligned, layer, tally);
    }
}

/// A call made inside another's bracket was made inside that call.
fn nesting(subject: &Subject<'_>, aligned: &Aligned, sound: &[bool], tally: &mut Tally<'_>) {
    let Subject { truth, reading, .. } = *subject;
    let span = |entry: usize| aligned.groups.seen[aligned.matching.partners[entry] as usize].span();
    let parent =
        |&entry: &usize| Some(truth.parents[entry]).filter(|&p| p != NONE).map(|p| p as usize);
    for (lane, id) in truth.lanes.iter().zip(0..).filter(|(lane, _)| !lane.encloses) {
        // A drifting clock is mapped in whole nanoseconds.
        let tolerance =
            reading.profiler.tolerance(truth.name(lane.name).0) + 2 * Time::from(aligned.drifting);
        for index in truth.range(id).filter(|&index| sound[index]) {
            let mut ancestors = std::iter::successors(parent(&index), parent).take(MOST_ANCESTORS);
            let present = ancestors.find(|&outer| aligned.matching.partners[outer] != NONE);
            let Some(outer) = present.filter(|&outer| sound[outer]) else { continue };
            let (inside, around) = (span(index), span(outer));
            if inside.0 < around.0 - tolerance || inside.1 > around.1 + tolerance {
                let name = || words::name(truth.name(truth.lane_of(outer).name).1);
                tally.entry(ESCAPED, index, || format!("is not inside {}", name()));
            }
        }
    }
}

/// Each stream of the ledger must be some stream of the trace, with the same names in order.
fn streams(subject: &Subject<'_>, aligned: &Aligned, layer: Layer, tally: &mut Tally<'_>) {
    let Subject { truth, process, .. } = *subject;
    let mut enqueued: IndexMap<Option<u64>, Vec<(Time, u32, usize)>> = IndexMap::default();
    let mut ran: IndexMap<u32, Vec<(Time, u32)>> = IndexMap::default();
    for (lane, id) in
        truth.lanes.iter().zip(0..).filter(|(lane, _)| truth.name(lane.name).0 == layer)
    {
        for index in truth.range(id) {
            match aligned.matching.fates[index] {
                Fate::OutOfScope => continue,
                Fate::Exact => {}
                // With events lost or misplaced, the order says nothing new.
                _ => return,
            }
            let (entry, seen) = (
                truth.entries[index],
                aligned.groups.seen[aligned.matching.partners[index] as usize],
            );
            enqueued
                .entry(truth.arguments[entry.arguments].queue)
                .or_default()
                .push((entry.t0, lane.name, index));
            ran.entry(process.events[seen.event as usize].thread)
                .or_default()
                .push((seen.start, lane.name));
        }
    }
    // A runtime may put several streams on one queue, and then nothing can be said.
    if enqueued.len() != ran.len() {
        return;
    }
    enqueued.values_mut().for_each(|stream| stream.sort());
    ran.values_mut().for_each(|stream| stream.sort());
    let mut ran: Vec<Vec<u32>> =
        ran.values().map(|stream| stream.iter().map(|e| e.1).collect()).collect();
    let mut unexplained = Vec::new();
    for stream in enqueued.values() {
        match ran.iter().position(|names| names.iter().eq(stream.iter().map(|event| &event.1))) {
            Some(same) => drop(ran.swap_remove(same)),
            // Equal enqueue times leave the order open.
            None if stream.windows(2).any(|two| two[0].0 == two[1].0) => {}
            None => unexplained.push(stream),
        }
    }
    for stream in unexplained {
        let agreeing =
            |names: &&Vec<u32>| stream.iter().zip(*names).filter(|(a, b)| a.1 == **b).count();
        let likeliest = ran.iter().filter(|names| names.len() == stream.len()).max_by_key(agreeing);
        for (&(_, _, index), &instead) in
            stream.iter().zip(likeliest.into_iter().flatten()).filter(|(a, b)| a.1 != **b)
        {
            let instead = || words::name(truth.name(instead).1);
            tally.entry(SWAPPED, index, || format!("has {} in its place on the stream", instead()));
        }
    }
}

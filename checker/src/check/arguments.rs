//! Bytes, peers, roots, tags and communicators, wherever both sides have them.

use super::Subject;
use super::align::Aligned;
use super::matching::Fate;
use super::tally::{Cause, Tally};
use crate::collections::{HashMap, IndexMap};
use crate::model::{Argument, Time};
use crate::profiler::{ArgumentRule, is_on_device};
use crate::report::{Kind, NotChecked};
use crate::truth::Arguments;

const WRONG: Cause = Cause::per_name(Kind::WrongArgument, "with a wrong argument");
const LACKING: Cause = Cause::per_name(Kind::WrongArgument, "with no arguments");
const WRONG_COMM: Cause = Cause::joint(Kind::WrongArgument, "on the wrong communicator");
const FIELDS: [&str; 4] = ["peer", "root", "tag", "bytes"];
const BYTES: usize = 3;

/// How one label's arguments stand for the ledger's.
struct Convention {
    /// For each of [`FIELDS`], the names that may hold it, as ids in the trace's texts.
    names: [Vec<u32>; 4],
    bytes_times_ranks: bool,
}

impl Convention {
    /// A field of a point-to-point message for which the trace has a place, but no value.
    fn blank(&self, given: &[Argument], real: &Arguments) -> Option<&'static str> {
        let real = [Some(real.peer?), real.root, real.tag, real.bytes];
        let is_blank = |&field: &usize| {
            let mut places =
                given.iter().filter(|a| self.names[field].contains(&a.name)).peekable();
            real[field].is_some() && places.peek().is_some() && places.all(|a| a.value.is_none())
        };
        (0..FIELDS.len()).find(is_blank).map(|field| FIELDS[field])
    }

    fn of(subject: &Subject<'_>, label: u32) -> Self {
        let (trace, default) = (subject.reading.trace, ArgumentRule::default());
        let rule = subject.reading.profiler.argument_rule(trace.words(label).1).unwrap_or(&default);
        let given = [&rule.peer, &rule.root, &rule.tag, &rule.bytes];
        let names = std::array::from_fn(|field| match given[field] {
            Some(names) => names.iter().filter_map(|name| trace.texts.find(name)).collect(),
            None => trace.texts.find(FIELDS[field]).into_iter().collect(),
        });
        Self { names, bytes_times_ranks: rule.bytes_times_ranks }
    }

    /// Each field's value in the trace and what it should be, where both are known.
    fn pairs(&self, given: &[Argument], real: &Arguments, world: u32) -> [Option<(i64, i64)>; 4] {
        let ranks = if self.bytes_times_ranks { real.ranks.unwrap_or(world) } else { 1 };
        let real = [
            real.peer,
            real.root,
            real.tag,
            real.bytes.map(|bytes| bytes.saturating_mul(ranks.into())),
        ];
        std::array::from_fn(|field| {
            self.names[field].iter().find_map(|&name| value(given, name)).zip(real[field])
        })
    }
}

fn value(arguments: &[Argument], name: u32) -> Option<i64> {
    arguments.iter().find(|argument| argument.name == name)?.value
}

/// Says so if the trace has no arguments for calls that had some.
pub(super) fn check(
    subject: &Subject<'_>,
    aligned: &Aligned,
    tally: &mut Tally<'_>,
) -> Option<NotChecked> {
    let Subject { truth, process, reading, header, .. } = *subject;
    let comm_name = reading.trace.texts.find("comm");
    let mut conventions: HashMap<u32, Convention> = HashMap::default();
    let (mut comms, mut unchecked) = (Vec::new(), false);
    for (lane, id) in truth.lanes.iter().zip(0..) {
        let layer = truth.name(lane.name).0;
        let required =
            reading.profiler.arguments_required.contains(&layer) && subject.excusable < u64::MAX;
        let mut sizes = Vec::new();
        // A displaced event's partner is a guess, and its arguments would only repeat that finding.
        let placed = |&index: &usize| {
            matches!(aligned.matching.fates[index], Fate::Exact | Fate::OtherThread)
        };
        for index in
            truth.range(id).filter(|&index| truth.entries[index].arguments != 0).filter(placed)
        {
            let real = &truth.arguments[truth.entries[index].arguments];
            let event = &process.events
                [aligned.groups.seen[aligned.matching.partners[index] as usize].event as usize];
            let given = process.arguments_of(event);
            let is_message = !event.open && (real.peer.is_some() || real.bytes.is_some());
            if given.is_empty() {
                if required && is_message {
                    tally.entry(LACKING, index, String::new);
                }
                unchecked |= is_message && !required;
                continue;
            }
            let convention = conventions
                .entry(event.label)
                .or_insert_with(|| Convention::of(subject, event.label));
            let pairs = convention.pairs(given, real, header.size);
            unchecked |= is_message && pairs.iter().all(Option::is_none);
            if let Some(field) = convention.blank(given, real) {
                tally.entry(WRONG, index, || format!("has no {field}"));
            } else if is_on_device(layer) {
                sizes.extend(pairs[BYTES].map(|pair| (index, pair)));
            } else if pairs.iter().flatten().any(|(given, real)| given != real) {
                tally.entry(WRONG, index, || describe(&pairs));
            } else if let Some((real, given)) =
                real.comm.zip(comm_name.and_then(|name| value(given, name)))
            {
                comms.push((index, real, given));
            }
        }
        copy_sizes(&sizes, tally);
    }
    communicators(subject, &comms, tally);
    unchecked.then(|| NotChecked::new("sizes, peers and tags, where the trace has none"))
}

fn describe(pairs: &[Option<(i64, i64)>; 4]) -> String {
    let wrong = FIELDS.iter().zip(pairs).filter_map(|(field, pair)| {
        pair.filter(|(given, real)| given != real)
            .map(|(given, real)| format!("{field} {given} instead of {real}"))
    });
    format!("has {}", wrong.collect::<Vec<_>>().join(" and "))
}

/// Copies that were in flight together may be paired either way, so a size is wrong only if no
/// other copy of the name accounts for it.
fn copy_sizes(sizes: &[(usize, (i64, i64))], tally: &mut Tally<'_>) {
    let differing = || sizes.iter().filter(|(_, (given, real))| given != real);
    let mut spare: HashMap<i64, usize> = HashMap::default();
    differing().for_each(|(_, (given, _))| *spare.entry(*given).or_default() += 1);
    for &(index, (given, real)) in differing() {
        match spare.get_mut(&real).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            None => {
                tally.entry(WRONG, index, || describe(&[None, None, None, Some((given, real))]))
            }
        }
    }
}

/// The trace numbers communicators in its own way. The world must be the world, each other one
/// must keep one number, and two that are in use at once must not share it.
fn communicators(subject: &Subject<'_>, uses: &[(usize, u32, i64)], tally: &mut Tally<'_>) {
    let truth = subject.truth;
    let mut votes: IndexMap<(u32, i64), (usize, Time, Time)> = IndexMap::default();
    for &(index, real, given) in uses {
        let entry = truth.entries[index];
        let vote = votes.entry((real, given)).or_insert((0, entry.t0, entry.t1));
        *vote = (vote.0 + 1, vote.1.min(entry.t0), vote.2.max(entry.t1));
    }
    votes.sort_by(|_, a, _, b| b.0.cmp(&a.0));
    let world = truth.texts.find("world").zip(subject.process.world);
    let mut numbers: HashMap<u32, i64> = world.into_iter().collect();
    let mut in_use: HashMap<i64, Vec<(Time, Time)>> = HashMap::default();
    for (&(real, given), &(_, from, to)) in &votes {
        let periods = in_use.entry(given).or_default();
        let free = Some(given) != subject.process.world
            && periods.iter().all(|other| to < other.0 || other.1 < from);
        if free && !numbers.contains_key(&real) {
            numbers.insert(real, given);
            periods.push((from, to));
        }
    }
    for &(index, real, given) in
        uses.iter().filter(|(_, real, given)| numbers.get(real) != Some(given))
    {
        let shown = || {
            if Some(given) == subject.process.world {
                "the world".into()
            } else {
                format!("number {given}")
            }
        };
        tally.entry(WRONG_COMM, index, || {
            format!("whose communicator is {}, not {}", shown(), &truth.texts[real])
        });
    }
}

//! The properties `peer`, `root`, `tag` and `bytes`, wherever both sides have them.

use tracewitness_profile::Size;
use tracewitness_report::{Cause, Detail, Property, Reason};
use tracewitness_trace::collections::{List, TextId};
use tracewitness_trace::{Argument, Event, LabelId};

use super::faults::{Faults, Outcome, Reach};
use super::launches::is_pairing_in_doubt;
use super::pairs::Pairs;
use super::survey::forgive_exchanges;
use crate::names::is_probe;
use crate::subject::Subject;
use crate::truth::{Arguments, NameId};

/// The most pairs of arguments that are remembered to agree.
const MOST_AGREEING: usize = 4096;

/// How one label's arguments stand for one of the ledger's fields.
struct Convention {
    label: LabelId,
    /// The names that may hold it; the first that has a value counts.
    names: Vec<TextId>,
    size: Size,
    /// Further arguments that follow from it.
    others: Vec<(TextId, Size)>,
    /// The first name, if an argument of that name and the ledger's value is all that it takes.
    plain: Option<TextId>,
}

impl Convention {
    fn new(subject: &Subject<'_>, label: LabelId, field: Property) -> Self {
        let (trace, own) = (subject.reading.trace, [field.to_string()]);
        let rule = subject.reading.rules.arguments(trace.name(label));
        let names = rule.and_then(|rule| rule.names_of(field)).unwrap_or(&own);
        let of_bytes = rule.filter(|_| field == Property::Bytes);
        let others = of_bytes.iter().flat_map(|rule| &rule.other_sizes);
        let own = Self {
            label,
            names: names.iter().filter_map(|name| trace.texts.find(name)).collect(),
            size: if of_bytes.is_some_and(|rule| rule.bytes_times_ranks) {
                Size::Total
            } else {
                Size::PerRank
            },
            others: others
                .filter_map(|(name, &size)| Some((trace.texts.find(name)?, size)))
                .collect(),
            plain: None,
        };
        let is_plain = own.size == Size::PerRank && own.others.is_empty();
        Self { plain: own.names.first().copied().filter(|_| is_plain), ..own }
    }

    /// The usual case, which needs no further look: the one argument that counts has the value.
    #[inline(always)]
    fn plainly_has(&self, given: &[Argument], value: i64) -> bool {
        let first = given.iter().find(|argument| Some(argument.name) == self.plain);
        value >= 0 && first.is_some_and(|argument| argument.value == Some(value))
    }

    /// The trace's value. `Some(None)` if it has a place for one, and that is blank.
    #[inline]
    fn value(&self, given: &[Argument]) -> Option<Option<i64>> {
        let mut places = self
            .names
            .iter()
            .filter_map(|&name| given.iter().find(|argument| argument.name == name));
        let first = places.next()?;
        Some(first.value.or_else(|| places.find_map(|argument| argument.value)))
    }
}

/// Whether the profiler records every message's arguments, so that one without any has lost them.
pub(super) fn must_have_arguments(
    pairs: &Pairs<'_>,
    name: NameId,
    real: &Arguments,
    event: &Event,
) -> bool {
    let Subject { truth, reading, .. } = *pairs.subject;
    reading.profiler.arguments_required.contains(&truth.layer(name))
        && !pairs.may_have_lost_anything()
        && !event.open
        && !is_probe(truth.name(name).1)
        && (real.has(Property::Peer) || real.has(Property::Bytes))
}

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, field: Property) -> Outcome {
    if let Some(reason) = pairs.none_in_place(name) {
        return Outcome::skipped(reason);
    }
    let (subject, mut faults, mut gap) = (pairs.subject, Faults::new(pairs, name), None);
    let (mut convention, mut wrong) = (None::<Convention>, List::default());
    // Both sides store repeated arguments once, so where they are stored tells a pair that has agreed.
    let mut agreeing =
        vec![None; (subject.truth.count(name) as usize).min(MOST_AGREEING).next_power_of_two()];
    pairs.in_brackets(
        name,
        #[inline(always)]
        |id, entry, event| {
            let Some(stored) = entry.arguments else { return };
            let slot = usize::from(stored) & (agreeing.len() - 1);
            let pair = Some((entry.lane, stored, event.label, event.arguments_key()));
            if agreeing[slot] == pair {
                return;
            }
            let Some(real) = subject.truth.arguments_of(entry) else { return };
            let Some(value) = real.get(field) else { return };
            let given = &*subject.process.arguments_of(event);
            if convention
                .as_ref()
                .is_some_and(|it| it.label == event.label && it.plainly_has(given, value))
            {
                agreeing[slot] = pair;
                return;
            }
            if given.is_empty() && must_have_arguments(pairs, name, &real, event) {
                // One finding serves all of the call's fields.
                match Arguments::FIELDS.into_iter().find(|&first| real.has(first)) {
                    Some(first) if first == field => {
                        faults.entry(Cause::NoArguments, Reach::Name, (id, entry), || None)
                    }
                    _ => faults.reported_elsewhere(),
                }
                return;
            }
            convention.take_if(|known| known.label != event.label);
            let convention =
                convention.get_or_insert_with(|| Convention::new(subject, event.label, field));
            let expected = |size: Size| match size {
                Size::PerRank => value,
                Size::Total => {
                    value.saturating_mul(real.ranks.unwrap_or(subject.header.size).into())
                }
            };
            let other = |&(name, size): &(TextId, Size)| {
                let actual = given.iter().find(|argument| argument.name == name)?.value?;
                (actual != expected(size)).then_some((Some(actual), expected(size)))
            };
            let mut mismatch = None;
            match convention.value(given) {
                // MPI's wildcards are negative, and a trace may have the wildcard or what it matched.
                _ if value < 0 => gap = Some(Reason::NotInLedger),
                Some(Some(actual)) if actual == expected(convention.size) => {}
                // A blank is wrong too in a point-to-point message, which has all of its fields.
                Some(actual) if actual.is_some() || real.has(Property::Peer) => {
                    mismatch = Some((actual, expected(convention.size)))
                }
                _ => gap = Some(Reason::NotInTrace),
            }
            match mismatch.or_else(|| convention.others.iter().find_map(other)) {
                Some(values) if may_be_right(&real, field, values) => {
                    gap = Some(Reason::MayBeRight)
                }
                values => {
                    wrong.extend(values.map(|(actual, expected)| (id, actual, Some(expected))))
                }
            }
        },
    );
    if subject.truth.layer(name).is_on_device() {
        forgive_exchanges(&mut wrong, |id| pairs.batches().overlapping(id));
        if !wrong.is_empty() && is_pairing_in_doubt(pairs, name) {
            return faults.conclude(Some(Reason::OrderUnknown));
        }
    }
    for (id, actual, expected) in &wrong {
        let entry = subject.truth.entries.get(id);
        faults.entry(Cause::WrongValue { field }, Reach::Name, (id, &entry), || {
            Some(Detail::Value { field, actual, expected: expected? })
        });
    }
    faults.conclude(gap)
}

/// Whether a value that is not the ledger's is another true account of the call.
fn may_be_right(real: &Arguments, field: Property, (actual, expected): (Option<i64>, i64)) -> bool {
    match field {
        Property::Bytes => real.at_most && (0..=expected).contains(&actual.unwrap_or(0)),
        Property::Peer | Property::Tag => real.wildcard && actual.is_none_or(|actual| actual < 0),
        _ => false,
    }
}

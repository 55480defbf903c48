//! One layer's coverage over all formats and cases, name by name.

use std::collections::BTreeMap;

use strum::VariantArray;
use tracewitness_ledger::Layer;
use tracewitness_trace::collections::IndexMap;

use super::Item;
use crate::coverage::{Answer, Coverage};
use crate::not_checked::Reason;
use crate::property::Property;
use crate::words::{self, counted, series};

/// So few names are listed, where more are counted.
const FEW: usize = 3;
/// Stands for the row that a layer's further names share.
const OTHER_NAMES: &str = "further names";

/// One property of one name. A later variant outweighs an earlier one.
#[derive(Clone, Copy, PartialEq)]
enum State<'a> {
    Skipped(&'a Reason),
    Verified,
    Withdrawn,
}

type States<'a> = BTreeMap<Property, State<'a>>;

#[derive(Default)]
pub(super) struct Names<'a>(BTreeMap<&'a str, States<'a>>);

/// Why nothing at all is known of a name, if that is so.
fn left_out<'a>(states: &States<'a>) -> Option<&'a Reason> {
    let reason = |state: &State<'a>| match *state {
        State::Skipped(reason) => Some(reason),
        _ => None,
    };
    states.values().map(reason).collect::<Option<Vec<_>>>()?.first().copied()
}

impl<'a> Names<'a> {
    /// A row that `is_void` counts neither for its name nor against it.
    pub(super) fn add(&mut self, row: &'a Coverage, is_void: bool) {
        let states = self.0.entry(row.name.as_deref().unwrap_or(OTHER_NAMES)).or_default();
        // What is right about the few events that are left of a name earns no trust.
        let is_miscounted = row.answers.get(Property::Count) == Some(&Answer::Faulty);
        let answers = row.answers.iter().filter(|(_, answer)| match answer {
            Answer::Skipped(_) => !is_miscounted,
            Answer::Verified => !is_miscounted && !is_void,
            Answer::Faulty => !is_void,
        });
        for (property, answer) in answers {
            let known = states.get(&property).copied();
            let state = match (answer, known) {
                (Answer::Faulty, _) | (_, Some(State::Withdrawn)) => State::Withdrawn,
                (Answer::Verified, _) => State::Verified,
                (Answer::Skipped(reason), _) => known.unwrap_or(State::Skipped(reason)),
            };
            states.insert(property, state);
        }
    }

    /// Takes back the verification of one name's properties, or of all names'.
    pub(super) fn withdraw(&mut self, only: Option<&str>, properties: &[Property]) {
        let reached = self.0.iter_mut().filter(|own| only.is_none_or(|name| name == *own.0));
        for (property, state) in reached.flat_map(|own| own.1) {
            if *state == State::Verified && properties.contains(property) {
                *state = State::Withdrawn;
            }
        }
    }

    pub(super) fn trusted(&self, layer: Layer) -> Option<Item> {
        self.tell(layer, |_, state| state == State::Verified, |_| false)
    }

    /// The properties that were skipped of some names; then the names that were left out, by reason.
    pub(super) fn untested(&self, layer: Layer) -> Vec<Item> {
        let is_skipped = |state| matches!(state, State::Skipped(_));
        let was_skipped = |states: &States<'_>, state: State<'_>| {
            // A finding says already that nothing more is known of events that are lost.
            matches!(state, State::Skipped(reason) if *reason != Reason::NoEventInPlace)
                && left_out(states).is_none()
        };
        let partly = self.tell(layer, was_skipped, |property| {
            self.0.values().filter_map(|states| states.get(&property).copied()).all(is_skipped)
        });
        let mut wholly: IndexMap<&Reason, Vec<&str>> = IndexMap::default();
        for (name, reason) in self.0.iter().filter_map(|own| Some((own.0, left_out(own.1)?))) {
            wholly.entry(reason).or_default().push(name);
        }
        let wholly = wholly.iter().map(|(reason, names)| {
            let is_all = names.len() == self.0.len() && names.len() > FEW;
            let what = if is_all { capital(title(layer)) } else { words::names(names) };
            Item::new(what, reason.to_string())
        });
        partly.into_iter().chain(wholly).collect()
    }

    /// The properties whose state fits. Those that fit for the same names are told together, and
    /// those that `need_no_names` without any.
    fn tell(
        &self,
        layer: Layer,
        fits: impl Fn(&States<'_>, State<'_>) -> bool,
        need_no_names: impl Fn(Property) -> bool,
    ) -> Option<Item> {
        let mut groups: IndexMap<Vec<&str>, Vec<&str>> = IndexMap::default();
        for property in Property::VARIANTS {
            let has_it =
                |states: &States<'_>| states.get(property).is_some_and(|&s| fits(states, s));
            let names: Vec<&str> =
                self.0.iter().filter(|own| has_it(own.1)).map(|own| *own.0).collect();
            if !names.is_empty() {
                let names = if need_no_names(*property) { Vec::new() } else { names };
                groups.entry(names).or_default().push(property.plural());
            }
        }
        let noun = if matches!(layer, Layer::Mpi | Layer::Shmem) { "function" } else { "name" };
        let mut all = Some(format!("the {} used", counted(self.0.len(), noun)));
        let part = |(names, properties): (&Vec<&str>, &Vec<&str>)| match names.is_empty() {
            true => series(properties),
            false => format!("{} of {}", series(properties), self.some(names, &mut all)),
        };
        let why = groups.iter().map(part).collect::<Vec<_>>().join("; ");
        (!why.is_empty()).then(|| Item { what: capital(title(layer)), why })
    }

    /// Some of the layer's names, which are sorted, as briefly as can be. The first count of them
    /// uses up the words for `all`.
    fn some(&self, names: &[&str], all: &mut Option<String>) -> String {
        let listed = |names: &[&str]| series(&Vec::from_iter(names.iter().map(|n| words::name(n))));
        if names.len() <= FEW {
            return listed(names);
        }
        let rest = self.0.keys().copied().filter(|name| names.binary_search(name).is_err());
        match (&Vec::from_iter(rest)[..], all.take()) {
            (rest, all) if rest.len() > FEW => {
                format!("{} of {}", names.len(), all.as_deref().unwrap_or("them"))
            }
            ([], all) => all.unwrap_or("all".into()),
            (rest, all) => format!("{} except {}", all.as_deref().unwrap_or("all"), listed(rest)),
        }
    }
}

/// A layer inside a sentence.
pub(super) fn title(layer: Layer) -> &'static str {
    match layer {
        Layer::Mpi => "MPI",
        Layer::Openmp => "OpenMP",
        Layer::Shmem => "SHMEM",
        Layer::Marker => "ranges",
        Layer::Kernel => "kernels",
        Layer::Copy => "copies",
        Layer::Memory => "allocations",
        other => other.as_str(),
    }
}

pub(super) fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

//! What to trust a profiler for, what not, and what was not tested.
//!
//! Trust is earned name by name: the coverage has the property verified somewhere and faulty
//! nowhere, and no fault [reaches](reach) it. The absence of findings earns nothing.

mod names;
mod reach;

use std::collections::BTreeMap;
use std::{fmt, mem};

use tracewitness_ledger::Layer;
use tracewitness_trace::collections::{HashSet, IndexMap, IndexSet};

use self::names::{Names, capital, title};
use self::reach::Reach;
use crate::coverage::Coverage;
use crate::fault::{self, Fault};
use crate::kind::Kind;
use crate::not_checked::{NotChecked, Reason};
use crate::property::Property;
use crate::report::Evidence;
use crate::words::{self, series};

/// A list shows this many items, and an item this much of its grounds.
const ITEMS_SHOWN: usize = 8;
const GROUND_CHARACTERS: usize = 200;

/// An entry of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What it is about.
    pub what: String,
    /// The grounds.
    pub why: String,
}

impl Item {
    /// Long grounds are cut.
    pub fn new(what: impl Into<String>, why: impl AsRef<str>) -> Self {
        Self { what: what.into(), why: words::cut(why.as_ref(), GROUND_CHARACTERS).into() }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.why.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.what, self.why)
    }
}

/// The three lists of one profiler.
#[derive(Debug, Default)]
pub struct Trust {
    /// What was verified.
    pub trusted: Vec<Item>,
    /// What it gets wrong, the worst first.
    pub distrusted: Vec<Item>,
    /// What the runs say nothing about.
    pub untested: Vec<Item>,
}

/// One of the three lists, as it is shown.
pub struct List {
    /// Its heading.
    pub title: &'static str,
    /// Its first items. A last one counts the rest.
    pub items: Vec<Item>,
    /// What to say if it has none.
    pub if_empty: &'static str,
}

impl Trust {
    /// Each row of coverage comes with its case. `faults` are the profiler's for certain.
    pub fn new<'a>(
        coverage: impl IntoIterator<Item = (&'a str, &'a Coverage)>,
        faults: &[Fault<'_>],
        not_checked: impl IntoIterator<Item = &'a NotChecked>,
    ) -> Self {
        Self::weigh(coverage, faults, not_checked, |_| true)
    }

    /// For each profiler of one verification, under its name and version.
    pub fn of_each(evidence: &Evidence) -> Vec<(String, Self)> {
        let writers: IndexMap<&str, String> =
            evidence.checked.iter().map(|output| (&*output.profiler, output.writer())).collect();
        let owners: IndexMap<&str, &str> =
            evidence.checked.iter().map(|output| (&*output.file, &*output.profiler)).collect();
        let of_one = |name: Option<&str>| {
            let is_its = |file: &Option<String>| {
                let owner = file.as_deref().and_then(|file| owners.get(file));
                owner.is_none_or(|&owner| Some(owner) == name)
            };
            let coverage = evidence.coverage.iter().filter(|row| Some(&*row.profiler) == name);
            let coverage = coverage.map(|row| ("", row));
            let faults = fault::of(evidence.findings.iter().filter(|own| is_its(&own.file)));
            let not_checked = evidence.not_checked.iter().filter(|own| is_its(&own.file));
            let not_checked = evidence.no_verdict.iter().chain(not_checked);
            Self::weigh(coverage, &faults, not_checked, |own| !reach::may_be_anothers(own.cause()))
        };
        if writers.is_empty() {
            return vec![("the profiler".into(), of_one(None))];
        }
        writers.iter().map(|(name, title)| (title.clone(), of_one(Some(name)))).collect()
    }

    fn weigh<'a>(
        coverage: impl IntoIterator<Item = (&'a str, &'a Coverage)>,
        faults: &[Fault<'_>],
        not_checked: impl IntoIterator<Item = &'a NotChecked>,
        is_its_own: impl Fn(&Fault<'_>) -> bool,
    ) -> Self {
        let errors = || faults.iter().filter(|fault| fault.is_error());
        let mut layers: BTreeMap<Layer, Names<'_>> = BTreeMap::new();
        let absent = errors().filter(|own| matches!(reach::of(own.cause()), Reach::Run));
        let void: HashSet<_> =
            absent.flat_map(Fault::sightings).map(|own| (own.0, own.1.layer)).collect();
        for (case, row) in coverage {
            let is_void =
                [None, Some(row.layer)].iter().any(|&layer| void.contains(&(case, layer)));
            layers.entry(row.layer).or_default().add(row, is_void);
        }
        errors().for_each(|fault| withdraw(fault, &mut layers));

        let mut own = Self::default();
        for fault in errors() {
            match is_its_own(fault) {
                true => own.distrust(Item::new(subject(fault), grounds(fault))),
                false => own.untested.push(Item::new("Part of the run", fault.headline())),
            }
        }
        let (mut has_shares, mut limits) = (false, IndexMap::default());
        for NotChecked { reason, .. } in not_checked {
            has_shares |= *reason == Reason::OnlySampleShares;
            if narrows_the_run(reason) {
                limits.entry(mem::discriminant(reason)).or_insert(reason);
            }
        }
        own.untested.extend(limits.values().map(|why| Item::new("Scope", why.to_string())));
        let unused = Layer::ALL.iter().filter(|layer| !layers.contains_key(layer));
        let unused: Vec<&str> = unused.map(|&layer| title(layer)).collect();
        if !layers.is_empty() {
            let others = if unused.is_empty() { "" } else { "; " };
            let what = format!("Calls that the program did not make{others}{}", series(&unused));
            own.untested.push(Item::new(what, ""));
        }
        for (&layer, names) in &layers {
            own.trusted.extend(names.trusted(layer));
            own.untested.extend(names.untested(layer));
        }
        if has_shares && errors().all(|fault| fault.kind() != Kind::Sampling) {
            own.trusted.push(Item::new("Samples", "each planted function's share of the time"));
        }
        own
    }

    /// Faults that spoil the same thing share an item, which gives the worst of them.
    fn distrust(&mut self, item: Item) {
        if self.distrusted.iter().all(|known| known.what != item.what) {
            self.distrusted.push(item);
        }
    }

    /// The lists in their order.
    pub fn lists(&self) -> [List; 3] {
        let list = |title, all: &[Item], if_empty| {
            let mut items = all.to_vec();
            if all.len() > ITEMS_SHOWN + 1 {
                items.truncate(ITEMS_SHOWN);
                items.push(Item::new(format!("And {} more", all.len() - ITEMS_SHOWN), "see below"));
            }
            List { title, items, if_empty }
        };
        let no_fault = match self.trusted.is_empty() {
            true => "Nothing is proved against it.",
            false => "No fault was found in what was verified.",
        };
        let nothing = if self.distrusted.is_empty() { "Nothing was verified." } else { "Nothing." };
        [
            list("Trust it for", &self.trusted, nothing),
            list("Do not trust it for", &self.distrusted, no_fault),
            list("Not tested", &self.untested, "Everything."),
        ]
    }
}

/// Takes back what the coverage has verified, as far as a fault's findings reach.
fn withdraw(fault: &Fault<'_>, layers: &mut BTreeMap<Layer, Names<'_>>) {
    let (properties, is_bound) = match reach::of(fault.cause()) {
        Reach::Names(properties) => (properties.to_vec(), true),
        Reach::Layer(property) => (vec![property], false),
        Reach::Run | Reach::Other(_) => return,
    };
    let places = fault.findings().map(|own| (own.layer, own.name.as_deref().filter(|_| is_bound)));
    for (layer, name) in places.collect::<IndexSet<_>>() {
        let reached = layers.iter_mut().filter(|own| layer.is_none_or(|layer| layer == *own.0));
        reached.for_each(|(_, names)| names.withdraw(name, &properties));
    }
}

/// What a fault keeps the profiler from being trusted for.
fn subject(fault: &Fault<'_>) -> String {
    let layers: Option<IndexSet<Layer>> = fault.findings().map(|finding| finding.layer).collect();
    let layers = layers.map_or("any event".into(), |layers| {
        series(&Vec::from_iter(layers.into_iter().map(title)))
    });
    let names = Some(fault.names()).filter(|names| !names.is_empty()).map(words::names);
    let text = match reach::of(fault.cause()) {
        Reach::Names([Property::Count]) => return names.unwrap_or(layers),
        Reach::Names(_) => format!("arguments of {}", names.unwrap_or(layers)),
        Reach::Layer(property) => format!("{} of {layers}", property.plural()),
        Reach::Run if fault.example.1.layer.is_some() => format!("always recording {layers}"),
        Reach::Run => "always leaving its output".into(),
        Reach::Other(what) => what.to_owned(),
    };
    capital(&text)
}

/// A fault that reaches only its own run says which that is.
fn grounds(fault: &Fault<'_>) -> String {
    let cases = fault.cases();
    match reach::of(fault.cause()) {
        Reach::Run if !cases.is_empty() => {
            let first: Vec<_> = cases.iter().take(2).collect();
            format!("it did not in {}", words::some_of(&first, cases.len() as u64, ", "))
        }
        _ => fault.headline(),
    }
}

/// Whether the reason leaves out ranks, time or the ledger itself, and not just some names.
fn narrows_the_run(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::NothingCompared
            | Reason::LayerInDoubt { .. }
            | Reason::NoPlt { .. }
            | Reason::LedgerEmpty { .. }
            | Reason::NoLedger
            | Reason::LedgerStopped { .. }
            | Reason::OtherRanks { .. }
            | Reason::RankNotCompared { .. }
            | Reason::SkewNeedsAllRanks
            | Reason::OnlySampleShares
    )
}

#[cfg(test)]
mod tests;

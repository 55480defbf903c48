//! One process's part of a trace, held against its ledger. No check knows a file format.
//!
//! Each property has one check, which must answer for each name: verified, faulty, or skipped with
//! a reason. The answers form the [`table`] from which findings, coverage and "not checked" come.

mod arguments;
mod communicators;
mod count;
pub(crate) mod counters;
pub(crate) mod damage;
pub(crate) mod device;
mod excerpt;
mod faults;
mod launches;
pub(crate) mod messages;
mod nesting;
mod pairs;
mod placement;
mod pool;
mod sampling;
pub(crate) mod skew;
pub(crate) mod statistics;
mod streams;
mod survey;
mod table;
mod tally;
mod totals;
pub(crate) mod unwitnessed;
pub(crate) mod waits;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use tracewitness_ledger::Layer;
use tracewitness_report::timeline::Timeline;
use tracewitness_report::{Answer, Cause, Finding, NotChecked, Property, Reason};
use tracewitness_trace::Span;
use tracewitness_trace::collections::{HashSet, IndexSet};

use self::faults::Outcome;
use self::pairs::Pairs;
pub(crate) use self::pool::{Pool, Shared};
pub(crate) use self::table::Table;
use self::tally::Tally;
use self::waits::Waits;
use crate::align::{Aligned, Demand, Fate, Scope, Shift};
use crate::names::plain_name;
use crate::subject::Subject;
use crate::truth::{NameId, Truth};

/// How many names that the ledger never uses are listed for one output.
const UNWITNESSED_LISTED: usize = 50;

type Check = fn(&Pairs<'_>, NameId, Property) -> Outcome;

/// The check of a property; `None` if the events of this name do not have it.
fn check_of(property: Property, truth: &Truth, name: NameId) -> Option<Check> {
    let layer = truth.layer(name);
    let is_instant = || truth.lanes_by_name[name].iter().all(|&lane| truth.lanes[lane].instant);
    let is_work = matches!(layer, Layer::Kernel | Layer::Copy);
    let (applies, check): (bool, Check) = match property {
        Property::Count => (true, count::check),
        Property::Thread => (!layer.is_on_device(), placement::thread),
        Property::Time => (true, placement::time),
        Property::Duration if layer == Layer::Kernel => (true, launches::duration),
        Property::Duration => (!is_instant() && layer != Layer::Memory, placement::duration),
        Property::Nesting => (!layer.is_on_device(), nesting::check),
        Property::Peer | Property::Root | Property::Tag | Property::Bytes => {
            (truth.has_field(name, property), arguments::check)
        }
        Property::Comm => (truth.has_field(name, property), communicators::check),
        Property::Stream => (is_work, streams::check),
        Property::Correlation => (is_work, launches::correlation),
        Property::Shape => (layer == Layer::Kernel, launches::shape),
        Property::Device => (layer.is_on_device(), launches::device),
    };
    applies.then_some(check)
}

fn checks_of(truth: &Truth, name: NameId) -> impl Iterator<Item = (Property, Check)> {
    Property::VARIANTS.iter().filter_map(move |&it| Some((it, check_of(it, truth, name)?)))
}

/// The same, unless no event of the name is compared.
fn owed(truth: &Truth, scope: &Scope, name: NameId) -> impl Iterator<Item = (Property, Check)> {
    let is_compared = truth.lanes_by_name[name].iter().any(|&lane| scope.compares(lane));
    checks_of(truth, name).filter(move |_| is_compared)
}

/// What holding one output against its ledger gave. Nothing in it has a rank or a file yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// How many of the ledger's events were found.
    pub(crate) compared: u64,
    pub(crate) table: Table,
    pub(crate) findings: Vec<Finding>,
    /// What is not checked beyond the table's skips.
    pub(crate) not_checked: Vec<NotChecked>,
    /// The layers of which the output has any event.
    pub(crate) shown: Vec<Layer>,
    /// Layers that it could carry and the ledger has, but of which it has nothing, with the number
    /// of events. Whether that is an error depends on the whole run.
    pub(crate) absent: Vec<(Layer, u64)>,
    /// Missing events that count as damage.
    pub(crate) excused: u64,
    pub(crate) excused_timeline: Option<Box<Timeline>>,
    /// The least and the most that a fitted clock can be behind the ledger's.
    pub(crate) offset: Option<Span>,
    /// Its clock is the ledger's, yet its times lie wholly outside the run and do not fit it.
    pub(crate) from_another_time: bool,
    pub(crate) waits: Waits,
}

pub(crate) fn compare(subject: &Subject<'_>) -> Comparison {
    let sampled = sampling::check(subject);
    let mut result = Comparison {
        compared: sampled.compared,
        findings: Vec::from_iter(sampled.finding),
        not_checked: Vec::from_iter(sampled.not_checked),
        ..Comparison::default()
    };
    if subject.reading.has_only_samples() {
        return result;
    }
    let scope = Scope::new(subject);
    let mut substituted = HashSet::default();
    if subject.reading.trace.capabilities.events {
        let aligned = Aligned::new(subject, &scope);
        substituted
            .extend(aligned.substitutes.iter().map(|(id, _)| subject.process.events.get(id).label));
        events(&Pairs::new(subject, &scope, &aligned), &mut result);
    } else {
        counts(subject, &scope, &mut result);
    }
    let unwitnessed = scope.unwitnessed.iter().filter(|label| !substituted.contains(*label));
    let named = |&label| {
        (scope.layers[label], plain_name(scope.layers[label], subject.reading.trace.name(label)))
    };
    result.not_checked.extend(unwitnessed_names(unwitnessed.map(named).collect()));
    result.absent = absent_layers(subject.truth, &scope);
    result.shown = scope.shown;
    subject.process.forget();
    result
}

/// Fills a name's row. `checked` has the answers for what the output owes.
fn add_row(
    (truth, scope): (&Truth, &Scope),
    name: NameId,
    table: &mut Table,
    checked: impl Iterator<Item = (Property, Answer)>,
) {
    let lanes = &truth.lanes_by_name[name];
    let left_out = lanes.iter().find_map(|&lane| match &scope.demands[lane] {
        Demand::Nothing(reason) => Some(reason),
        _ => None,
    });
    let answers = table.row(truth.name(name), truth.count(name));
    if let Some(reason) = left_out {
        for (property, _) in checks_of(truth, name) {
            answers.add(property, Answer::Skipped(Reason::clone(reason)));
        }
    }
    checked.for_each(|(property, answer)| answers.add(property, answer));
}

fn counts(subject: &Subject<'_>, scope: &Scope, result: &mut Comparison) {
    let counted = totals::by_name(subject, scope);
    for name in subject.truth.names.ids() {
        let mut answer = |property: Property| {
            // A tree can show a wrong nesting, but a flat profile could hide one.
            if property == Property::Nesting
                && let Some(finding) = totals::wrongly_nested(subject, scope, name)
            {
                result.findings.push(finding);
                return Answer::Faulty;
            }
            if property == Property::Duration
                && let Some(finding) = totals::wrong_time(subject, scope, name, counted[name])
            {
                // A wrong unit or another rank's file spoils every row, so the first stands for all.
                let is_first =
                    result.findings.iter().all(|known| known.cause.word() != finding.cause.word());
                result.findings.extend(is_first.then_some(finding));
                return Answer::Faulty;
            }
            if property != Property::Count {
                return Answer::Skipped(Reason::CountsOnly);
            }
            let total = totals::check(subject, scope, name, counted[name]);
            result.compared += total.compared;
            result.excused += total.excused;
            result.findings.extend(total.finding);
            total.answer
        };
        let answers =
            owed(subject.truth, scope, name).map(|(property, _)| (property, answer(property)));
        add_row((subject.truth, scope), name, &mut result.table, answers);
    }
}

fn events(pairs: &Pairs<'_>, result: &mut Comparison) {
    let Pairs { subject, scope, aligned, .. } = *pairs;
    let mut tally = Tally::new(pairs);
    let outcomes = subject.for_each(subject.truth.names.count(), |name: NameId| {
        let own = owed(subject.truth, scope, name);
        Vec::from_iter(own.map(|(property, check)| (property, check(pairs, name, property))))
    });
    for (name, outcomes) in subject.truth.names.ids().zip(outcomes) {
        let answer = |(property, outcome): (Property, Outcome)| {
            result.not_checked.extend(outcome.note.map(|reason| {
                let (layer, name) = subject.truth.name(name);
                NotChecked::new(reason).about(Some(layer), Some(name))
            }));
            tally.add(outcome.faults);
            (property, outcome.answer)
        };
        add_row((subject.truth, scope), name, &mut result.table, outcomes.into_iter().map(answer));
    }
    result.compared += pairs.compared;
    (result.excused, result.excused_timeline) = count::taken_by_damage(pairs);
    match aligned.shift {
        Shift::Fitted(fit) => result.offset = fit.map(|fit| (fit.low, fit.high)),
        Shift::Unexpected(fit) => {
            result.findings.push(Finding::new(
                Cause::OtherClock { early_ns: fit.middle() },
                fit.support as u64,
            ));
        }
        Shift::Known(offset) if aligned.matching.count(Fate::Exact) == 0 => {
            let apart = |(trace, run): (Span, Span)| {
                trace.1.saturating_add(offset) < run.0 || trace.0.saturating_add(offset) > run.1
            };
            result.from_another_time =
                subject.process.extent().zip(subject.truth.span()).is_some_and(apart);
        }
        Shift::Known(_) | Shift::Drifting(_) => {}
    }
    result.findings.extend(placement::inherited(pairs));
    let strays = || {
        let irregular =
            subject.process.irregular().filter(|(id, _)| !aligned.substitutes.contains(*id));
        irregular.map(|(_, event)| event).filter(|event| scope.names[event.label].is_none())
    };
    result.findings.extend(unwitnessed::backwards(subject.reading, strays()));
    if subject.truth.summary.is_whole() && !pairs.may_have_lost_anything() {
        result.findings.extend(unwitnessed::left_open(subject.reading, strays()));
    }
    result.findings.extend(tally.findings());
    result.findings.extend(pairs.flaws.findings(subject.reading, subject.process));
    result.waits = Waits::new(pairs);
}

fn unwitnessed_names(names: IndexSet<(Option<Layer>, &str)>) -> Vec<NotChecked> {
    let listed = names.iter().take(UNWITNESSED_LISTED);
    let listed =
        listed.map(|&(layer, name)| NotChecked::new(Reason::Unwitnessed).about(layer, Some(name)));
    let more = names.len().saturating_sub(UNWITNESSED_LISTED) as u64;
    listed
        .chain((more > 0).then(|| NotChecked::new(Reason::MoreUnwitnessed { names: more })))
        .collect()
}

fn absent_layers(truth: &Truth, scope: &Scope) -> Vec<(Layer, u64)> {
    let mut absent = BTreeMap::new();
    for (id, lane) in truth.lanes.iter() {
        if matches!(&scope.demands[id], Demand::Nothing(reason) if **reason == Reason::LayerAbsent)
        {
            *absent.entry(truth.layer(lane.name)).or_default() += truth.in_lane(id).len() as u64;
        }
    }
    absent.into_iter().collect()
}

//! The formats that one process wrote must hold the same events.

use std::hash::Hash;
use std::sync::Arc;

use tracewitness_ledger::Layer;
use tracewitness_profile::{Profiler, Rules};
use tracewitness_report::{Cause, CountPair, Finding};
use tracewitness_trace::collections::{IndexMap, IndexSet};
use tracewitness_trace::{Time, Trace};

use super::run::Run;
use crate::digest::{Contents, Examined, LabelContents, Sum};
use crate::discover::{Located, SourceId};
use crate::names::{has_standard_names, may_be_cut_from};
use crate::paths::number_of;

const EXAMPLES: usize = 3;
/// A profile and a trace read the clock apart, and a thread may lose its core between the readings.
const DESCHEDULED: Time = 100_000_000;

/// No process writes more outputs than this.
const MOST_OUTPUTS: usize = 32;

type Name<'a> = (Option<Layer>, &'a str);
/// A process's part of a source.
type Place<'a> = (SourceId, &'a Located, &'a Contents);

/// One process in one format.
struct Output<'a> {
    id: SourceId,
    located: &'a Located,
    source: &'a Examined,
    profiler: Arc<Profiler>,
    contents: &'a Contents,
    /// For each name: its ranges, then its instants.
    sums: IndexMap<Name<'a>, [Sum; 2]>,
}

/// A name on which an output differs from another, with both counts.
type Difference<'a> = (Name<'a>, u64, u64);

pub(super) fn check(run: &Run<'_>, comparable: &[SourceId]) -> Vec<Finding> {
    let mut pids: IndexMap<_, Vec<Place<'_>>> = IndexMap::default();
    for &id in comparable {
        let (located, source) = (&run.inventory.sources[id], &run.sources[id]);
        let Some(writer) = &source.writer else { continue };
        let all = source.processes.iter().filter_map(|process| process.contents.as_deref());
        for contents in all.filter(|contents| contents.pid.is_some()) {
            pids.entry((contents.pid, &writer.name)).or_default().push((id, located, contents));
        }
    }
    // Many hosts or containers have used one pid.
    let hosts = pids.into_values().flat_map(|all| {
        let is_known = all.iter().all(|(.., contents)| contents.host.is_some());
        apart(all, move |(.., contents)| contents.host.as_ref().filter(|_| is_known))
    });
    let dirs = hosts.flat_map(|all| apart(all, |(_, located, _)| &located.dir));
    let processes = dirs.flat_map(|all| apart(all, |(_, located, _)| number_of(&located.name)));
    let mut findings = Vec::new();
    for all in processes.filter(|all| all.iter().any(|own| own.1.format() != all[0].1.format())) {
        let outputs: Vec<_> = all.into_iter().filter_map(|own| Output::new(run, own)).collect();
        for own in &outputs {
            let found = own.disagreement(&outputs).into_iter().chain(own.isolation(&outputs));
            let found = found.chain(own.wrong_total(&outputs));
            findings.extend(found.map(|finding| run.place(finding, own.contents.rank, own.id)));
        }
    }
    findings
}

/// Divides outputs by a key, if they are too many to be one process's.
fn apart<'a, K: Hash + Eq>(
    all: Vec<Place<'a>>,
    key: impl Fn(Place<'a>) -> K,
) -> Vec<Vec<Place<'a>>> {
    if all.len() <= MOST_OUTPUTS {
        return vec![all];
    }
    let mut groups: IndexMap<K, Vec<_>> = IndexMap::default();
    all.into_iter().for_each(|own| groups.entry(key(own)).or_default().push(own));
    groups.into_values().collect()
}

impl<'a> Output<'a> {
    fn new(run: &'a Run<'_>, (id, located, contents): Place<'a>) -> Option<Self> {
        let mut sums: IndexMap<Name<'_>, [Sum; 2]> = IndexMap::default();
        for label in &contents.labels {
            let [ranges, instants] = sums.entry((label.layer, &label.name)).or_default();
            (*ranges, *instants) = (*ranges + label.ranges, *instants + label.instants);
        }
        let (source, profiler) = (&run.sources[id], run.profiler(id)?);
        Some(Self { id, located, source, profiler, contents, sums })
    }

    /// An output is blamed once, and only if no more formats side with it than with the other.
    fn disagreement(&self, outputs: &[Self]) -> Option<Finding> {
        let allies = |own: &Self| {
            outputs
                .iter()
                .filter(|other| own.is_beside(other) && own.differences(other).is_empty())
                .count()
        };
        outputs.iter().filter(|other| self.is_beside(other)).find_map(|other| {
            let mut differences = self.differences(other);
            let support = (!differences.is_empty()).then(|| allies(self).cmp(&allies(other)))?;
            let is_later = self.located.format() > other.located.format();
            differences.retain(|&(_, here, there)| {
                support.is_lt() || support.is_eq() && (here < there || here == there && is_later)
            });
            (!differences.is_empty()).then(|| finding(other, &differences))
        })
    }

    /// The first call whose total time in this profile is less than half of what the events of a
    /// trace add up to, or more than twice.
    fn wrong_total(&self, outputs: &[Self]) -> Option<Finding> {
        let is_trace = |other: &&Self| other.source.capabilities.events && self.is_beside(other);
        let trace = outputs.iter().find(is_trace).filter(|_| !self.source.capabilities.events)?;
        let mut calls =
            trace.contents.labels.iter().filter(|l| l.layer.is_some_and(has_standard_names));
        calls.find_map(|events| {
            let count = (events.ranges + events.instants).count;
            let is_its_row = |row: &&LabelContents| row.name == events.name && row.time.is_some();
            let row = self.contents.labels.iter().find(is_its_row)?;
            let ((least, most), (sum, _)) =
                row.time.zip(events.time).filter(|_| row.ranges.count == count)?;
            let slack = DESCHEDULED.saturating_mul(count as Time);
            let (low, high) = (sum.saturating_sub(slack), sum.saturating_add(slack));
            let (low, high) = (low.min(sum / 2), high.max(sum.saturating_mul(2)));
            let (actual_ns, bound_ns) =
                if most > high { (most, high) } else { (least < low).then_some((least, low))? };
            let cause = Cause::WrongTotal { call: row.name.clone(), actual_ns, bound_ns };
            Some(Finding::new(cause, count).about(events.layer, Some(&row.name)))
        })
    }

    /// An output that has the pid of the others beside it, and shares its time with none.
    fn isolation(&self, outputs: &[Self]) -> Option<Finding> {
        let apart: Vec<&Self> =
            outputs.iter().filter(|other| self.is_at_another_time(other)).collect();
        let is_odd = apart.len() > 1
            || apart.iter().any(|other| other.located.format() < self.located.format());
        (is_odd && !outputs.iter().any(|other| self.is_beside(other))).then(|| {
            Finding::new(
                Cause::FormatsApart { other: apart[0].located.path().display().to_string() },
                0,
            )
        })
    }

    /// Whether two outputs with one pid are two formats of one process, not two runs or hosts.
    fn is_beside(&self, other: &Self) -> bool {
        let (a, b, same_dir) =
            (self.contents, other.contents, self.located.dir == other.located.dir);
        self.located.format() != other.located.format()
            && a.host.as_ref().zip(b.host.as_ref()).map_or(same_dir, |(a, b)| a == b)
            && a.extent.zip(b.extent).map_or(same_dir, |(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }

    fn is_at_another_time(&self, other: &Self) -> bool {
        self.located.format() != other.located.format()
            && self.located.dir == other.located.dir
            && self
                .contents
                .extent
                .zip(other.contents.extent)
                .is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0)
    }

    fn differences(&self, other: &Self) -> Vec<Difference<'a>> {
        let timed = self.source.capabilities.events && other.source.capabilities.events;
        // A mode is the same for both formats, so the rules are those of a trace that shows none.
        let sides = [self, other].map(|side| {
            (side, Rules::new(&side.profiler, side.located.format(), &Trace::default()))
        });
        let names: IndexSet<Name<'a>> =
            self.sums.keys().chain(other.sums.keys()).copied().collect();
        let differs = |name: Name<'a>| {
            // A profile cannot tell a call from the ranges of the same name.
            if !timed && names.contains(&(Some(Layer::Marker), name.1)) {
                return None;
            }
            let [instants, other_instants] =
                sides.each_ref().map(|(side, rules)| side.covers(rules, name, timed));
            let with_instants = instants? & other_instants?;
            let [here, there] = [self, other].map(|side| {
                let [ranges, instants] = side.sums.get(&name).copied().unwrap_or_default();
                if with_instants { ranges + instants } else { ranges }
            });
            let fewer = if here.count < there.count { self } else { other };
            if !timed && here.count.abs_diff(there.count) <= fewer.under_cut_labels(name.1) {
                return None;
            }
            // Some writers cut kernels that overlap, so only the host's times must be equal.
            let is_exact = timed && name.0.is_some_and(|layer| !layer.is_on_device());
            (here.count != there.count || is_exact && here.times != there.times).then_some((
                name,
                here.count,
                there.count,
            ))
        };
        names.iter().copied().filter_map(differs).collect()
    }

    fn under_cut_labels(&self, name: &str) -> u64 {
        let cut = self.sums.iter().filter(|((_, label), _)| may_be_cut_from(label, name));
        cut.fold(0, |sum, (_, [ranges, _])| sum.saturating_add(ranges.count))
    }

    /// Whether this output must have a name's ranges, and if so whether its instants too.
    fn covers(&self, rules: &Rules<'_>, name: Name<'a>, timed: bool) -> Option<bool> {
        // Outside the ledger's layers nothing says which format carries what; and a profile may
        // name OpenMP's events in a way of its own.
        let Some(layer) = name.0.filter(|&layer| timed || layer != Layer::Openmp) else {
            return (timed && self.sums.contains_key(&name)).then_some(true);
        };
        let records = |instant| rules.unrecorded((layer, name.1), instant).is_none();
        let is_kept = !self.source.capabilities.file_per_layer || self.contents.shows(layer);
        (self.profiler.layers(self.located.format()).contains(&layer) && is_kept && records(false))
            .then(|| records(true))
    }
}

fn finding(other: &Output<'_>, differences: &[Difference<'_>]) -> Finding {
    let first = differences.iter().take(EXAMPLES).map(|&((_, name), here, there)| CountPair {
        name: name.to_owned(),
        here,
        there,
    });
    let other = other.located.path().display().to_string();
    let cause =
        Cause::FormatsDisagree { other, first: first.collect(), names: differences.len() as u64 };
    let count = differences
        .iter()
        .map(|&(_, here, there)| here.abs_diff(there).max(1))
        .fold(0, u64::saturating_add);
    let (layer, name) = (differences.len() == 1).then_some(differences[0].0).unzip();
    Finding::new(cause, count).about(layer.flatten(), name)
}

//! The formats that one process wrote must hold the same events.

use tracewitness_ledger::Layer;

use super::digest::{Digest, ProcessDigest, Sum};
use crate::collections::{IndexMap, IndexSet};
use crate::profiler::is_on_device;
use crate::report::words::{self, some_of};
use crate::report::{Finding, Kind};

const EXAMPLES: usize = 3;

#[derive(Clone, Copy)]
struct Output<'a> {
    file: &'a Digest<'a, 'a>,
    process: &'a ProcessDigest,
}

/// A name on which an output differs from another.
struct Difference<'a> {
    key: &'a (Option<Layer>, String),
    own: u64,
    other: u64,
}

pub(super) fn check<'a>(digests: &'a [Digest<'a, 'a>]) -> Vec<Finding> {
    let mut processes: IndexMap<_, Vec<Output<'a>>> = IndexMap::default();
    for file in digests.iter().filter(|digest| digest.comparable) {
        for process in file.processes.iter().filter(|process| process.pid.is_some()) {
            processes
                .entry((process.pid, &file.profiler.name))
                .or_default()
                .push(Output { file, process });
        }
    }
    let mut findings = Vec::new();
    for outputs in processes.values() {
        // An output is blamed once, and only if no more formats side with it than with the other.
        let allies = |own: &Output<'a>| {
            outputs.iter().filter(|o| own.is_beside(o) && own.differences(o).is_empty()).count()
        };
        for own in outputs {
            let blamed = outputs.iter().filter(|other| own.is_beside(other)).find_map(|other| {
                let (outvoted, tied) = (allies(own) < allies(other), allies(own) == allies(other));
                let mut differences = own.differences(other);
                let is_later = own.file.source.format > other.file.source.format;
                differences.retain(|d| {
                    outvoted || tied && (d.own < d.other || d.own == d.other && is_later)
                });
                (!differences.is_empty()).then(|| own.finding(other, &differences))
            });
            findings.extend(blamed);
            let apart = outputs.iter().filter(|other| own.is_at_another_time(other));
            let (apart, near) =
                (apart.collect::<Vec<_>>(), outputs.iter().filter(|o| own.is_beside(o)));
            let is_odd = apart.len() > 1
                || apart.iter().any(|o| o.file.source.format < own.file.source.format);
            if is_odd && near.count() == 0 {
                findings.push(own.apart_from(apart[0]));
            }
        }
    }
    findings
}

impl<'a> Output<'a> {
    /// Whether two outputs with one pid are two formats of one process, not two runs or hosts.
    fn is_beside(&self, other: &Self) -> bool {
        let (a, b) = (self.process, other.process);
        let same_dir = self.file.source.path().parent() == other.file.source.path().parent();
        self.file.source.format != other.file.source.format
            && a.host.as_ref().zip(b.host.as_ref()).map_or(same_dir, |(a, b)| a == b)
            && a.extent.zip(b.extent).map_or(same_dir, |(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }

    fn is_at_another_time(&self, other: &Self) -> bool {
        let extents = self.process.extent.zip(other.process.extent);
        self.file.source.format != other.file.source.format
            && self.file.source.path().parent() == other.file.source.path().parent()
            && extents.is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0)
    }

    /// In a container every run has the same pids, so this proves no fault.
    fn apart_from(&self, other: &Self) -> Finding {
        let message = format!(
            "it has the pid of {}, but is from another time, so the two were not compared",
            other.file.source.path().display()
        );
        Finding::warning(Kind::Time, 0, message)
            .at(self.process.rank, self.file.source.path())
            .advising("if both are of one run, one has a wrong clock or unit")
    }

    fn differences(&self, other: &Self) -> Vec<Difference<'a>> {
        let timed = !self.file.source.format.has_counts_only()
            && !other.file.source.format.has_counts_only();
        let keys: IndexSet<_> =
            self.process.names.keys().chain(other.process.names.keys()).collect();
        let differs = |key: &'a (Option<Layer>, String)| {
            let [instants, other_instants] = [self, other].map(|output| output.covers(key, timed));
            let instants = instants? && other_instants?;
            let [own, theirs] = [self, other].map(|output| {
                let sums = output.process.names.get(key).copied().unwrap_or_default();
                sums[0] + if instants { sums[1] } else { Sum::default() }
            });
            // Some writers cut kernels that overlap, so only the host's times must be equal.
            let exact = timed && key.0.is_some_and(|layer| !is_on_device(layer));
            let differ = own.count != theirs.count || exact && own.times != theirs.times;
            differ.then_some(Difference { key, own: own.count, other: theirs.count })
        };
        keys.into_iter().filter_map(differs).collect()
    }

    /// Whether this output must have a name's ranges, and if so whether its instants too.
    fn covers(&self, key: &(Option<Layer>, String), timed: bool) -> Option<bool> {
        let (profiler, format) = (self.file.profiler, self.file.source.format);
        // Outside the ledger's layers nothing says which format carries what.
        let Some(layer) = key.0 else {
            return (timed && self.process.names.contains_key(key)).then_some(true);
        };
        // A mode is the same for both formats, so only the rules without one matter.
        let (no_mode, name) = (crate::model::Trace::default(), (layer, key.1.as_str()));
        let records = |instant| profiler.unrecorded(format, &no_mode, name, instant).is_none();
        // CSV has a file for each domain, and people keep only those that they need.
        let kept = format != crate::read::Format::Csv || self.file.shows(layer);
        (profiler.layers(format).contains(&layer) && kept && records(false)).then(|| records(true))
    }

    fn finding(&self, other: &Self, differences: &[Difference<'a>]) -> Finding {
        let kind = match &differences[0] {
            first if first.own < first.other => Kind::Missing,
            first if first.own > first.other => Kind::Surplus,
            _ => Kind::Time,
        };
        let example = |d: &Difference<'a>| match d.own == d.other {
            true => format!("{} has other times", words::name(&d.key.1)),
            false => format!("{} {} here and {} there", d.own, words::name(&d.key.1), d.other),
        };
        let examples: Vec<String> = differences.iter().take(EXAMPLES).map(example).collect();
        let examples = some_of(&examples, differences.len() as u64, "; ");
        let message = format!(
            "it disagrees with {} of the same process: {examples}",
            other.file.source.path().display()
        );
        let count =
            differences.iter().map(|d| d.own.abs_diff(d.other).max(1)).fold(0, u64::saturating_add);
        let only = (differences.len() == 1).then_some(differences[0].key);
        let mut finding =
            Finding::error(kind, count, message).at(self.process.rank, self.file.source.path());
        finding = finding.about(only.and_then(|key| key.0), only.map(|key| key.1.as_str()));
        self.file.profiler.annotate(self.file.source.format, &mut finding);
        finding.advising("one of the two writers is wrong; a run with a ledger shows which")
    }
}

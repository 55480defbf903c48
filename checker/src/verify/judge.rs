//! Reading each source, and holding each of its processes against its ledger.
//!
//! Sources that belong to one rank form a job, so that a ledger is read once and only the ranks in
//! flight are in memory.

use std::collections::BTreeMap;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Options;
use super::ledgers::{Ledger, Ledgers, Role};
use super::pairing::{Owner, Pairing, Placed};
use crate::check::messages::Channels;
use crate::check::{self, Comparison, Reading, Subject, damage, skew};
use crate::collections::IndexMap;
use crate::error::Error;
use crate::model::{Process, Trace};
use crate::profiler::Profiler;
use crate::progress;
use crate::read::{Format, Source};
use crate::report::{Finding, Kind, NotChecked};

/// A ledger of this size is read on a thread of its own, beside the first trace.
const LARGE_LEDGER_BYTES: u64 = 1 << 20;

/// A source that has been read.
pub(super) struct Examined<'a> {
    pub(super) placed: Placed<'a>,
    /// `None` if it was not read, for the reason in `not_checked`.
    pub(super) profiler: Option<&'a Profiler>,
    pub(super) parts: Vec<Part>,
    /// Findings about the file as a whole. They count if it turns out to belong to the run.
    pub(super) findings: Vec<Finding>,
    pub(super) not_checked: Vec<NotChecked>,
    /// It may have lost events through damage.
    pub(super) damaged: bool,
}

/// One process in a source.
pub(super) struct Part {
    pub(super) owner: Owner,
    pub(super) pid: Option<u64>,
    /// Present if the owner is a judged ledger.
    pub(super) comparison: Option<Comparison>,
    /// For another process's part: how many of its events are in layers of the ledger that it lies
    /// with, and whether they are from the time of that run.
    pub(super) intruding: u64,
    pub(super) concurrent: bool,
}

impl Part {
    pub(super) fn ledger(&self) -> Option<usize> {
        match self.owner {
            Owner::Proven(ledger) | Owner::Presumed(ledger) => Some(ledger),
            Owner::Stranger | Owner::Unknown => None,
        }
    }
}

/// The first `given` sources lie in the user's paths.
pub(super) fn all<'a>(
    sources: &'a [Source],
    given: usize,
    ledgers: &Ledgers,
    options: &'a Options,
) -> Result<Vec<Examined<'a>>, Error> {
    let size = |path: &std::path::Path| path.metadata().map_or(0, |file| file.len());
    let bytes =
        sources.iter().map(Source::bytes).chain(ledgers.judged().map(|ledger| size(&ledger.path)));
    let judge = Judge { ledgers, options, progress: progress::bar(bytes.sum()) };
    let mut jobs: IndexMap<Result<usize, usize>, Vec<Placed<'a>>> = IndexMap::default();
    for (index, source) in sources.iter().enumerate() {
        let placed = Placed::new(source, index < given, ledgers);
        jobs.entry(placed.likely_ledger(ledgers).ok_or(index)).or_default().push(placed);
    }
    let run = |(ledger, sources): (Result<usize, usize>, Vec<Placed<'a>>)| {
        let ledger = ledger
            .ok()
            .map(|index| &ledgers.all[index])
            .filter(|ledger| ledger.role == Role::Judged);
        let load = || ledger.map(|ledger| ledger.truth(&judge.progress)).transpose();
        let examine = || {
            sources.into_iter().map(|placed| judge.source(placed)).collect::<Result<Vec<_>, _>>()
        };
        // The loaded ledger is held until the job's last source is done.
        if ledger.is_some_and(|ledger| size(&ledger.path) >= LARGE_LEDGER_BYTES) {
            std::thread::scope(|scope| {
                let _held = scope.spawn(load);
                examine()
            })
        } else {
            let _held = load()?;
            examine()
        }
    };
    let jobs: Vec<_> = jobs.into_iter().collect();
    let examined: Vec<Vec<Examined<'a>>> =
        jobs.into_par_iter().with_max_len(1).map(run).collect::<Result<_, _>>()?;
    ledgers
        .all
        .par_iter()
        .filter(|ledger| ledger.role == Role::Judged)
        .try_for_each(|l| l.facts().map(drop))?;
    Ok(examined.into_iter().flatten().collect())
}

struct Judge<'l, 'a> {
    ledgers: &'l Ledgers,
    options: &'a Options,
    progress: ProgressBar,
}

impl<'a> Judge<'_, 'a> {
    fn source(&self, placed: Placed<'a>) -> Result<Examined<'a>, Error> {
        let (source, ledgers) = (placed.source, self.ledgers);
        let unread = |placed: Placed<'a>, reason: Option<&str>| {
            let not_checked = reason.map(NotChecked::new).into_iter().collect();
            Ok(Examined {
                placed,
                profiler: None,
                parts: Vec::new(),
                findings: Vec::new(),
                not_checked,
                damaged: false,
            })
        };
        let likely = placed.likely_ledger(ledgers).map(|index| &ledgers.all[index]);
        match likely.map(|ledger| ledger.role) {
            _ if source.format.converted().is_some() => return unread(placed, None),
            _ if placed.home.is_none()
                && ledgers.broken.iter().any(|dir| placed.dir.starts_with(dir)) =>
            {
                return unread(placed, Some("its ledger cannot be read"));
            }
            Some(Role::Leftover) => {
                return unread(placed, Some("it is left over from an earlier run"));
            }
            Some(Role::Sibling) if !placed.given => return unread(placed, None),
            _ => {}
        }
        let trace = source.read(&self.progress)?;
        let attached = likely.or(ledgers.judged().next()).and_then(|ledger| ledger.attached());
        let profiler = self.options.profilers.recognise(source.format, &trace, attached);
        if let Some(reason) = profiler.unjudgeable(source.format, &trace)
            && !(trace.unjudgeable.is_none()
                && profiler.has_only_samples(source.format, &trace)
                && self.has_planted_time(likely)?)
        {
            return unread(placed, Some(reason));
        }
        let layers = profiler.classify(&trace);
        let reading = Reading { trace: &trace, format: source.format, profiler, layers: &layers };
        let parts = self.parts(&placed, reading)?;
        let comparisons = || parts.iter().filter_map(|part| part.comparison.as_ref());
        let damaged = damage::excusable(&trace) > 0;
        let absent =
            comparisons().flat_map(|c| &c.absent).map(|absent| absent.1).filter(|_| damaged);
        let lost = comparisons().map(|comparison| comparison.excused).chain(absent).sum();
        let explained =
            comparisons().flat_map(|c| &c.findings).any(|finding| finding.kind == Kind::Missing);
        let mut findings = damage::findings(&trace, lost, explained);
        if let Some(finding) = findings.iter_mut().find(|finding| finding.is_error()) {
            finding.timeline = comparisons().find_map(|c| c.excused_timeline.clone());
        }
        let mut not_checked = Vec::new();
        findings.extend(self.clocks(reading, &parts, &mut not_checked));
        Ok(Examined { placed, profiler: Some(profiler), parts, findings, not_checked, damaged })
    }

    fn has_planted_time(&self, likely: Option<&Ledger>) -> Result<bool, Error> {
        let ledger = likely.or(self.ledgers.judged().next());
        ledger.map_or(Ok(false), |ledger| Ok(!ledger.facts()?.planted.is_empty()))
    }

    fn parts(&self, placed: &Placed<'_>, reading: Reading<'_>) -> Result<Vec<Part>, Error> {
        let (ledgers, trace) = (self.ledgers, reading.trace);
        let pairing = Pairing { placed, reading, ledgers, progress: &self.progress };
        let mut parts = Vec::new();
        for process in &trace.processes {
            let owner = pairing.owner(process)?;
            parts.push(Part {
                owner,
                pid: process.pid,
                comparison: None,
                intruding: 0,
                concurrent: false,
            });
        }
        let is_judged = |index: &usize| ledgers.all[*index].role == Role::Judged;
        let host = placed.home.or_else(|| parts.iter().filter_map(Part::ledger).find(is_judged));
        if let Some(host) = host {
            for (part, process) in parts
                .iter_mut()
                .zip(&trace.processes)
                .filter(|(part, _)| part.ledger() != Some(host))
            {
                let facts = ledgers.all[host].facts()?;
                let witnessed = |label: u32| {
                    reading.layers[label as usize].is_some_and(|l| facts.events_in(l) > 0)
                };
                part.intruding = process
                    .occurrences()
                    .filter(|(label, _)| witnessed(*label))
                    .map(|o| o.1)
                    .fold(0, u64::saturating_add);
                part.concurrent =
                    process.extent().zip(facts.span).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1);
            }
        }
        // Events that were filed under a pid of nobody's are the same ones that their owner lacks.
        let strays = parts
            .iter()
            .filter(|part| part.owner == Owner::Stranger && !reading.format.holds_many_ranks());
        let excusable =
            strays.map(|part| part.intruding).fold(damage::excusable(trace), u64::saturating_add);
        // In a file that several ranks wrote over each other, the mix is the finding and not the gaps.
        let mixed =
            parts.iter().filter_map(Part::ledger).count() > 1 && !reading.format.holds_many_ranks();
        let overwritten = mixed && placed.home.is_none() && reading.format == Format::Csv;
        let excusable = if overwritten { u64::MAX } else { excusable };
        let rank = |index: usize| ledgers.all[index].header.rank;
        let belongs =
            |&index: &usize| !mixed || placed.home.is_none_or(|home| rank(home) == rank(index));
        let compare = |(part, process): (&mut Part, &Process)| {
            let index = part.ledger().filter(is_judged).filter(belongs);
            part.comparison =
                index.map(|index| self.compare(index, process, reading, excusable)).transpose()?;
            Ok::<(), Error>(())
        };
        match &mut parts[..] {
            [only] => compare((only, &trace.processes[0]))?,
            several => several.par_iter_mut().zip(&trace.processes).try_for_each(compare)?,
        }
        Ok(parts)
    }

    fn compare(
        &self,
        index: usize,
        process: &Process,
        reading: Reading<'_>,
        excusable: u64,
    ) -> Result<Comparison, Error> {
        let ledger = &self.ledgers.all[index];
        let truth = ledger.truth(&self.progress)?;
        let is_foreign = |tid: u64| self.ledgers.with_pid(tid).iter().any(|&other| other != index);
        let header = &ledger.header;
        Ok(check::compare(&Subject {
            reading,
            process,
            header,
            truth: &truth,
            is_foreign: &is_foreign,
            excusable,
            with_timelines: self.options.timelines,
        }))
    }

    /// Skew between the ranks of one file: measured on one host, inferred from messages across hosts.
    fn clocks(
        &self,
        reading: Reading<'_>,
        parts: &[Part],
        not_checked: &mut Vec<NotChecked>,
    ) -> Option<Finding> {
        let header = |part: &Part| Some(&self.ledgers.all[part.ledger()?].header);
        let fitted = parts.iter().filter_map(|part| {
            let comparison = part.comparison.as_ref()?;
            Some(skew::Part {
                header: header(part)?,
                offset: comparison.offset?,
                events: comparison.compared,
                span: self.ledgers.all[part.ledger()?].facts().ok()?.span?,
            })
        });
        let fitted: Vec<skew::Part<'_>> = fitted.collect();
        if fitted.len() == 1 && parts.iter().filter(|part| part.ledger().is_some()).count() > 1 {
            not_checked.push(NotChecked::new(
                "clock skew shows only when the whole run's directory is verified",
            ));
        }
        skew::check(&fitted, self.options.timelines).or_else(|| {
            let Trace { processes, .. } = reading.trace;
            let judged =
                || parts.iter().zip(processes).filter(|(part, _)| part.comparison.is_some());
            let ranks = judged().filter_map(|(part, process)| {
                Some((header(part)?.rank, process.messages.as_deref()?))
            });
            let measured = |part: &Part| {
                part.comparison.as_ref()?.offset.and(header(part)).map(skew::clock_of)
            };
            let clocks: BTreeMap<u32, _> = judged()
                .filter_map(|(part, _)| Some((header(part)?.rank, measured(part))))
                .collect();
            let unmeasured = |a: u32, b: u32| clocks[&a].is_none() || clocks[&a] != clocks[&b];
            let ranks = Some(ranks.collect()).filter(|_| {
                reading.format.promises_global_clock() && damage::excusable(reading.trace) == 0
            })?;
            Channels::new(&ranks).acausal(unmeasured)
        })
    }
}

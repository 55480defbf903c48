//! What is kept of a trace once it has been checked on its own.

use std::hash::BuildHasher;

use indicatif::ProgressBar;
use tracewitness_ledger::Layer;

use crate::check::damage;
use crate::collections::IndexMap;
use crate::error::Error;
use crate::model::{Event, Message, Process, Thread, Time, Trace};
use crate::profiler::{Clock, Profiler, Profilers, plain_name};
use crate::read::Source;
use crate::report::words::{self, counted, duration};
use crate::report::{Finding, Kind};

pub(super) struct Digest<'s, 'p> {
    pub(super) source: &'s Source,
    pub(super) profiler: &'p Profiler,
    pub(super) processes: Vec<ProcessDigest>,
    pub(super) findings: Vec<Finding>,
    pub(super) damaged: bool,
    /// It holds calls, and no finding of its own already says that some are lost or misplaced.
    pub(super) comparable: bool,
}

pub(super) struct ProcessDigest {
    /// In a format without one, the lowest thread id: that of the main thread, if it has events.
    pub(super) pid: Option<u64>,
    pub(super) host: Option<String>,
    pub(super) rank: Option<u32>,
    pub(super) extent: Option<(Time, Time)>,
    pub(super) messages: Option<Vec<Message>>,
    /// For each layer and name: its ranges, then its instants.
    pub(super) names: IndexMap<(Option<Layer>, String), [Sum; 2]>,
}

/// A count of events, and a hash of their times that does not depend on their order.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) count: u64,
    pub(super) times: u64,
}

impl std::ops::Add for Sum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            times: self.times.wrapping_add(other.times),
        }
    }
}

impl<'s, 'p> Digest<'s, 'p> {
    pub(super) fn of(
        source: &'s Source,
        profilers: &'p Profilers,
        progress: &ProgressBar,
    ) -> Result<Self, Error> {
        let trace = source.read(progress)?;
        let profiler = profilers.recognise(source.format, &trace, None);
        let (layers, damaged) = (profiler.classify(&trace), damage::excusable(&trace) > 0);
        let mut findings = damage::findings(&trace, 0, trace.admitted_loss.is_some());
        findings.extend(
            trace.admitted_loss.iter().map(|loss| {
                Finding::error(Kind::Missing, 0, format!("events are missing: {loss}"))
            }),
        );
        findings.extend(times(&trace, profiler, &layers, damaged));
        let comparable = !findings.iter().any(Finding::is_error)
            && profiler.unjudgeable(source.format, &trace).is_none();
        let processes = trace
            .processes
            .iter()
            .map(|process| ProcessDigest::of(process, &trace, &layers))
            .collect();
        Ok(Self { source, profiler, processes, findings, damaged, comparable })
    }

    pub(super) fn rank(&self) -> Option<u32> {
        self.processes[0].rank.filter(|_| self.processes.len() == 1)
    }

    pub(super) fn shows(&self, layer: Layer) -> bool {
        self.processes.iter().any(|process| process.names.keys().any(|key| key.0 == Some(layer)))
    }
}

impl ProcessDigest {
    fn of(process: &Process, trace: &Trace, layers: &[Option<Layer>]) -> Self {
        let hasher = foldhash::quality::FixedState::default();
        let mut sums = vec![[Sum::default(); 2]; layers.len()];
        let events = process.events.iter().map(|e| {
            (e.label, e.start == e.end, Sum { count: 1, times: hasher.hash_one((e.start, e.end)) })
        });
        for (label, instant, one) in events.chain(
            process.counts.iter().map(|&(label, count)| (label, false, Sum { count, times: 0 })),
        ) {
            let sum = &mut sums[label as usize][usize::from(instant)];
            *sum = *sum + one;
        }
        let mut names: IndexMap<_, [Sum; 2]> = IndexMap::default();
        for (((_, name), &layer), sums) in
            trace.labels().zip(layers).zip(sums).filter(|(_, s)| (s[0] + s[1]).count > 0)
        {
            let known = names.entry((layer, plain_name(layer, name).to_owned())).or_default();
            *known = [known[0] + sums[0], known[1] + sums[1]];
        }
        let tids = process
            .threads
            .iter()
            .filter_map(|thread| if let Thread::Id(tid) = thread { Some(*tid) } else { None });
        Self {
            pid: process.pid.or(tids.min()),
            host: process.host.clone(),
            rank: process.rank,
            extent: process.lifetime.or(process.extent()),
            messages: process.messages.clone(),
            names,
        }
    }
}

/// Events that end before they start, that lie before the machine's boot, or that never end.
fn times(
    trace: &Trace,
    profiler: &Profiler,
    layers: &[Option<Layer>],
    damaged: bool,
) -> Vec<Finding> {
    let since_boot = matches!(profiler.clock, Clock::Boottime | Clock::Monotonic);
    let first_and_count = |is_faulty: &dyn Fn(&Event) -> bool| {
        let mut faulty = trace
            .processes
            .iter()
            .flat_map(|process| &process.events)
            .filter(|event| is_faulty(event));
        let first = *faulty.next()?;
        let (count, alike) = faulty
            .fold((1, true), |(count, alike), e| (count + 1, alike && e.label == first.label));
        let name = trace.words(first.label).1;
        Some((
            first,
            count,
            words::name(name),
            layers[first.label as usize].filter(|_| alike),
            alike.then_some(name),
        ))
    };
    let impossible =
        first_and_count(&|event| event.end < event.start || since_boot && event.start <= 0);
    let impossible = impossible.map(|(first, count, quoted, layer, name)| {
        let why = match first.start - first.end {
            lead @ 1.. => format!("ends {} before it starts", duration(lead)),
            _ => "is no later than the machine's boot".to_owned(),
        };
        let message = format!(
            "{} with an impossible time; the first, {quoted} at {} ns, {why}",
            counted(count, "event"),
            first.start
        );
        Finding::error(Kind::Time, count, message).about(layer, name)
    });
    let open =
        first_and_count(&|event| event.open && !damaged).map(|(_, count, quoted, layer, name)| {
            let message = format!("{} left open; the first is {quoted}", counted(count, "region"));
            Finding::warning(Kind::Malformed, count, message).about(layer, name)
        });
    impossible.into_iter().chain(open).collect()
}

//! From the judged outputs to the run's findings: what counts, what is absent, and whose it is.

mod absent;
mod outputs;

use tracewitness_ledger::{Layer, Outcome};

use super::judge::Examined;
use super::ledgers::{Ledgers, damaged};
use super::{Judged, Options};
use crate::check::skew::clock_of;
use crate::collections::{HashMap, IndexMap};
use crate::error::Error;
use crate::profiler::Profiler;
use crate::read::Format;
use crate::report::words::{counted, duration};
use crate::report::{Evidence, Finding, Kind, NotChecked, Severity};
use crate::search::Search;

pub(super) struct Run<'a> {
    pub(super) ledgers: &'a Ledgers,
    pub(super) search: &'a Search<'a>,
    pub(super) options: &'a Options,
    /// The user named trace files, so others are not missed.
    pub(super) named_traces: bool,
}

/// An output that counts for its ledger.
struct Output<'a> {
    file: &'a std::path::Path,
    format: Format,
    profiler: &'a Profiler,
    damaged: bool,
    shown: Vec<Layer>,
    absent: Vec<(Layer, u64)>,
}

/// What one ledger has been given.
#[derive(Default)]
struct Account<'a> {
    outputs: Vec<Output<'a>>,
    /// Another finding already says why an output is absent.
    explained: bool,
    /// An output that lay with it is some other run's.
    has_stale: bool,
}

impl<'a> Run<'a> {
    pub(super) fn conclude(
        &self,
        mut examined: Vec<Examined<'a>>,
        evidence: &mut Evidence,
    ) -> Result<Vec<Judged>, Error> {
        let mut accounts: Vec<Account<'a>> =
            self.ledgers.all.iter().map(|_| Account::default()).collect();
        self.drop_repeats_and_stale(&mut examined)?;
        let judged = self.credit(&mut examined, &mut accounts, evidence);
        self.unowned(&mut examined, &mut accounts, evidence)?;
        self.absences(&examined, &accounts, evidence)?;
        self.workloads(evidence)?;
        if !evidence.findings.iter().any(Finding::is_error) {
            nothing_compared(evidence);
        }
        Ok(judged)
    }

    /// What the ledgers say about the workload itself.
    fn workloads(&self, evidence: &mut Evidence) -> Result<(), Error> {
        let mut latest_start = HashMap::default();
        for ledger in self.ledgers.judged().filter(|ledger| !ledger.is_child()) {
            let facts = ledger.facts()?;
            if let Some((start, _)) = facts.span.filter(|_| facts.events_in(Layer::Mpi) > 0) {
                let latest =
                    latest_start.entry((ledger.run, clock_of(&ledger.header))).or_insert(start);
                *latest = start.max(*latest);
            }
        }
        for ledger in self.ledgers.judged() {
            let (facts, rank) = (ledger.facts()?, ledger.header.rank);
            let mut report =
                |finding: Finding| evidence.findings.push(finding.at(Some(rank), &ledger.path));
            if let Some((first, count)) = &facts.bad_lines {
                report(damaged(
                    format!(
                        "rank {rank}: the ledger has {}: {first}",
                        counted(*count, "unusable line")
                    ),
                    *count,
                ));
            }
            let (start, end) = facts.span.unwrap_or_default();
            // MPI_Finalize is collective, so no rank of a run ends before another has begun.
            let others_began = latest_start.get(&(ledger.run, clock_of(&ledger.header)));
            // Where a run has an id, only a header that names its clock can speak against that.
            let decisive = ledger.header.run.is_empty() || ledger.header.clock_id.is_some();
            let too_early =
                decisive && !ledger.is_child() && facts.finalized && others_began > Some(&end);
            match &facts.outcome {
                Some(Outcome::WrongResult(message)) => {
                    report(Finding::error(
                        Kind::WrongResult,
                        0,
                        format!("rank {rank} computed a wrong result: {message}")
                            .trim_end_matches(": "),
                    ));
                }
                Some(_) if too_early => report(
                    Finding::error(
                        Kind::Incomplete,
                        0,
                        format!(
                            "rank {rank} left no ledger in this run: this one is an earlier run's"
                        ),
                    )
                    .advising("read the job's output: the rank may have died at its start"),
                ),
                None if facts.bad_lines.is_none() => {
                    let phase = facts
                        .last_phase
                        .as_ref()
                        .map_or("before its first phase".into(), |p| format!("in phase {p:?}"));
                    let message = format!(
                        "rank {rank} did not finish: its ledger stops {phase}, {} into the run",
                        duration(end - start)
                    );
                    report(Finding::error(Kind::Incomplete, 0, message));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A run of which nothing was compared cannot pass, and a rank of which nothing was is named.
fn nothing_compared(evidence: &mut Evidence) {
    const ADVICE: &str = "have the profiler trace a layer that the workload uses; under rocprofv3, add --marker-trace";
    if evidence.compared() > 0 {
        let mut ranks: IndexMap<u32, u64> = IndexMap::default();
        for output in &evidence.checked {
            *ranks.entry(output.rank.unwrap_or(0)).or_default() += output.compared;
        }
        let entry = |(rank, _): (u32, u64)| NotChecked {
            rank: Some(rank),
            ..NotChecked::new(format!("rank {rank}: no trace holds an event that it witnesses"))
        };
        return evidence.not_checked.extend(ranks.into_iter().filter(|r| r.1 == 0).map(entry));
    }
    for finding in evidence.findings.iter_mut().filter(|finding| finding.kind == Kind::NoTrace) {
        (finding.severity, finding.advice) = (Severity::Error, ADVICE.into());
    }
    if !evidence.findings.iter().any(Finding::is_error) {
        let message = "nothing could be compared: no trace holds an event that a ledger witnesses";
        evidence.findings.push(Finding::error(Kind::NoTrace, 0, message).advising(ADVICE));
    }
}

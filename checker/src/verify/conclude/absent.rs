//! Absent evidence never passes: processes, formats and layers that have no output.

use tracewitness_ledger::Layer;

use super::{Account, Run};
use crate::collections::{HashMap, HashSet, IndexMap, IndexSet};
use crate::error::Error;
use crate::read::Format;
use crate::report::timeline::Timeline;
use crate::report::words::counted;
use crate::report::{Evidence, Finding, Kind, Severity};
use crate::verify::judge::Examined;
use crate::verify::ledgers::{Ledger, Role};

impl<'a> Run<'a> {
    pub(super) fn absences(
        &self,
        examined: &[Examined<'a>],
        accounts: &[Account<'a>],
        evidence: &mut Evidence,
    ) -> Result<(), Error> {
        let accounts = || {
            self.ledgers.all.iter().zip(accounts).filter(|(ledger, _)| ledger.role == Role::Judged)
        };
        let shown = accounts().flat_map(|(l, account)| {
            account.outputs.iter().flat_map(|o| &o.shown).map(|&s| (l.run, s))
        });
        let shown: HashSet<(usize, Layer)> = shown.collect();
        let shared_files = self.shared_files(examined);
        let mut formats: IndexMap<(usize, Format), u32> = IndexMap::default();
        for (ledger, account) in accounts().filter(|(ledger, _)| !ledger.is_child()) {
            for output in account.outputs.iter().filter(|output| !output.format.has_counts_only()) {
                formats.entry((ledger.run, output.format)).or_insert(ledger.header.rank);
            }
        }
        for (ledger, account) in accounts() {
            let mut findings = Vec::new();
            if !account.outputs.is_empty() {
                findings.extend(self.absent_layers(ledger, account, &shown)?);
            }
            if !account.explained {
                let shared = shared_files.get(&ledger.run).copied();
                let absent = self.absent_outputs(ledger, account, shared)?;
                if absent.is_empty() && !self.named_traces && !ledger.is_child() {
                    findings.extend(lesser_than_siblings(ledger, account, &formats)?);
                }
                findings.extend(absent);
            }
            for finding in findings {
                let span = ledger.facts()?.span.filter(|_| self.options.timelines);
                let timeline =
                    span.map(|(from, to)| Timeline::of_absence(finding.count, to - from));
                evidence.findings.push(Finding {
                    rank: Some(ledger.header.rank),
                    timeline,
                    ..finding
                });
            }
        }
        Ok(())
    }

    /// For each run, an output of one rank whose place and name say nothing of that rank.
    fn shared_files<'e>(
        &self,
        examined: &'e [Examined<'a>],
    ) -> HashMap<usize, (&'e Examined<'a>, &Ledger)> {
        let owned = examined
            .iter()
            .filter(|source| source.placed.home.is_none() && source.parts.len() == 1);
        let owned =
            owned.filter_map(|source| Some((source, &self.ledgers.all[source.parts[0].ledger()?])));
        let is_shared = |(source, owner): &(&Examined<'a>, &Ledger)| {
            let common =
                source.placed.dir.iter().zip(&owner.dir).take_while(|(a, b)| a == b).count();
            let place = source
                .placed
                .dir
                .iter()
                .skip(common)
                .chain(source.placed.source.path().file_stem());
            let words: Vec<_> = place.map(|word| word.to_string_lossy()).collect();
            let mut numbers =
                words.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_digit()));
            !numbers
                .any(|n| n.parse() == Ok(owner.header.pid) || n.parse() == Ok(owner.header.rank))
        };
        owned.filter(is_shared).map(|found| (found.1.run, found)).collect()
    }

    /// The process has no output at all, or none in a format that the profiler was asked for.
    fn absent_outputs(
        &self,
        ledger: &Ledger,
        account: &Account<'a>,
        shared: Option<(&Examined<'a>, &Ledger)>,
    ) -> Result<Vec<Finding>, Error> {
        let (rank, facts) = (ledger.header.rank, ledger.facts()?);
        let events: u64 = facts.layers.iter().map(|layer| layer.1).sum();
        let who = if ledger.is_child() {
            format!("rank {rank}'s child {}", ledger.header.pid)
        } else {
            format!("rank {rank}")
        };
        if !account.outputs.is_empty() {
            let asked = ledger.header.attached.iter().flat_map(|attached| &attached.formats);
            let asked =
                asked.filter_map(|word| word.parse::<Format>().ok()).filter(|_| !self.named_traces);
            let lacking = asked.filter(|f| {
                !self.options.ignore.contains(f) && account.outputs.iter().all(|o| o.format != *f)
            });
            let finding = |format: Format| {
                let message =
                    format!("{who} has no {format} output, though the profiler was asked for it");
                let advice = format!(
                    "read the profiler's log; if the file was removed on purpose, pass --ignore {format}"
                );
                Finding {
                    format: Some(format),
                    ..Finding::error(Kind::NoTrace, events, message).advising(advice)
                }
            };
            return Ok(lacking.collect::<IndexSet<_>>().into_iter().map(finding).collect());
        }
        let mut finding = Finding::error(Kind::NoTrace, events, format!("{who} has no trace"));
        let profiler = self
            .options
            .profilers
            .chosen()
            .or_else(|| self.options.profilers.named(ledger.attached()?));
        if let Some((source, owner)) = shared {
            let ranks = if ledger.header.size == 2 { "both" } else { "several" };
            let cause =
                format!("{ranks} ranks wrote one file, and rank {}'s survived", owner.header.rank);
            finding.message += &format!(": {cause}; put %rank% in the output path");
            finding = finding
                .at(None, source.placed.source.path())
                .advising("give each rank its own output path");
        } else if !self.search.ignored.is_empty() {
            finding.message += " in a format that is not ignored";
            finding.advice = "ignore fewer formats".into();
        } else if facts.outcome.is_none() {
            finding.advice =
                "a profiler writes at exit, so find out first why the rank did not finish".into();
        } else if let Some(advice) = profiler.and_then(|profiler| profiler.advice.clone()) {
            finding.advice = advice;
        } else if !ledger.header.argv.is_empty() && ledger.attached().is_none() {
            finding.advice = "the workload saw no profiler: start it under one, as in `mpirun -np 2 rocprofv3 -- WORKLOAD`".into();
        } else {
            finding.advice = "give the profiler a tracing option and read its log; if it wrote elsewhere, add that path".into();
        }
        if account.has_stale {
            finding.message +=
                "; the one in its directory is from another run, or its times are far off";
            finding.advice =
                "if that file is this run's, check the profiler's clock and unit".into();
        }
        Ok(vec![finding])
    }

    fn absent_layers(
        &self,
        ledger: &Ledger,
        account: &Account<'a>,
        shown: &HashSet<(usize, Layer)>,
    ) -> Result<Vec<Finding>, Error> {
        let (facts, rank) = (ledger.facts()?, ledger.header.rank);
        let stated = self
            .options
            .expect
            .as_ref()
            .or_else(|| ledger.header.attached.as_ref()?.layers.as_ref());
        let always = |layer: &Layer| {
            account.outputs.iter().any(|output| output.profiler.always.contains(layer))
        };
        let expected = |layer: Layer| {
            stated.map_or(always(&layer) || shown.contains(&(ledger.run, layer)), |s| {
                s.contains(&layer)
            })
        };
        let mut findings = Vec::new();
        let in_ledger = facts.layers.iter().map(|layer| layer.0);
        for layer in
            in_ledger.chain(self.options.expect.iter().flatten().copied()).collect::<IndexSet<_>>()
        {
            let is_shown = account.outputs.iter().any(|output| output.shown.contains(&layer));
            let lacking = account
                .outputs
                .iter()
                .filter_map(|o| Some((o, o.absent.iter().find(|a| a.0 == layer)?.1)));
            let (damaged, mut lacking): (Vec<_>, Vec<_>) =
                lacking.partition(|(output, _)| output.damaged);
            let demanded = self.options.expect.is_some() && expected(layer);
            if demanded && !is_shown && damaged.is_empty() && lacking.is_empty() {
                let message =
                    format!("rank {rank}: the {layer} layer is expected, but no trace has it");
                findings.push(
                    Finding::error(Kind::NoTrace, facts.events_in(layer), message)
                        .about(Some(layer), None),
                );
            }
            // If no format has the layer, that is one cause.
            lacking.truncate(if is_shown { usize::MAX } else { 1 });
            for (output, count) in lacking {
                if ledger.header.no_plt && output.profiler.hooks_plt && expected(layer) {
                    let reason = format!(
                        "{} sees only calls through the PLT, and this workload was built without one; build it with `make`",
                        output.profiler.name
                    );
                    return Err(Error::file(&ledger.path, reason));
                }
                let message = format!(
                    "rank {rank}: the trace has nothing of the {layer} layer; the ledger has {}",
                    counted(count, "event")
                );
                let mut finding = Finding::error(Kind::NoTrace, count, message)
                    .at(None, output.file)
                    .about(Some(layer), None);
                if expected(layer) || is_shown {
                    finding.advice = output.profiler.advice.clone().unwrap_or(finding.advice);
                } else {
                    finding.severity = Severity::Warning;
                    finding.advice = format!(
                        "if the profiler was meant to trace it, pass --expect {layer} to make this an error"
                    );
                }
                output.profiler.annotate(output.format, &mut finding);
                findings.push(finding);
            }
        }
        Ok(findings)
    }
}

/// Formats that another rank of the run has, given with that rank. While some format holds this
/// rank's events too, nothing is lost.
fn lesser_than_siblings(
    ledger: &Ledger,
    account: &Account<'_>,
    formats: &IndexMap<(usize, Format), u32>,
) -> Result<Vec<Finding>, Error> {
    let events = ledger.facts()?.layers.iter().map(|layer| layer.1).sum();
    let has_events = account.outputs.iter().any(|output| !output.format.has_counts_only());
    let lacks = |format: Format| account.outputs.iter().all(|output| output.format != format);
    let finding = |(&(_, format), other): (&(usize, Format), &u32)| {
        let rank = ledger.header.rank;
        let message = format!("rank {rank} has no {format} output, though rank {other} has");
        let severity = if has_events { Severity::Warning } else { Severity::Error };
        Finding { format: Some(format), severity, ..Finding::error(Kind::NoTrace, events, message) }
    };
    let lacking = formats.iter().filter(|(key, _)| key.0 == ledger.run && lacks(key.1));
    Ok(lacking.map(finding).collect())
}

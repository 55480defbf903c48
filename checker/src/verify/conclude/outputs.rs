//! Which outputs count, and what to say of those that are in the wrong place or nobody's.

use super::{Account, Output, Run};
use crate::collections::{HashMap, HashSet};
use crate::error::Error;
use crate::read::{Format, sniff};
use crate::report::words::counted;
use crate::report::{Checked, Evidence, Finding, Kind, NotChecked};
use crate::verify::Judged;
use crate::verify::judge::{Examined, Part};
use crate::verify::ledgers::Role;
use crate::verify::pairing::Owner;

const ANOTHER_RUN: &str = "it is the output of an earlier run, or of another process";

fn compared(examined: &Examined<'_>) -> impl Iterator<Item = usize> {
    examined.parts.iter().filter(|part| part.comparison.is_some()).filter_map(Part::ledger)
}

impl<'a> Run<'a> {
    /// Takes out the parts of merged files that also lie alone, and outputs of earlier runs that
    /// happen to have a rank's pid. Two outputs with equal claims to one rank are an error.
    pub(super) fn drop_repeats_and_stale(
        &self,
        examined: &mut [Examined<'a>],
    ) -> Result<(), Error> {
        let in_time = |part: &&Part| part.comparison.as_ref().is_some_and(|c| !c.from_another_time);
        let current = |e: &Examined<'a>| -> Vec<(usize, Format)> {
            e.parts
                .iter()
                .filter(in_time)
                .filter_map(|part| Some((part.ledger()?, e.placed.source.format)))
                .collect()
        };
        let covered: HashSet<(usize, Format)> = examined.iter().flat_map(current).collect();
        let served: HashSet<usize> = covered.iter().map(|pair| pair.0).collect();
        let alone: HashSet<(usize, Format)> =
            examined.iter().filter(|e| e.parts.len() == 1).flat_map(current).collect();
        let mut claims = HashMap::default();
        for Examined { placed, parts, not_checked, findings, damaged, .. } in examined {
            let (format, merged) = (placed.source.format, parts.len() > 1);
            for part in parts.iter_mut() {
                let (Some(index), Some(comparison)) = (part.ledger(), &part.comparison) else {
                    continue;
                };
                let ledger = &self.ledgers.all[index];
                // It may pass as another run's only where that cannot hide a broken clock.
                let missed_if_absent =
                    ledger.header.attached.as_ref().is_some_and(|a| !a.formats.is_empty());
                let harmless = missed_if_absent
                    || !served.contains(&index)
                    || covered.contains(&(index, format));
                if comparison.from_another_time
                    && !*damaged
                    && (harmless || placed.predates(ledger))
                {
                    (part.owner, part.comparison) = (Owner::Stranger, None);
                } else if merged && format == Format::Perfetto && alone.contains(&(index, format)) {
                    part.comparison = None;
                    not_checked
                        .push(NotChecked::new("it merges files that are checked on their own"));
                    findings.retain(Finding::is_error);
                } else if part.owner == Owner::Presumed(index) && placed.home.is_none() {
                    let metric =
                        format.has_counts_only().then(|| sniff::plain_name(placed.source.path()));
                    let other =
                        *claims.entry((index, format, metric)).or_insert(placed.source.path());
                    if other != placed.source.path() {
                        let (rank, other) = (ledger.header.rank, other.display());
                        let reason = format!(
                            "both this and {other} may be rank {rank}'s: name the one to verify, or remove the other"
                        );
                        return Err(Error::file(placed.source.path(), reason));
                    }
                }
            }
            not_checked.dedup_by(|a, b| a.reason == b.reason);
        }
        Ok(())
    }

    /// Moves each comparison into the evidence and into its ledger's account.
    pub(super) fn credit(
        &self,
        examined: &mut [Examined<'a>],
        accounts: &mut [Account<'a>],
        evidence: &mut Evidence,
    ) -> Vec<Judged> {
        let mut judged = Vec::new();
        for source in examined {
            let (file, format) = (source.placed.source.path(), source.placed.source.format);
            evidence
                .not_checked
                .extend(source.not_checked.drain(..).map(|entry| entry.at(None, file)));
            let ranks: Vec<u32> =
                compared(source).map(|index| self.ledgers.all[index].header.rank).collect();
            let Some(profiler) = source.profiler.filter(|_| !ranks.is_empty()) else { continue };
            let only_rank = (source.parts.len() == 1).then_some(ranks[0]);
            judged.push((source.placed.source.clone(), only_rank));
            let mut findings: Vec<Finding> =
                source.findings.drain(..).map(|f| f.at(only_rank, file)).collect();
            for part in &mut source.parts {
                let Some((index, comparison)) = part.ledger().zip(part.comparison.as_mut()) else {
                    continue;
                };
                let rank = Some(self.ledgers.all[index].header.rank);
                findings
                    .extend(comparison.findings.drain(..).map(|finding| finding.at(rank, file)));
                evidence
                    .not_checked
                    .extend(comparison.not_checked.drain(..).map(|entry| entry.at(rank, file)));
                let (name, compared) = (profiler.name.clone(), comparison.compared);
                evidence.checked.push(Checked {
                    rank,
                    file: file.display().to_string(),
                    format,
                    profiler: name,
                    compared,
                });
                let (shown, absent) = (comparison.shown.clone(), comparison.absent.clone());
                accounts[index].outputs.push(Output {
                    file,
                    format,
                    profiler,
                    damaged: source.damaged,
                    shown,
                    absent,
                });
            }
            findings.iter_mut().for_each(|finding| profiler.annotate(format, finding));
            evidence.findings.extend(findings);
        }
        judged
    }

    /// Reports parts that are not where they belong, and files that are nobody's.
    pub(super) fn unowned(
        &self,
        examined: &mut [Examined<'a>],
        accounts: &mut [Account<'a>],
        evidence: &mut Evidence,
    ) -> Result<(), Error> {
        let is_judged = |index: &usize| self.ledgers.all[*index].role == Role::Judged;
        for source in examined.iter_mut().filter(|source| source.profiler.is_some()) {
            let (file, format) = (source.placed.source.path(), source.placed.source.format);
            let home = source.placed.home.filter(is_judged);
            let host = home.or_else(|| compared(source).next());
            if let Some((host, finding)) =
                host.and_then(|host| Some((host, self.intruders(source, host, &accounts[host])?)))
            {
                evidence.findings.push(
                    Finding { format: Some(format), ..finding }
                        .at(Some(self.ledgers.all[host].header.rank), file),
                );
                accounts[host].explained = true;
                continue;
            }
            if source.parts.iter().any(|part| part.ledger().is_some())
                && compared(source).next().is_none()
            {
                // A merged file whose parts were checked on their own must still be whole.
                if source.placed.given
                    && source.parts.iter().filter_map(Part::ledger).any(|i| is_judged(&i))
                {
                    let damage = source.findings.drain(..).filter(Finding::is_error);
                    evidence.findings.extend(
                        damage.map(|f| Finding { format: Some(format), ..f }.at(None, file)),
                    );
                }
                continue;
            }
            if compared(source).next().is_some() {
                let strangers = source
                    .parts
                    .iter()
                    .filter(|part| part.ledger().is_none() && part.intruding > 0);
                let pids = strangers.map(|part| {
                    part.pid.map_or("a process".into(), |pid| format!("process {pid}"))
                });
                evidence.not_checked.extend(
                    pids.map(|who| NotChecked::new(format!("{who} has no ledger")).at(None, file)),
                );
                continue;
            }
            // Damage can take a file's identity. It then stands for the ranks that it may have held.
            let unidentified =
                source.parts.iter().all(|part| part.owner == Owner::Unknown || part.concurrent);
            let lacks = |index: &usize| {
                home.map_or(accounts[*index].outputs.is_empty(), |home| home == *index)
            };
            let lacking: Vec<usize> = (0..accounts.len()).filter(is_judged).filter(lacks).collect();
            let surely_a_trace = source.placed.given && !source.placed.source.by_name_only;
            if source.damaged && unidentified && (!lacking.is_empty() || surely_a_trace) {
                let rank = home.map(|home| self.ledgers.all[home].header.rank);
                evidence.findings.extend(
                    source
                        .findings
                        .drain(..)
                        .map(|f| Finding { format: Some(format), ..f }.at(rank, file)),
                );
                lacking.into_iter().for_each(|index| accounts[index].explained = true);
            } else if source.placed.given || !source.placed.source.by_name_only {
                let reason = if unidentified && source.parts[0].owner == Owner::Unknown {
                    "nothing in it says whose output it is"
                } else {
                    ANOTHER_RUN
                };
                evidence.not_checked.push(NotChecked::new(reason).at(None, file));
                home.into_iter().for_each(|home| accounts[home].has_stale = true);
            }
        }
        self.unconverted(examined, accounts, evidence)
    }

    /// Events of other processes in a file that should be `host`'s alone.
    fn intruders(
        &self,
        source: &Examined<'a>,
        host: usize,
        account: &Account<'a>,
    ) -> Option<Finding> {
        let (placed, ledgers) = (&source.placed, &self.ledgers.all);
        let (format, at_home) = (placed.source.format, placed.home == Some(host));
        let holds_host = compared(source).any(|index| index == host);
        if source.parts.len() > 1
            && (format.holds_many_ranks() || !at_home && format != Format::Csv)
        {
            return None;
        }
        let has_own = account.outputs.iter().any(|output| output.format == format);
        let intrudes = |part: &&Part| match part.ledger() {
            Some(other) => {
                ledgers[other].run == ledgers[host].run
                    && ledgers[other].header.rank != ledgers[host].header.rank
            }
            None => {
                part.intruding > 0
                    && (holds_host || at_home && part.concurrent && !has_own && !source.damaged)
            }
        };
        let parts: Vec<&Part> = source.parts.iter().filter(intrudes).collect();
        let who = match (parts.first()?.ledger(), parts[0].pid) {
            (Some(other), _) => format!("rank {}", ledgers[other].header.rank),
            (None, Some(pid)) => format!("process {pid}, which has no ledger"),
            (None, None) => "a process that has no ledger".to_owned(),
        };
        let count = parts.iter().map(|part| part.intruding).fold(0, u64::saturating_add);
        let rank = ledgers[host].header.rank;
        let message = if holds_host {
            format!("rank {rank}'s output also holds {} of {who}", counted(count, "event"))
        } else {
            format!("rank {rank}'s directory holds the output of {who}")
        };
        Some(Finding::error(Kind::WrongProcess, count, message))
    }

    /// A profiler's raw file is an error only where its conversion is absent.
    fn unconverted(
        &self,
        examined: &[Examined<'a>],
        accounts: &[Account<'a>],
        evidence: &mut Evidence,
    ) -> Result<(), Error> {
        for placed in examined.iter().map(|source| &source.placed) {
            let Some(format) = placed.source.format.converted() else { continue };
            let needs = |&index: &usize| {
                let (ledger, account) = (&self.ledgers.all[index], &accounts[index]);
                let writer = ledger.attached().and_then(|name| self.options.profilers.named(name));
                let lacks = account.outputs.iter().all(|output| output.format != format);
                ledger.role == Role::Judged
                    && placed.home.map_or(account.outputs.is_empty(), |home| home == index && lacks)
                    && !account.explained
                    && writer.is_none_or(|writer| writer.writes(format))
            };
            if self.options.ignore.contains(&format) {
                evidence.not_checked.push(
                    NotChecked::new(format!("--ignore {format}")).at(None, placed.source.path()),
                );
            } else if placed
                .home
                .map_or(0..accounts.len(), |home| home..home + 1)
                .any(|index| needs(&index))
            {
                placed.source.read(&indicatif::ProgressBar::hidden())?;
            }
        }
        Ok(())
    }
}

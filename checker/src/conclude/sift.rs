//! Setting aside the files that are no evidence of this run.

use std::path::Path;

use tracewitness_report::Reason;
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashMap, HashSet};

use super::run::Run;
use crate::digest::{Examined, Owner, ProcessDigest};
use crate::discover::{LedgerId, Located, SourceId};
use crate::error::Error;
use crate::profilers::Writer;

fn set_aside(source: &mut Examined, reason: Reason) {
    *source = Examined::unread(Some(reason));
}

/// A file that only its name calls a trace is a damaged one if it is the profiler's own, and
/// otherwise none.
pub(super) fn non_traces(run: &mut Run<'_>) {
    let doubtful: Vec<SourceId> = run
        .each()
        .filter(|(_, located, source)| located.source.by_name_only() && source.damaged)
        .map(|(id, ..)| id)
        .collect();
    if doubtful.is_empty() {
        return;
    }
    let mut sound = SoundFiles::new(run);
    let strangers: Vec<SourceId> =
        doubtful.into_iter().filter(|&id| !sound.vouch_for(&run.inventory.sources[id])).collect();
    strangers.into_iter().for_each(|id| set_aside(&mut run.sources[id], Reason::NotATrace));
}

fn prefix(name: &str) -> &str {
    name.split(['_', '.']).next().unwrap_or_default()
}

/// The files whose content is a trace's.
struct SoundFiles<'a> {
    run: &'a Run<'a>,
    /// Who wrote into each directory, and how the names of its files there begin.
    by_dir: HashMap<&'a Path, HashMap<&'a Writer, HashSet<&'a str>>>,
    /// For each format that was asked about, whether any rank lacks it.
    is_lacking: HashMap<Format, bool>,
    names: HashSet<&'a str>,
    formats: HashMap<LedgerId, Vec<Format>>,
    named_by_user: HashSet<&'a Path>,
}

impl<'a> SoundFiles<'a> {
    fn new(run: &'a Run<'a>) -> Self {
        let named_by_user = run.inventory.request.paths.iter().map(|path| path.as_path()).collect();
        let (by_dir, is_lacking, names, formats) = Default::default();
        let mut sound = Self { run, by_dir, is_lacking, names, formats, named_by_user };
        for (_, located, source) in run.each().filter(|(_, own, _)| !own.source.by_name_only()) {
            let Some(writer) = &source.writer else { continue };
            let prefixes = sound.by_dir.entry(&located.dir).or_default().entry(writer).or_default();
            prefixes.insert(prefix(&located.name));
            sound.names.insert(&located.name);
            for ledger in source.processes.iter().filter_map(ProcessDigest::ledger) {
                sound.formats.entry(ledger).or_default().push(located.format());
            }
        }
        sound
    }

    /// Whether a file is the profiler's own: by its name beside the sound ones, or because it
    /// stands where an output is lacking.
    fn vouch_for(&mut self, located: &Located) -> bool {
        let (inventory, format) = (&self.run.inventory, located.format());
        let is_kin = |(writer, prefixes): (&&Writer, &HashSet<&str>)| {
            self.run.profilers.get(writer).formats.get(&format).is_some_and(|output| {
                prefixes.contains(prefix(&located.name)) || output.files.any(&located.name)
            })
        };
        let lacks_it = |ledger: LedgerId| {
            self.formats.get(&ledger).is_none_or(|formats| {
                !formats.contains(&format) && self.run.formats_asked(ledger).any(|f| f == format)
            })
        };
        let mut fills_a_gap = || match located.home {
            _ if !inventory.has_ledgers => self.names.is_empty(),
            Some(home) => lacks_it(home),
            None => *self
                .is_lacking
                .entry(format)
                .or_insert_with(|| inventory.judged().any(|(id, _)| lacks_it(id))),
        };
        self.named_by_user.contains(located.path())
            || self.names.contains(&*located.name)
            || self.by_dir.get(&*located.dir).is_some_and(|beside| beside.iter().any(is_kin))
            || fills_a_gap()
    }
}

/// Disowns the outputs of earlier runs that happen to have a rank's pid. Two outputs with equal
/// claims to one rank are an error.
pub(super) fn stale(run: &mut Run<'_>) -> Result<(), Error> {
    let current = run.each().flat_map(|(_, located, source)| {
        let in_time = source
            .processes
            .iter()
            .filter(|p| p.comparison.as_ref().is_some_and(|c| !c.from_another_time));
        in_time.filter_map(|process| Some((process.ledger()?, located.format())))
    });
    let current: HashSet<(LedgerId, Format)> = current.collect();
    let has_output: HashSet<LedgerId> = current.iter().map(|&(ledger, _)| ledger).collect();
    let (inventory, mut claims) = (&run.inventory, HashMap::default());
    for (located, source) in inventory.sources.iter().zip(&mut run.sources) {
        for process in &mut source.processes {
            let Some((ledger, comparison)) = process.ledger().zip(process.comparison.as_ref())
            else {
                continue;
            };
            // Times far outside the run may also be a broken clock. So such an output is taken for
            // stale only if its absence will be reported, or a current file of its format exists.
            let safe_to_treat_as_stale = inventory.ledgers[ledger]
                .header
                .attached
                .as_ref()
                .is_some_and(|a| !a.formats.is_empty())
                || !has_output.contains(&ledger)
                || current.contains(&(ledger, located.format()));
            if comparison.from_another_time
                && !source.damaged
                && (safe_to_treat_as_stale || process.predates_owner)
            {
                (process.owner, process.comparison) = (Owner::Stranger, None);
            } else if process.owner == Owner::Presumed(ledger)
                && located.home.is_none()
                && !source.is_named_merged
            {
                // A profile has a file for each metric.
                let metric = (!source.capabilities.events).then_some(&located.name);
                let rival =
                    *claims.entry((ledger, located.format(), metric)).or_insert(located.path());
                if rival != located.path() {
                    let (rank, rival) = (inventory.rank(ledger), rival.display());
                    let reason = format!(
                        "both this and {rival} may be rank {rank}'s: name the one to verify, or remove the other"
                    );
                    return Err(Error::file(located.path(), reason));
                }
            }
        }
    }
    Ok(())
}

/// Sets aside another tool's trace in a rank's directory, and counts that a sampler has added to.
pub(super) fn unrelated(run: &mut Run<'_>) {
    let mut writers: HashMap<LedgerId, &str> = HashMap::default();
    for (source, writer) in
        run.sources.iter().filter_map(|source| Some((source, source.writer.as_ref()?)))
    {
        let useful = source
            .processes
            .iter()
            .filter(|p| p.comparison.as_ref().is_some_and(|c| c.compared > 0));
        writers.extend(useful.filter_map(|process| Some((process.ledger()?, &*writer.name))));
    }
    let is_anothers = |source: &Examined| match (&source.processes[..], &source.writer) {
        (
            [
                ProcessDigest {
                    owner: Owner::Presumed(ledger), comparison: Some(comparison), ..
                },
            ],
            Some(writer),
        ) => {
            !source.damaged
                && comparison.shown.is_empty()
                && writers.get(ledger).is_some_and(|own| *own != writer.name)
        }
        _ => false,
    };
    let others = run
        .sources
        .keys()
        .filter(|&id| is_anothers(&run.sources[id]))
        .map(|id| (id, Reason::OwnerUnknown));
    let mixed = mixed_with_samples(run).into_iter().map(|id| (id, Reason::MixedWithSamples));
    for (id, reason) in others.chain(mixed).collect::<Vec<_>>() {
        set_aside(&mut run.sources[id], reason);
    }
}

/// The profiles that count sampled frames as calls, because their process had a sampler.
pub(super) fn mixed_with_samples(run: &Run<'_>) -> HashSet<SourceId> {
    let process = |id: SourceId| {
        (&run.inventory.sources[id].dir, run.inventory.sources[id].trailing_number())
    };
    let sampled: HashSet<_> =
        run.sources.keys().filter(|&id| run.sources[id].has_samples).map(process).collect();
    run.sources
        .keys()
        .filter(|&id| run.sources[id].shares_with_sampler && sampled.contains(&process(id)))
        .collect()
}

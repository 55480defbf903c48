//! `checker verify`.

use std::ffi::OsString;
use std::path::PathBuf;

use tracewitness_ledger::Layer;
use tracewitness_report::words::counted;
use tracewitness_report::{Cause, Evidence, Finding};
use tracewitness_session::Environment;
use tracewitness_trace::Format;
use tracewitness_trace::collections::IndexMap;

use super::report::Showing;
use super::{Console, PASSED, TraceOptions};
use crate::conclude::conclude;
use crate::discover::{Request, discover};
use crate::error::Error;
use crate::examine::examine;
use crate::paths::stored::Paths;
use crate::profilers::Profilers;
use crate::shard::{self, Options, PartFile, Shard};
use crate::validate::rocshmem;
use crate::validate::rules::{Rules, Settings};

const RANK: &str = "%rank%";
/// A shard gives no report, and `merge` reads no trace.
const NOT_FOR_SHARDS: [&str; 8] =
    ["json", "verbose", "html", "hide_args", "timelines", "rules", "json_input", "rocpd_input"];

#[derive(clap::Args)]
pub(super) struct Args {
    /// One rank's directory, a whole run's, or single files
    #[arg(value_name = "PATH", required_unless_present_any = ["json_input", "rocpd_input", "rules"])]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    traces: TraceOptions,
    /// The layers that the profiler was meant to trace: mpi, openmp, shmem, marker, kernel, copy; or none
    #[arg(long, value_name = "LAYER", value_delimiter = ',', value_parser = layer_or_none)]
    expect: Option<Vec<LayerOrNone>>,
    /// Check the traces alone; a clean result is "unverified"
    #[arg(long)]
    no_ledger: bool,
    #[command(flatten)]
    showing: Showing,
    /// Examine only some ranks, for `checker merge`: the I-th share of N, from 1, or that of this
    /// process's rank under mpirun or srun
    #[arg(long, value_name = "auto|I/N", value_parser = shard_or_auto, help_heading = "Shards")]
    #[arg(requires = "part", conflicts_with_all = NOT_FOR_SHARDS)]
    shard: Option<(Shard, bool)>,
    /// Where the shard writes its part; %rank% is its number, from 0
    #[arg(long, value_name = "FILE", requires = "shard", help_heading = "Shards")]
    part: Option<PathBuf>,
    /// Rules files that every rocpd database must pass
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Rules")]
    rules: Vec<PathBuf>,
    /// One rank's JSON of ROCm's rocSHMEM test; the other ranks' are checked too
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    json_input: Option<PathBuf>,
    /// One rank's database of ROCm's rocSHMEM test; the other ranks' are checked too
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    rocpd_input: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Rules")]
    settings: Settings,
}

type LayerOrNone = Option<Layer>;

fn layer_or_none(word: &str) -> Result<LayerOrNone, String> {
    Some(word).filter(|&word| word != "none").map(str::parse).transpose()
}

/// A shard, and whether the launcher chose it.
fn shard_or_auto(word: &str) -> Result<(Shard, bool), String> {
    match word {
        "auto" => Ok((Shard::of_launcher(&Environment::current())?, true)),
        _ => Ok((word.parse()?, false)),
    }
}

impl Args {
    pub(super) fn run(mut self, words: &[OsString], out: &mut Console<'_>) -> Result<u8, Error> {
        // In `--rules a.json b.json rank.0` the list has swallowed the path.
        let is_rules = |path: &PathBuf| path.extension().is_some_and(|end| end == "json");
        self.paths.extend(self.rules.extract_if(1.min(self.rules.len()).., |path| !is_rules(path)));
        let mut inputs = Vec::new();
        for (path, format) in
            [(&self.json_input, Format::Rocprofv3Json), (&self.rocpd_input, Format::Rocpd)]
        {
            inputs.extend(
                path.as_ref()
                    .map(|path| rocshmem::every_rank(path, format))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
        }
        let files = inputs.iter().map(|input| input.path.clone()).filter(|path| path.exists());
        let profilers = self.traces.profilers()?;
        let rules = (!self.rules.is_empty())
            .then(|| Rules::load(&self.rules, self.settings))
            .transpose()?;
        let options = Options {
            needs_ledger: !self.no_ledger
                && self.expect.is_none()
                && rules.is_none()
                && inputs.is_empty(),
            request: Request {
                paths: self.paths.iter().cloned().chain(files).collect(),
                expect: self.expect.map(|layers| layers.into_iter().flatten().collect()),
                ignore: self.traces.ignore.concat(),
                no_ledger: self.no_ledger,
                timelines: self.showing.has_timelines() || self.shard.is_some(),
            },
            profilers: profilers.choice.clone(),
            strict: self.showing.strict,
            words: words.iter().skip(1).map(|word| word.to_string_lossy().into()).collect(),
        };
        if let Some((shard, part)) = self.shard.zip(self.part) {
            return run_shard(shard, part, options, &profilers, out);
        }
        let inventory = discover(options.request.clone())?;
        options.admit(&inventory, &profilers)?;
        let commands = self.showing.commands(&inventory, &options.words);
        let mut evidence = conclude(examine(inventory, &profilers)?, &profilers)?;
        rules.iter().try_for_each(|rules| apply(rules, &mut evidence))?;
        for input in &inputs {
            evidence.findings.extend(input.check()?);
        }
        self.showing.show(evidence, self.traces.json, &commands, out)
    }
}

/// Findings are no failure of a shard, or the launcher would end the others.
fn run_shard(
    (shard, is_auto): (Shard, bool),
    pattern: PathBuf,
    mut options: Options,
    profilers: &Profilers,
    out: &mut Console<'_>,
) -> Result<u8, Error> {
    let pattern = pattern.to_text();
    if is_auto && shard.count > 1 && !pattern.contains(RANK) {
        return Err(Error::Usage(format!(
            "all shards would write one part: put {RANK} into its name"
        )));
    }
    let path = PathBuf::from_text(pattern.replace(RANK, &shard.index.to_string()));
    options.words = for_all_shards(options.words);
    let done = shard::run(shard, &options, profilers, PartFile::clear(path.clone())?)?;
    let (ledgers, traces) = (counted(done.ledgers, "ledger"), counted(done.traces, "trace"));
    let note = if done.looked_at_all { "; it needed the other ranks' headers" } else { "" };
    out.lines(&[format!("shard {shard}: {ledgers} and {traces} are in {}{note}", path.display())]);
    Ok(PASSED)
}

/// Every database that was judged must pass, not just one of them.
fn apply(rules: &Rules, evidence: &mut Evidence) -> Result<(), Error> {
    let mut databases: IndexMap<&str, Option<u32>> = IndexMap::default();
    for output in evidence.checked.iter().filter(|output| output.format == Format::Rocpd) {
        databases.entry(&output.file).and_modify(|rank| *rank = None).or_insert(output.rank);
    }
    evidence.findings.extend(rules.warnings.iter().cloned());
    evidence.findings.extend(databases.is_empty().then(|| Finding::new(Cause::NoDatabase, 0)));
    for (file, rank) in databases {
        let failures =
            rules.apply(file.as_ref())?.into_iter().filter_map(|outcome| outcome.failure());
        evidence.findings.extend(
            failures.map(|failure| {
                Finding::new(Cause::RuleFailed { failure }, 1).at(rank, file.as_ref())
            }),
        );
    }
    Ok(())
}

/// A shard's command line without its own two options, so that it verifies the whole run.
fn for_all_shards(words: Vec<String>) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        match word.split('=').next() {
            Some("--shard" | "--part") if word.contains('=') => {}
            Some("--shard" | "--part") => drop(words.next()),
            _ => kept.push(word),
        }
    }
    kept
}

//! `checker verify`.

use std::ffi::OsString;
use std::path::PathBuf;

use tracewitness_ledger::Layer;
use tracewitness_report::words::counted;
use tracewitness_report::{Cause, Evidence, Finding, Report, Verdict, html, safe, text};
use tracewitness_trace::Format;
use tracewitness_trace::collections::{HashSet, IndexMap};

use super::{Console, FAILED, PASSED, TraceOptions};
use crate::conclude::conclude;
use crate::discover::{Inventory, Request, discover};
use crate::error::Error;
use crate::examine::examine;
use crate::validate::rocshmem;
use crate::validate::rules::{Rules, Settings};

const MOST_COMMANDS: usize = 10;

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
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Check the traces alone; a clean result is "unverified"
    #[arg(long)]
    no_ledger: bool,
    /// List every finding, every file and everything that was not checked
    #[arg(short, long)]
    verbose: bool,
    /// Also write the report as one HTML file, with a timeline for each finding
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Keep the program's arguments out of that page
    #[arg(long, requires = "html")]
    hide_args: bool,
    /// Put each finding's timeline into the JSON
    #[arg(long, requires = "json")]
    timelines: bool,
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
        // With expectations of the caller's own, the lack of a ledger is no mistake.
        let needs_ledger =
            !self.no_ledger && self.expect.is_none() && rules.is_none() && inputs.is_empty();
        let inventory = discover(Request {
            paths: self.paths.iter().cloned().chain(files).collect(),
            expect: self.expect.map(|layers| layers.into_iter().flatten().collect()),
            ignore: self.traces.ignore.concat(),
            no_ledger: self.no_ledger,
            timelines: self.timelines || self.html.is_some(),
        })?;
        if needs_ledger && !inventory.has_ledgers {
            let advice = "run a Tracewitness workload under the profiler, or pass --no-ledger to check the traces alone";
            return Err(Error::Usage(format!("no ledger was found in the given paths: {advice}")));
        }
        let sound = inventory
            .sources
            .iter()
            .filter(|located| located.given && !located.source.by_name_only());
        profilers.check_choice(sound.map(|located| located.format()))?;
        let commands = commands(&inventory, words, self.hide_args);
        let mut evidence = conclude(vec![examine(inventory, &profilers, |_| true)?], &profilers)?;
        rules.iter().try_for_each(|rules| apply(rules, &mut evidence))?;
        for input in &inputs {
            evidence.findings.extend(input.check()?);
        }
        let report = Report::new(evidence, self.strict);
        if self.traces.json {
            out.json(&report)
        } else {
            out.lines(&text::lines(&report, self.verbose))
        }
        if let Some(path) = &self.html {
            html::write(path, &html::report(&report, &commands)).map_err(Error::io(path))?;
        }
        match report.evidence.no_verdict {
            Some(doubt) => Err(Error::Usage(
                doubt.file.map(|file| file + ": ").unwrap_or_default() + &doubt.reason.to_string(),
            )),
            None => Ok(if report.verdict == Verdict::Fail { FAILED } else { PASSED }),
        }
    }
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

/// The workloads' command lines, as far as the ledgers know them, and then ours.
fn commands(inventory: &Inventory, words: &[OsString], hide_args: bool) -> Vec<String> {
    let (mut lines, mut runs) = (Vec::new(), HashSet::default());
    let firsts =
        inventory.judged().filter(|(_, ledger)| !ledger.is_child && runs.insert(ledger.run));
    for (_, ledger) in firsts.take(MOST_COMMANDS) {
        let (header, profiler) = (&ledger.header, ledger.attached().unwrap_or("the profiler"));
        lines.push(format!("# On {}, under {profiler}:", counted(header.size, "rank")));
        let argv = header.argv.iter().take(if hide_args { 1 } else { usize::MAX });
        let line = safe::command(argv.chain(header.argv.is_empty().then_some(&header.workload)));
        lines.push(line + if hide_args { "    # its arguments are hidden" } else { "" });
    }
    let words = words.iter().skip(1).map(|word| word.to_string_lossy());
    lines.push(format!("checker {}", safe::command(words)));
    lines
}

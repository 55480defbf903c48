//! `checker verify`.

use std::ffi::OsString;
use std::path::PathBuf;

use tracewitness_ledger::Layer;

use super::{Console, FAILED, PASSED, Reading};
use crate::error::Error;
use crate::read::Format;
use crate::report::words::counted;
use crate::report::{Report, Verdict, html, text};
use crate::validate::rocshmem;
use crate::validate::rules::{Rules, Settings};
use crate::verify::{Options, verify};

const MOST_COMMANDS: usize = 10;

#[derive(clap::Args)]
pub(super) struct Args {
    /// One rank's directory, a whole run's, or single files
    #[arg(value_name = "PATH", required_unless_present_any = ["json_input", "rocpd_input", "rules"])]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// The layers that the profiler was meant to trace: mpi, openmp, shmem, marker, kernel, copy
    #[arg(long, value_name = "LAYER", value_delimiter = ',')]
    expect: Option<Vec<Layer>>,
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
        let options = Options {
            paths: self.paths.iter().cloned().chain(files).collect(),
            profilers: self.reading.profilers()?,
            expect: self.expect,
            ignore: self.reading.ignore.concat(),
            no_ledger: self.no_ledger,
            timelines: self.timelines || self.html.is_some(),
            rules: (!self.rules.is_empty())
                .then(|| Rules::load(&self.rules, self.settings))
                .transpose()?,
            ledger_optional: !inputs.is_empty(),
        };
        let mut evidence = verify(&options)?;
        for input in &inputs {
            evidence.findings.extend(input.check()?);
        }
        let report = Report::new(evidence, self.strict);
        if self.reading.json {
            out.json(&report)
        } else {
            out.lines(&text::lines(&report, self.verbose))
        }
        if let Some(path) = &self.html {
            let body = html::of_report(&report, &commands(&report, words));
            html::write(path, &body).map_err(Error::io(path))?;
        }
        Ok(if report.verdict == Verdict::Fail { FAILED } else { PASSED })
    }
}

/// The workloads' command lines, as far as the ledgers know them, and then ours.
fn commands(report: &Report, words: &[OsString]) -> Vec<String> {
    let mut lines = Vec::new();
    for workload in report.evidence.workloads.iter().take(MOST_COMMANDS) {
        let checked = report.evidence.checked.first().map(|output| &output.profiler);
        let profiler = workload.attached.as_ref().or(checked).map_or("the profiler", |name| name);
        lines.push(format!("# On {}, under {profiler}:", counted(workload.ranks, "rank")));
        let unknown = workload.argv.is_empty().then_some(&workload.name);
        lines.push(shell_words::join(workload.argv.iter().chain(unknown)));
    }
    let words = words.iter().skip(1).map(|word| word.to_string_lossy());
    lines.push(format!("checker {}", shell_words::join(words)));
    lines
}

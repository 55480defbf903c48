//! `checker verify`.

use std::path::PathBuf;

use tracewitness_ledger::Layer;

use super::{Console, FAILED, PASSED, Reading};
use crate::error::Error;
use crate::read::Format;
use crate::report::{Report, Verdict, text};
use crate::validate::rocshmem;
use crate::validate::rules::{Rules, Settings};
use crate::verify::{Options, verify};

#[derive(clap::Args)]
pub(super) struct Args {
    /// One rank's directory, a whole run's, or single files
    #[arg(value_name = "PATH", required_unless_present_any = ["json_input", "rocpd_input"])]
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
    pub(super) fn run(self, out: &mut Console<'_>) -> Result<u8, Error> {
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
        Ok(if report.verdict == Verdict::Fail { FAILED } else { PASSED })
    }
}

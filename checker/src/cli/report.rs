//! How `verify` and `merge` give their report.

use std::path::PathBuf;

use tracewitness_report::words::counted;
use tracewitness_report::{Evidence, Report, Verdict, html, safe, text};
use tracewitness_trace::collections::HashSet;

use super::{Console, FAILED, PASSED};
use crate::discover::Inventory;
use crate::error::Error;

const MOST_COMMANDS: usize = 10;

#[derive(clap::Args)]
pub(super) struct Showing {
    /// Fail on warnings too
    #[arg(long)]
    pub(super) strict: bool,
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
}

impl Showing {
    pub(super) fn has_timelines(&self) -> bool {
        self.timelines || self.html.is_some()
    }

    /// These options as words, to add to a shard's command line, which may be strict already.
    pub(super) fn words(&self, json: bool, is_strict: bool) -> Vec<String> {
        let flags = [
            ("--strict", self.strict && !is_strict),
            ("--json", json),
            ("--timelines", self.timelines),
            ("--verbose", self.verbose),
            ("--hide-args", self.hide_args),
        ];
        let flags = flags.into_iter().filter(|&(_, is_on)| is_on).map(|(flag, _)| flag.to_owned());
        let html = self.html.iter().flat_map(|file| ["--html".into(), file.display().to_string()]);
        flags.chain(html).collect()
    }

    /// The workloads' command lines, as far as the ledgers know them, and then ours.
    pub(super) fn commands(&self, inventory: &Inventory, words: &[String]) -> Vec<String> {
        let (mut lines, mut runs) = (Vec::new(), HashSet::default());
        let firsts =
            inventory.judged().filter(|(_, ledger)| !ledger.is_child && runs.insert(ledger.run));
        for (_, ledger) in firsts.take(MOST_COMMANDS) {
            let (header, profiler) = (&ledger.header, ledger.attached().unwrap_or("the profiler"));
            lines.push(format!("# On {}, under {profiler}:", counted(header.size, "rank")));
            let argv = header.argv.iter().take(if self.hide_args { 1 } else { usize::MAX });
            let line =
                safe::command(argv.chain(header.argv.is_empty().then_some(&header.workload)));
            lines.push(line + if self.hide_args { "    # its arguments are hidden" } else { "" });
        }
        lines.push(format!("checker {}", safe::command(words)));
        lines
    }

    /// Gives the exit code.
    pub(super) fn show(
        &self,
        evidence: Evidence,
        json: bool,
        commands: &[String],
        out: &mut Console<'_>,
    ) -> Result<u8, Error> {
        let report = Report::new(evidence, self.strict);
        if json {
            out.json(&report)
        } else {
            out.lines(&text::lines(&report, self.verbose))
        }
        if let Some(path) = &self.html {
            html::write(path, &html::report(&report, commands)).map_err(Error::io(path))?;
        }
        match report.evidence.no_verdict {
            Some(doubt) => Err(Error::Usage(
                doubt.file.map(|file| file + ": ").unwrap_or_default() + &doubt.reason.to_string(),
            )),
            None => Ok(if report.verdict == Verdict::Fail { FAILED } else { PASSED }),
        }
    }
}

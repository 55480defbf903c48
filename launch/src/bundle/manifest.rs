//! What a bundle says about itself: `bundle.json` for scripts, and `BUNDLE.txt` for people.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tracewitness_report::safe;
use tracewitness_report::words::counted;

use super::copy::CleanCopy;
use super::kind::{Kind, Omission};
use super::verdicts::{Judgement, Judges};
use super::write_file;
use crate::base::error::Error;
use crate::stored::Run;
use crate::stored::layout::{COMMANDS, PAGE};

pub(super) const FILE: &str = "bundle.json";
const NOTES: &str = "BUNDLE.txt";
/// The terminal shows this many files for each reason.
const FILES_SHOWN: usize = 8;

#[derive(Default, Serialize)]
pub(crate) struct Manifest {
    bundle: u64,
    tracewitness: &'static str,
    /// Each with its version, if that is known.
    profilers: BTreeSet<String>,
    mpi: BTreeSet<String>,
    hosts: BTreeSet<String>,
    devices: BTreeSet<String>,
    checks: Vec<Check>,
    pages: Vec<String>,
    /// Outside a run of `launch`, the workloads' command lines.
    programs: BTreeSet<String>,
    /// The programs' arguments are masked.
    hide_args: bool,
    left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
struct Check {
    /// To be run at the bundle's top.
    command: String,
    verdict: String,
    original_verdict: String,
    /// For a run, the outcome of every case is the same too.
    same: bool,
    #[serde(skip)]
    complaint: Option<String>,
}

#[derive(Serialize)]
struct LeftOut {
    file: String,
    reason: Omission,
    /// A note lies in its place.
    placeholder: bool,
}

impl Manifest {
    pub(super) fn new(
        copy: &CleanCopy,
        judges: &Judges,
        original: &[Judgement],
        judged: &[Judgement],
    ) -> Self {
        let text = |place: &Path| copy.masks.text(&place.to_string_lossy(), Kind::Plain);
        let commands =
            judges.commands(&Path::new(".").join(&copy.selection.subject), |own| copy.renamed(own));
        let checks =
            commands.iter().zip(original).zip(judged).map(|((words, before), now)| Check {
                command: copy.masks.text(&safe::command(words), Kind::Plain),
                verdict: now.verdict.clone(),
                original_verdict: before.verdict.clone(),
                same: now.has_the_verdict_of(before),
                complaint: before.complaint.clone(),
            });
        // On a run, the checker would ask for traces of the baselines too: that verdict misleads.
        let runs = judges.runs().len();
        let checks =
            checks.enumerate().filter(|(index, own)| runs == 0 || *index < runs || !own.same);
        let left_out = copy.left_out.iter().map(|(place, &reason)| LeftOut {
            // A program often names its output after an argument.
            file: copy.masks.text(&place.to_string_lossy(), Kind::Log),
            reason,
            placeholder: copy.placeholders.contains(place),
        });
        let pages: BTreeSet<PathBuf> =
            copy.runs.iter().map(|run| run.join(PAGE)).chain([PAGE.into()]).collect();
        let pages = pages.iter().filter(|page| copy.top.join(page).exists());
        let mut own = Self {
            bundle: 1,
            tracewitness: env!("CARGO_PKG_VERSION"),
            checks: checks.map(|(_, own)| own).collect(),
            pages: pages.map(|page| text(page)).collect(),
            hide_args: copy.masks.arguments.is_some(),
            left_out: left_out.collect(),
            ..Self::default()
        };
        own.note_versions(copy, judged);
        own
    }

    fn note_versions(&mut self, copy: &CleanCopy, judged: &[Judgement]) {
        let mut profilers: BTreeSet<_> =
            judged.iter().flat_map(|own| own.profilers.clone()).collect();
        for Run { conditions, .. } in
            copy.runs.iter().flat_map(|run| Run::read(&copy.top.join(run)))
        {
            profilers.extend(conditions.profilers);
            self.mpi.extend(conditions.mpi);
            self.hosts.extend(conditions.host);
        }
        for header in &copy.headers {
            profilers.extend(header.attached.clone().map(|own| (own.profiler, own.version)));
            self.hosts.insert(header.host.clone());
            self.devices.extend(header.device.clone());
            if copy.runs.is_empty() {
                let words =
                    header.argv.iter().chain(header.argv.is_empty().then_some(&header.workload));
                let ranks = counted(header.size, "rank");
                self.programs.insert(format!("{}    # on {ranks}", safe::command(words)));
            }
        }
        for (name, version) in &profilers {
            let is_known = profilers.iter().any(|own| own.0 == *name && own.1.is_some());
            self.profilers.extend(match version {
                Some(version) => Some(format!("{name} {version}")),
                None => (!is_known).then(|| name.clone()),
            });
        }
    }

    pub(crate) fn keeps_the_verdict(&self) -> bool {
        self.checks.iter().all(|check| check.same)
    }

    pub(super) fn write(&self, top: &Path) -> Result<(), Error> {
        let json = serde_json::to_string_pretty(self).map_err(|error| Error::file(top, error))?;
        write_file(&top.join(FILE), safe::json(&json) + "\n")?;
        write_file(&top.join(NOTES), self.notes())
    }

    fn notes(&self) -> String {
        let mut lines = vec![format!("Evidence packed by Tracewitness {}.\n", self.tracewitness)];
        for (title, items) in [
            ("Profilers", &self.profilers),
            ("MPI", &self.mpi),
            ("Hosts", &self.hosts),
            ("Devices", &self.devices),
        ] {
            let items: Vec<String> = items.iter().map(|item| safe::line(item)).collect();
            let items = if items.is_empty() { "not recorded".into() } else { items.join(", ") };
            lines.push(format!("{title:10} {items}"));
        }
        lines.extend(self.pages.iter().map(|page| format!("{:10} {}", "Report", safe::line(page))));
        lines.push("\nTo judge it again, in this directory:".into());
        lines.extend(self.checks.iter().map(Check::line));
        if self.programs.is_empty() {
            lines.push(format!("\nTo reproduce a case, run the {COMMANDS} in its directory."));
        } else {
            lines.push("\nTo reproduce it, run this under the profiler:".into());
            lines.extend(self.programs.iter().map(|line| format!("  {}", safe::line(line))));
        }
        let also = if self.hide_args { ", or for an argument of the program" } else { "" };
        lines.push(format!(
            "\nStored environments are removed. A row of X stands for a variable's value{also}."
        ));
        lines.extend(self.omissions(usize::MAX));
        lines.join("\n") + "\n"
    }

    /// For the terminal.
    pub(crate) fn summary(&self, archive: &Path) -> String {
        let mut lines = self.omissions(FILES_SHOWN);
        let archive = safe::line(&archive.to_string_lossy());
        let also = if self.hide_args { " and arguments" } else { "" };
        lines.push(format!(
            "Wrote {archive}, without environments{also}. To judge it, in its top directory:"
        ));
        for check in &self.checks {
            lines.push(check.line());
            lines.extend(check.complaint.iter().map(|why| format!("    {}", safe::line(why))));
        }
        lines.join("\n") + "\n"
    }

    fn omissions(&self, most: usize) -> Vec<String> {
        let mut by_reason: BTreeMap<Omission, Vec<&LeftOut>> = BTreeMap::new();
        self.left_out.iter().for_each(|own| by_reason.entry(own.reason).or_default().push(own));
        let mut lines = Vec::new();
        for (reason, files) in by_reason {
            lines.push(format!("Left out, as {}:", reason.text()));
            for own in files.iter().take(most) {
                let note = if own.placeholder { " (a note is in its place)" } else { "" };
                lines.push(format!("  {}{note}", safe::line(&own.file)));
            }
            if files.len() > most {
                lines.push(format!("  and {} more, which {NOTES} lists", files.len() - most));
            }
        }
        lines
    }
}

impl Check {
    fn line(&self) -> String {
        let Self { command, verdict, original_verdict, .. } = self;
        let comparison = match self.same {
            true => "as for the original".into(),
            false if verdict == original_verdict => {
                "but some cases DIFFER from the original".into()
            }
            false => format!("which DIFFERS from the original's: {original_verdict}"),
        };
        format!("  {}    # verdict: {verdict}, {comparison}", safe::line(command))
    }
}

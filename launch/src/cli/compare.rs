//! `launch compare`.

use std::path::PathBuf;

use crate::error::Error;
use crate::report::Report;
use crate::report::changes::{self, Change, Kind};
use crate::text::{count, printable};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  launch qualify --profiler rocprofv3 --out before
  (upgrade)
  launch qualify --profiler rocprofv3 --out after
  launch compare before after

Exit codes: 0 no regression, 1 something broke, slowed or is no longer run, 2 wrong usage.")]
pub(super) struct Args {
    /// The earlier run's directory
    old: PathBuf,
    /// The later run's
    new: PathBuf,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        let (old, new) = (Report::read(&self.old)?, Report::read(&self.new)?);
        let (changes, common) = changes::between(&old, &new);
        let regressions = changes.iter().filter(|change| change.is_regression()).count();
        if common + regressions == 0 {
            return Err(Error::file(
                &self.old,
                "no case ran in it, so there is nothing to compare",
            ));
        }
        if self.json {
            let verdict = if regressions > 0 { "fail" } else { "pass" };
            super::print_json(&serde_json::json!({
                "compare": 1, "verdict": verdict, "cases": common, "changes": changes,
                "old": old.setting.profilers, "new": new.setting.profilers,
            }))?;
        } else {
            let word = if regressions > 0 { "FAIL" } else { "PASS" };
            let (regressions, common) = (count(regressions, "regression"), count(common, "case"));
            let last = format!("{word}: {regressions}; {common} ran both times\n");
            super::print(&(versions(&old, &new) + &list(&changes) + &last))?;
        }
        Ok(u8::from(regressions > 0))
    }
}

fn versions(old: &Report, new: &Report) -> String {
    let line = |(name, before): (&String, &Option<String>)| {
        let after = new.setting.profilers.get(name)?;
        let [before, after] = [before, after].map(|v| v.as_deref().unwrap_or("an unknown version"));
        Some(printable(&format!("{name}: {before}, then {after}\n")))
    };
    old.setting.profilers.iter().filter_map(line).collect::<String>() + "\n"
}

fn list(changes: &[Change]) -> String {
    let mut text = String::new();
    for group in changes.chunk_by(|a, b| a.kind == b.kind) {
        text += match group[0].kind {
            Kind::Broke => "Broke:\n",
            Kind::Slowed => "Costs more:\n",
            Kind::Skipped => "No longer run:\n",
            Kind::Fixed => "Fixed:\n",
            Kind::Cheaper => "Costs less:\n",
            Kind::New => "Judged for the first time:\n",
        };
        for case in group.chunk_by(|a, b| a.id == b.id) {
            text += &format!("  {}\n", printable(&case[0].id));
            let line =
                |change: &Change| format!("    {}\n", printable(&change.detail).replace('\n', " "));
            text.extend(case.iter().map(line));
        }
        text += "\n";
    }
    text
}

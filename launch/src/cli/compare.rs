//! `launch compare`.

use std::path::PathBuf;

use crate::base::error::Error;
use crate::compare::Comparison;
use crate::present::changes;
use crate::stored::Run;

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
    /// Compare the faults alone, and not the costs
    #[arg(long)]
    faults_only: bool,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        let (old, new) = (Run::read(&self.old)?, Run::read(&self.new)?);
        let comparison = Comparison::of(&old, &new, !self.faults_only);
        let regressions = comparison.regressions();
        if comparison.common + regressions == 0 {
            let reason = "no case ran in it, so there is nothing to compare";
            return Err(Error::file(&self.old, reason));
        }
        if self.json {
            super::print_json(&serde_json::json!({
                "compare": 1,
                "verdict": if regressions > 0 { "fail" } else { "pass" },
                "regressions": regressions,
                "cases": comparison.common,
                "changes": comparison.changes,
                "differences": comparison.differences,
                "old": old.conditions.profilers,
                "new": new.conditions.profilers,
            }))?;
        } else {
            super::print(&changes::text(&old, &new, &comparison))?;
        }
        Ok(u8::from(regressions > 0))
    }
}

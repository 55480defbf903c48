//! `launch report` and `launch check`: earlier runs, as they were judged or judged again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::judge::{self, Outcome, Record};
use crate::report::{Entry, Report, Setting, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Run directories, or single cases' directories
    #[arg(value_name = "DIR", default_value = super::DEFAULT_OUT)]
    dirs: Vec<PathBuf>,
    #[command(flatten)]
    output: super::Output,
}

impl Args {
    pub(super) fn show(self) -> Result<u8, Error> {
        self.print(self.merged()?)
    }

    pub(super) fn check(self) -> Result<u8, Error> {
        let Report { setting, mut cases, .. } = self.merged()?;
        for entry in &mut cases {
            let Some(dir) = &entry.dir else { continue };
            let dir = crate::plan::absolute(dir);
            let verdict = judge::judge(&dir, &mut Record::read(&dir)?, || None);
            // A skip stays what the run's --require made of it.
            if verdict.outcome != Outcome::Skipped {
                entry.verdict = verdict;
            }
        }
        self.print(Report::new(setting, cases))
    }

    /// Each case once. Of two results, a failure is kept, else the later one.
    fn merged(&self) -> Result<Report, Error> {
        let (mut setting, mut cases) = (Setting::default(), Vec::<Entry>::new());
        let mut positions = HashMap::new();
        for dir in &self.dirs {
            let mut part = read(dir)?;
            part.setting.profilers.extend(setting.profilers);
            setting = Setting { seconds: setting.seconds + part.setting.seconds, ..part.setting };
            for entry in part.cases {
                let position =
                    *positions.entry((entry.id.clone(), entry.attempt)).or_insert(cases.len());
                match cases.get_mut(position) {
                    Some(earlier) if earlier.verdict.outcome.fails_the_run() => {}
                    Some(earlier) => *earlier = entry,
                    None => cases.push(entry),
                }
            }
        }
        Ok(Report::new(setting, cases))
    }

    fn print(&self, report: Report) -> Result<u8, Error> {
        self.output.junit.iter().try_for_each(|path| report.write_junit(path))?;
        if self.output.json {
            super::print_json(&report)?;
        } else {
            let lines: String = report
                .cases
                .iter()
                .map(|entry| terminal::line(entry, self.output.verbose))
                .collect();
            super::print(&(lines + &terminal::summary(&report, Path::new(""))))?;
        }
        Ok(report.exit_code())
    }
}

/// The entries' directories become paths from where the user stands.
fn read(dir: &Path) -> Result<Report, Error> {
    if Record::is_in(dir) {
        let entry = Entry { dir: Some(dir.to_owned()), ..Entry::read(dir)? };
        let setting = Setting { seconds: entry.verdict.seconds, ..Setting::default() };
        return Ok(Report::new(setting, vec![entry]));
    }
    let mut report = Report::read(dir)?;
    report.cases.iter_mut().flat_map(|entry| &mut entry.dir).for_each(|own| *own = dir.join(&own));
    Ok(report)
}

//! `launch report` and `launch check`: earlier runs, as they were judged or judged again.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::judge::{self, Outcome, Record, Verdict};
use crate::report::{Entry, Report, Setting, html, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Run directories, or single cases' directories
    #[arg(value_name = "DIR", default_value = super::DEFAULT_OUT)]
    dirs: Vec<PathBuf>,
    /// Write one HTML file with the scorecard, timelines, costs and commands
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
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
                let (pace, cost) = (entry.verdict.pace, entry.verdict.cost.take());
                entry.verdict = Verdict { pace, cost, ..verdict };
            }
        }
        self.print(Report::new(setting, cases))
    }

    /// Each case once. Of two results, a failure is kept, else the later one.
    fn merged(&self) -> Result<Report, Error> {
        let (mut setting, mut cases) = (Setting::default(), Vec::<Entry>::new());
        let (mut positions, mut shards) = (HashMap::new(), BTreeSet::new());
        for dir in &self.dirs {
            let mut part = read(dir)?;
            for (name, version) in setting.profilers {
                if *part.setting.profilers.entry(name.clone()).or_insert(version.clone()) != version
                {
                    let reason = format!("it ran another version of {name}; use `launch compare`");
                    return Err(Error::file(dir, reason));
                }
            }
            shards.extend(part.setting.shard);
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
        if let Some(&(_, count)) = shards.last().filter(|last| last.1 > shards.len() as u64) {
            let absent = format!("these are only {} of the run's {count} shards", shards.len());
            super::complain("warning", &Error::Usage(absent));
        } else {
            setting.shard = None;
        }
        Ok(Report::new(setting, cases))
    }

    fn print(&self, report: Report) -> Result<u8, Error> {
        self.html.iter().try_for_each(|path| html::write(&report, Path::new(""), path))?;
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

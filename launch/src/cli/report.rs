//! `launch report` and `launch check`: earlier runs, as they were judged or judged again.

use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::judge;
use crate::present::{html, junit, terminal};
use crate::stored::Run;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Run directories, or single cases' directories
    #[arg(value_name = "DIR", default_value = super::DEFAULT_OUT)]
    dirs: Vec<PathBuf>,
    /// Write one HTML file with what to trust, the coverage, the faults and the costs
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    output: super::Output,
}

impl Args {
    pub(super) fn show(self) -> Result<u8, Error> {
        self.print(&self.read()?)
    }

    pub(super) fn check(self) -> Result<u8, Error> {
        self.print(&judge::judge_again(self.read()?)?)
    }

    fn read(&self) -> Result<Run, Error> {
        let mut run = Run::merge(&self.dirs)?;
        run.conditions.hide_args |= self.output.hide_args;
        Ok(run)
    }

    fn print(&self, run: &Run) -> Result<u8, Error> {
        self.html.iter().try_for_each(|path| html::write(run, Path::new(""), path))?;
        self.output.junit.iter().try_for_each(|path| junit::write(run, Path::new(""), path))?;
        if self.output.json {
            super::print_json(run)?;
        } else {
            let line = |entry| terminal::line(entry, self.output.verbose);
            let lines: String = run.cases.iter().map(line).collect();
            super::print(&(lines + &terminal::summary(run, Path::new(""))))?;
        }
        Ok(run.exit_code())
    }
}

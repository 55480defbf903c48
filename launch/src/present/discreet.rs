//! A run as the page and JUnit may show it: under `--hide-args`, without its programs' arguments.

use std::borrow::Cow;
use std::path::Path;

use super::arguments::{Arguments, CommandLines, Text};
use crate::base::error::Error;
use crate::stored::{Entry, Record, Run};

const WITHHELD: &str = "withheld: the case's directory is gone, so its arguments are not known";

pub(super) struct Discreet<'r> {
    pub(super) run: Cow<'r, Run>,
    run_dir: &'r Path,
    arguments: Option<Arguments>,
}

impl<'r> Discreet<'r> {
    /// The entries' directories are taken from `run_dir`.
    pub(super) fn new(run: &'r Run, run_dir: &'r Path) -> Result<Self, Error> {
        if !run.conditions.hide_args {
            return Ok(Self { run: Cow::Borrowed(run), run_dir, arguments: None });
        }
        let (mut run, mut lines) = (run.clone(), CommandLines::default());
        run.conditions.program.truncate(1);
        for entry in &mut run.cases {
            let Some(dir) = entry.dir.as_ref().map(|dir| run_dir.join(dir)) else { continue };
            match Record::read(&dir) {
                Ok(record) => lines.add_case(&dir, &record),
                Err(_) => prose(entry).for_each(|text| *text = WITHHELD.into()),
            }
        }
        let arguments = Arguments::new(lines)?;
        for text in run.cases.iter_mut().flat_map(prose) {
            *text = arguments.mask(text, Text::Prose);
        }
        Ok(Self { run: Cow::Owned(run), run_dir, arguments: Some(arguments) })
    }

    /// The shell text that runs a case again.
    pub(super) fn commands(&self, entry: &Entry) -> Option<String> {
        let record = Record::read(&self.run_dir.join(entry.dir.as_ref()?)).ok()?;
        Some(self.document(record.commands()))
    }

    /// A distinctive argument can also be part of a case's id, a file's name or a range's.
    pub(super) fn document(&self, text: String) -> String {
        match &self.arguments {
            Some(arguments) => arguments.mask(&text, Text::Data),
            None => text,
        }
    }
}

/// All that may quote a log or a command.
fn prose(entry: &mut Entry) -> impl Iterator<Item = &mut String> {
    let verdict = &mut entry.verdict;
    let problems = verdict.problems.iter_mut().map(|problem| &mut problem.message);
    problems.chain(&mut verdict.reasons).chain(&mut verdict.notes).chain(&mut verdict.log_tail)
}

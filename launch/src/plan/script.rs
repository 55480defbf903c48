//! A job as shell text: to paste, to keep, and to submit.

use std::path::Path;

use super::{Job, LOG, OUT, Role, Step};
use crate::text::{quote, quote_all};

/// In a case's directory: the batch script, and the files by which it reports.
pub(crate) const JOB_FILE: &str = "job.sh";
pub(crate) const STARTED_FILE: &str = "job.started";
pub(crate) const EXIT_FILE: &str = "job.exit";

fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

impl Step {
    fn line(&self) -> String {
        let redirection = self.stdout.as_ref().map(|file| format!(" > {}", quote(file)));
        quote_all(&self.words) + &redirection.unwrap_or_default()
    }
}

impl Job {
    /// The same job, with its files in another directory.
    pub(crate) fn moved_to(&self, dir: &str) -> Self {
        let (old, mut job) = (self.dir.to_string_lossy(), self.clone());
        let words = job.steps.iter_mut().flat_map(|step| &mut step.words);
        for text in words.chain(job.env.values_mut()).chain(job.submit.iter_mut().flatten()) {
            *text = text.replace(&*old, dir);
        }
        Self { dir: dir.into(), cwd: self.cwd.to_string_lossy().replace(&*old, dir).into(), ..job }
    }

    fn file(&self, name: &str) -> String {
        quote_path(&self.dir.join(name))
    }

    fn preamble(&self) -> Vec<String> {
        let unset = self.unset.iter().map(|name| format!("unset {name}"));
        let set = self.env.iter().map(|(name, value)| format!("export {name}={}", quote(value)));
        [format!("cd {}", quote_path(&self.cwd))].into_iter().chain(unset).chain(set).collect()
    }

    /// A subshell, so that pasting it changes nothing in the user's own.
    pub(crate) fn script(&self) -> String {
        let out = self.dir.join(OUT);
        let dirs = self.rank_dirs.iter().map(|dir| quote_path(&out.join(dir)));
        let dirs: Vec<String> =
            if self.rank_dirs.is_empty() { vec![quote_path(&out)] } else { dirs.collect() };
        let mut lines = vec!["set -e".to_owned(), format!("mkdir -p {}", dirs.join(" "))];
        lines.extend(self.preamble());
        for step in &self.steps {
            match &self.submit {
                Some(submit) if step.role == Role::Run => lines.extend([
                    format!(
                        "printf %s {} > {}",
                        quote(&self.batch_script(step)),
                        self.file(JOB_FILE)
                    ),
                    format!("rm -f {}", self.file(EXIT_FILE)),
                    quote_all(submit),
                    format!("until [ -s {} ]; do sleep 1; done", self.file(EXIT_FILE)),
                    format!("[ \"$(cat {})\" = 0 ]", self.file(EXIT_FILE)),
                ]),
                _ => lines.push(step.line()),
            }
        }
        format!("(\n  {}\n)\n", lines.join("\n  "))
    }

    pub(crate) fn batch_script(&self, step: &Step) -> String {
        let mut lines = vec!["#!/bin/sh".to_owned()];
        lines.extend(self.preamble());
        lines.extend([
            format!("echo > {}", self.file(STARTED_FILE)),
            format!("{} < /dev/null >> {} 2>&1", step.line(), self.file(LOG)),
            format!("echo $? > {}\n", self.file(EXIT_FILE)),
        ]);
        lines.join("\n")
    }
}

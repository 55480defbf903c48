//! A job as shell text: to paste, to keep, and to submit.

use std::path::Path;

use tracewitness_report::safe;

use super::layout::{
    JOB_CONVERTED, JOB_EXAMINED, JOB_EXIT, JOB_IS_LARGE, JOB_SCRIPT, JOB_STARTED, LOG, OUT,
    SHARDS_LOG,
};
use super::{Job, JobSpec, Record, Role, Step, Workspace};
use crate::base::modules;
use crate::base::template::Values;

/// Stands for a directory that the script itself makes. Its angle brackets see to it that every
/// word with it is in single quotes.
const FRESH_DIR: &str = "<fresh>";

fn quote_path(path: &Path) -> String {
    safe::word(&path.to_string_lossy())
}

impl Step {
    fn line(&self) -> String {
        let redirection = self.stdout.as_ref().map(|file| format!(" > {}", safe::word(file)));
        let env = self.env.iter().map(|(name, value)| format!("{name}={} ", safe::word(value)));
        env.collect::<String>() + &safe::command(&self.words) + &redirection.unwrap_or_default()
    }
}

impl Job {
    /// The same job, with its files in another directory.
    fn moved_to(&self, dir: &str) -> Self {
        let (old, mut job) = (self.dir.to_string_lossy(), self.clone());
        let words = job
            .steps
            .iter_mut()
            .flat_map(|step| step.words.iter_mut().chain(step.env.values_mut()));
        for text in words.chain(job.env.values_mut()).chain(job.submit.iter_mut().flatten()) {
            // A word can be a script, in which the path is quoted.
            *text = text.replace(&*old, dir).replace(&old.replace('\'', r"'\''"), dir);
        }
        Self { dir: dir.into(), cwd: self.cwd.to_string_lossy().replace(&*old, dir).into(), ..job }
    }

    fn file(&self, name: &str) -> String {
        quote_path(&self.dir.join(name))
    }

    fn preamble(&self) -> Vec<String> {
        let unset = self.unset.iter().map(|name| format!("unset {name}"));
        let set =
            self.env.iter().map(|(name, value)| format!("export {name}={}", safe::word(value)));
        [format!("cd {}", quote_path(&self.cwd))].into_iter().chain(unset).chain(set).collect()
    }

    /// Commands that the user pastes run in the user's own directory, not in a copy.
    fn in_place(&self) -> Self {
        let workspace = match self.workspace.clone() {
            Some(Workspace::CopyOf { dir, .. }) => Some(Workspace::InPlace(dir)),
            other => other,
        };
        Self { workspace, ..self.clone() }
    }

    /// The step's line, with the way to its directory.
    fn line(&self, step: &Step) -> String {
        match self.work_dir().filter(|_| step.role == Role::Run) {
            Some(dir) => format!("(cd {} && exec {})", quote_path(&dir), step.line()),
            None => step.line(),
        }
    }

    fn copying_inputs(&self) -> Vec<String> {
        let Some((Workspace::Inputs(inputs), dir)) = self.workspace.as_ref().zip(self.work_dir())
        else {
            return Vec::new();
        };
        let dir = quote_path(&dir);
        let copies = inputs.iter().map(|input| format!("cp -RHp {} {dir}", quote_path(input)));
        [format!("mkdir -p {dir}")].into_iter().chain(copies).collect()
    }

    /// A subshell, so that pasting it changes nothing in the user's own.
    pub(crate) fn script(&self) -> String {
        self.in_place().subshell()
    }

    fn subshell(&self) -> String {
        let out = self.dir.join(OUT);
        let dirs = self.rank_dirs.iter().map(|dir| quote_path(&out.join(dir)));
        let dirs: Vec<String> =
            if self.rank_dirs.is_empty() { vec![quote_path(&out)] } else { dirs.collect() };
        let mut lines = modules::loading(&self.modules);
        lines.extend(["set -e".to_owned(), format!("mkdir -p {}", dirs.join(" "))]);
        lines.extend(self.copying_inputs());
        lines.extend(self.preamble());
        for step in &self.steps {
            match &self.submit {
                Some(submit) if step.role == Role::Run => lines.extend([
                    format!(
                        "printf %s {} > {}",
                        safe::word(&self.batch_script(step)),
                        self.file(JOB_SCRIPT)
                    ),
                    format!("rm -f {}", self.file(JOB_EXIT)),
                    safe::command(submit),
                    format!("until [ -s {} ]; do sleep 1; done", self.file(JOB_EXIT)),
                    format!("[ \"$(cat {})\" = 0 ]", self.file(JOB_EXIT)),
                ]),
                None if step.role == Role::Run && self.ends_by.is_some() => {
                    lines.push(self.line(step) + " || true");
                }
                _ => lines.push(self.line(step)),
            }
        }
        format!("(\n  {}\n)\n", lines.join("\n  "))
    }

    pub(crate) fn batch_script(&self, step: &Step) -> String {
        let mut lines = vec!["#!/bin/sh".to_owned()];
        if !self.modules.is_empty() {
            // A module that fails leaves the shell, and the node may lack one that launch had.
            let report = format!("echo $? > {}", self.file(JOB_EXIT));
            lines.extend([format!("trap {} EXIT", safe::word(&report)), "{".into()]);
            lines.extend(modules::loading(&self.modules));
            lines.extend([format!("}} 2>> {}", self.file(LOG)), "trap - EXIT".into()]);
        }
        lines.extend(self.preamble());
        lines.extend([
            format!("echo > {}", self.file(JOB_STARTED)),
            self.reporting(step, LOG, JOB_EXIT),
        ]);
        lines.join("\n")
    }

    /// The rest of the batch script. It takes the turns that `execute::on_nodes` expects.
    pub(crate) fn batch_script_on_nodes(&self) -> String {
        let Some(nodes) = &self.on_nodes else { return String::new() };
        let succeeded = |report| format!("[ \"$(cat {})\" = 0 ]", self.file(report));
        let or_stop = |step, report| {
            format!("{}{} || exit 0\n", self.reporting(step, LOG, report), succeeded(report))
        };
        let convert = nodes.convert.as_ref().map(|step| {
            let convert = or_stop(step, JOB_CONVERTED);
            match self.ends_by {
                Some(_) => convert,
                None => format!("if {}; then\n{convert}fi\n", succeeded(JOB_EXIT)),
            }
        });
        or_stop(&nodes.is_large, JOB_IS_LARGE)
            + &convert.unwrap_or_default()
            + &self.reporting(&nodes.examine, SHARDS_LOG, JOB_EXAMINED)
    }

    /// Runs a step, and writes its exit code to the file `report`.
    fn reporting(&self, step: &Step, log: &str, report: &str) -> String {
        let (log, report) = (self.file(log), self.file(report));
        format!("{} < /dev/null >> {log} 2>&1\necho $? > {report}\n", self.line(step))
    }
}

impl Record {
    /// Shell text that runs the case again and verifies it, in a new temporary directory: the
    /// case's own holds the evidence, and the fault may not come again.
    pub(crate) fn commands(&self) -> String {
        let JobSpec { job, expectations } = &self.first.spec;
        let moved =
            Some(job).filter(|job| !job.steps.is_empty()).map(|job| job.moved_to(FRESH_DIR));
        let out = match &moved {
            Some(job) => job.dir.join(OUT),
            None => job.dir.join(&self.evidence).join(OUT),
        };
        let verify = expectations.verify.as_ref().map(|verify| {
            let args = Values::default().with("case", job.dir.display()).words(&verify.args);
            format!("(cd {} && checker verify {})\n", quote_path(&out), safe::command(&args))
        });
        let script = moved.map(|job| format!("again=$(mktemp -d) &&\n{}", job.script()));
        let text: String = script.into_iter().chain(verify).collect();
        text.replace(FRESH_DIR, r#"'"$again"'"#)
    }
}

//! Running a step through a queue. The job reports through files in the case's directory.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::process::Exit;
use super::signals;
use crate::plan::{EXIT_FILE, JOB_FILE, Job, STARTED_FILE, Step};
use crate::site::Batch;
use crate::template::Values;

const POLL: Duration = Duration::from_millis(100);
/// The scheduler serves everybody, so it is asked seldom.
const ASK_EVERY: Duration = Duration::from_secs(5);
/// How long a shared file system may take to show the last file of a job.
const FILE_DELAY: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const LONGEST_CANCEL: Duration = Duration::from_secs(90);

/// Also returns the time spent in the queue, which does not count against `limit`.
pub(super) fn run(
    batch: &Batch,
    submit: &[String],
    job: &Job,
    step: &Step,
    limit: Duration,
) -> (Exit, Duration) {
    if signals::interrupted() {
        return (Exit::Interrupted, Duration::ZERO);
    }
    let submitted = fs::write(job.dir.join(JOB_FILE), job.batch_script(step))
        .map_err(|error| format!("cannot write the batch script: {error}"))
        .and_then(|()| call(submit, job))
        .and_then(|answer| job_id(&answer).ok_or(format!("{} printed no job id", submit[0])));
    match submitted {
        Ok(id) => Queued { batch, job, id }.wait(limit),
        Err(reason) => (Exit::Broken(reason), Duration::ZERO),
    }
}

/// The standard output of one of the scheduler's commands. Ctrl-C does not reach it, or a job
/// could be submitted whose id is never learnt.
fn call(words: &[String], job: &Job) -> Result<String, String> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&job.dir).env("PWD", &job.dir).stdin(Stdio::null());
    let output =
        command.process_group(0).output().map_err(|error| format!("{}: {error}", words[0]))?;
    if !output.status.success() {
        return Err(format!(
            "{} failed: {}",
            words[0],
            String::from_utf8_lossy(&output.stderr).trim()
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The first word that starts with a digit, on the last line that has one.
fn job_id(answer: &str) -> Option<String> {
    let mut words = answer.lines().rev().flat_map(|line| line.split([' ', '\t', ';', '<', '>']));
    words.find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(str::to_owned)
}

struct Queued<'a> {
    batch: &'a Batch,
    job: &'a Job,
    id: String,
}

impl Queued<'_> {
    fn call(&self, template: &[String]) -> Result<String, String> {
        call(&Values::default().with("job", &self.id).words(template), self.job)
    }

    fn is_listed(&self) -> Result<bool, String> {
        self.call(&self.batch.status).map(|answer| !answer.trim().is_empty())
    }

    fn exit_code(&self) -> Option<i32> {
        fs::read_to_string(self.job.dir.join(EXIT_FILE)).ok()?.strip_suffix('\n')?.parse().ok()
    }

    fn wait(&self, limit: Duration) -> (Exit, Duration) {
        let submitted = Instant::now();
        let (mut started, mut asked, mut listed) = (None, submitted, submitted);
        let exit = loop {
            // Reading the directory makes NFS forget that these files were absent.
            let _ = fs::read_dir(&self.job.dir).map(Iterator::count);
            if started.is_none() && self.job.dir.join(STARTED_FILE).exists() {
                started = Some(Instant::now());
            }
            if let Some(code) = self.exit_code() {
                break Exit::Code(code);
            } else if signals::interrupted() {
                break self.cancel(Exit::Interrupted);
            } else if started.is_some_and(|started| started.elapsed() >= limit) {
                break self.cancel(Exit::TimedOut);
            } else if asked.elapsed() >= ASK_EVERY {
                asked = Instant::now();
                match self.is_listed() {
                    Ok(true) => listed = asked,
                    Ok(false) if listed.elapsed() >= FILE_DELAY && self.exit_code().is_none() => {
                        break Exit::Broken(format!(
                            "job {} left the queue without a result; was it cancelled, or can its node not see {}?",
                            self.id,
                            self.job.dir.display()
                        ));
                    }
                    Err(reason) if listed.elapsed() >= LONGEST_SILENCE => {
                        break self.cancel(Exit::Broken(reason));
                    }
                    _ => {}
                }
            }
            std::thread::sleep(POLL);
        };
        (exit, started.unwrap_or_else(Instant::now) - submitted)
    }

    /// Waits until the job is gone, so that it writes nothing more.
    fn cancel(&self, exit: Exit) -> Exit {
        if let Err(reason) = self.call(&self.batch.cancel) {
            return Exit::Broken(format!("job {} must be cancelled by hand: {reason}", self.id));
        }
        let start = Instant::now();
        while self.is_listed() == Ok(true)
            && start.elapsed() < LONGEST_CANCEL
            && !signals::impatient()
        {
            std::thread::sleep(5 * POLL);
        }
        exit
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_job_id_is_found_in_each_schedulers_answer() {
        for (answer, id) in [
            ("41\n", "41"),
            ("You have 200 hours left\n41;cluster\n", "41"),
            ("41.pbs01\n", "41.pbs01"),
            ("Job <41> is submitted to queue <normal>.\n", "41"),
        ] {
            assert_eq!(super::job_id(answer).as_deref(), Some(id));
        }
    }
}

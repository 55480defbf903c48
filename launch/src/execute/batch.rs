//! Running a step through a queue. The job reports through files in the case's directory.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::base::plain;
use crate::base::template::Values;
use crate::process::watcher::Watch;
use crate::process::{self, Captured, Purpose, signals};
use crate::site::Batch;
use crate::stored::layout::{JOB_SCRIPT, JOB_STARTED};
use crate::stored::{Exit, Job, Step};

const POLL: Duration = Duration::from_millis(100);
/// The scheduler serves everybody, so it is asked seldom.
const ASK_EVERY: Duration = Duration::from_secs(5);
/// How long a shared file system may take to show the last file of a job.
const FILE_DELAY: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const LONGEST_CANCEL: Duration = Duration::from_secs(90);
/// sbatch retries for minutes when the controller is busy.
const LONGEST_CALL: Duration = Duration::from_secs(600);
/// From the caller's shell, these would hide the job from squeue and from scancel.
const SLURM_FILTERS: [&str; 2] = ["SQUEUE_*", "SCANCEL_*"];
/// squeue fails with this for a job that Slurm has forgotten.
const SLURM_PURGED: &str = "Invalid job id";

/// One of the scheduler's commands.
fn command(words: &[String], job: &Job, cluster: Option<&str>) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&job.dir).env("PWD", &job.dir);
    for name in crate::base::variables_like(&SLURM_FILTERS) {
        command.env_remove(name);
    }
    // sbatch also obeys SBATCH_CLUSTERS, which squeue and scancel do not read.
    command.envs(cluster.map(|name| ("SLURM_CLUSTERS", name)));
    command
}

fn call(mut command: Command) -> Captured {
    process::capture(&mut command, LONGEST_CALL, Purpose::Query)
}

fn output_of(words: &[String], answer: Captured) -> Result<String, String> {
    let complaint = match answer.stderr.trim() {
        _ if answer.exit.is_success() => return Ok(answer.stdout),
        "" => answer.complaint(),
        all => all.to_owned(),
    };
    Err(format!("{} failed: {complaint}", words[0]))
}

#[derive(Debug, PartialEq)]
struct JobId {
    number: String,
    /// Slurm names it if the job went to a cluster that was asked for.
    cluster: Option<String>,
}

impl JobId {
    /// The first word that starts with a digit, on the last line that has one.
    fn find(answer: &str) -> Option<Self> {
        let mut words = answer.lines().rev().flat_map(|line| line.split([' ', '\t', '<', '>']));
        let word = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let (number, cluster) = word.split_once(';').unzip();
        Some(Self { number: number.unwrap_or(word).into(), cluster: cluster.map(str::to_owned) })
    }
}

/// A job that was submitted.
pub(super) struct Queued<'a> {
    batch: &'a Batch,
    job: &'a Job,
    id: JobId,
    watch: Option<Watch>,
}

impl<'a> Queued<'a> {
    pub(super) fn submit(
        batch: &'a Batch,
        submit: &[String],
        job: &'a Job,
        step: &Step,
    ) -> Result<Self, Exit> {
        if signals::interrupted() {
            return Err(Exit::Interrupted);
        }
        let script = job.batch_script(step) + &job.batch_script_on_nodes();
        let id = fs::write(job.dir.join(JOB_SCRIPT), script)
            .map_err(|error| format!("cannot write the batch script: {error}"))
            .and_then(|()| output_of(submit, call(command(submit, job, None))))
            .and_then(|answer| {
                JobId::find(&answer).ok_or(format!("{} printed no job id", submit[0]))
            })
            .map_err(Exit::Broken)?;
        let mut queued = Self { batch, job, id, watch: None };
        queued.watch = Watch::running(&queued.command(&batch.cancel));
        Ok(queued)
    }

    fn command(&self, template: &[String]) -> Command {
        let words = Values::default().with("job", &self.id.number).words(template);
        command(&words, self.job, self.id.cluster.as_deref())
    }

    fn call(&self, template: &[String]) -> Captured {
        call(self.command(template))
    }

    fn is_listed(&self) -> Result<bool, String> {
        let answer = self.call(&self.batch.status);
        if answer.stderr.contains(SLURM_PURGED) {
            return Ok(false);
        }
        output_of(&self.batch.status, answer).map(|answer| !answer.trim().is_empty())
    }

    fn exit_code(&self, report: &str) -> Option<i32> {
        let line = plain::read(&self.job.dir.join(report)).ok()?;
        str::from_utf8(&line).ok()?.strip_suffix('\n')?.parse().ok()
    }

    /// Waits for the script to write an exit code to the file `report`. Also gives the time spent in
    /// the queue, which does not count against `limit`.
    pub(super) fn wait_for(&self, report: &str, limit: Duration) -> (Exit, Duration) {
        let submitted = Instant::now();
        let (mut started, mut asked, mut listed) = (None, submitted, submitted);
        let exit = loop {
            // Reading the directory makes NFS forget that these files were absent.
            let _ = fs::read_dir(&self.job.dir).map(Iterator::count);
            if started.is_none() && self.job.dir.join(JOB_STARTED).exists() {
                started = Some(Instant::now());
            }
            if let Some(code) = self.exit_code(report) {
                break Exit::Code(code);
            } else if signals::interrupted() {
                break self.cancel(Exit::Interrupted);
            } else if started.is_some_and(|started| started.elapsed() >= limit) {
                break self.cancel(Exit::TimedOut);
            } else if asked.elapsed() >= ASK_EVERY {
                asked = Instant::now();
                match self.is_listed() {
                    Ok(true) => listed = asked,
                    Ok(false)
                        if listed.elapsed() >= FILE_DELAY && self.exit_code(report).is_none() =>
                    {
                        // Should the job be there after all, it must not run unwatched.
                        self.call(&self.batch.cancel);
                        break Exit::Broken(format!(
                            "job {} left the queue without a result; was it cancelled, or can its node not see {}?",
                            self.id.number,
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
        if let Err(reason) = output_of(&self.batch.cancel, self.call(&self.batch.cancel)) {
            let number = &self.id.number;
            return Exit::Broken(format!("job {number} must be cancelled by hand: {reason}"));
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
            assert_eq!(super::JobId::find(answer).unwrap().number, id);
        }
    }
}

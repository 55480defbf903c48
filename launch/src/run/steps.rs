//! Running a job's steps in its directory.

use std::fs::{self, File};
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::batch;
use super::process::{self, Exit};
use crate::plan::{Job, LOG, OUT, Role, Step};
use crate::site::Batch;

const COMMAND_FILE: &str = "command.sh";

/// How a job ended: with its last step, or with the first that failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) exit: Exit,
    /// That step's index.
    pub(crate) step: usize,
    /// Without the time in a queue.
    pub(crate) seconds: f64,
    pub(crate) queued_seconds: f64,
    /// Processes that outlived their step.
    pub(crate) left_behind: usize,
}

pub(super) fn run(job: &Job, batch: Option<&Batch>) -> Ending {
    let mut ending =
        Ending { exit: Exit::Code(0), step: 0, seconds: 0.0, queued_seconds: 0.0, left_behind: 0 };
    if !job.steps.is_empty()
        && let Err(error) = run_steps(job, batch, &mut ending)
    {
        ending.exit = Exit::Broken(format!("cannot write in {}: {error}", job.dir.display()));
    }
    ending
}

fn run_steps(job: &Job, batch: Option<&Batch>, ending: &mut Ending) -> io::Result<()> {
    let out = job.dir.join(OUT);
    fs::create_dir_all(&out)?;
    job.rank_dirs.iter().try_for_each(|dir| fs::create_dir_all(out.join(dir)))?;
    fs::write(job.dir.join(COMMAND_FILE), job.script())?;
    let log = File::options().create(true).append(true).open(job.dir.join(LOG))?;
    for (index, step) in job.steps.iter().enumerate() {
        let limit = Duration::from_secs_f64((job.timeout - ending.seconds).max(0.0));
        let start = Instant::now();
        let (exit, queued) = match batch.zip(job.submit.as_ref()) {
            Some((batch, submit)) if step.role == Role::Run => {
                batch::run(batch, submit, job, step, limit)
            }
            _ => {
                let (exit, left_behind) = process::run(&mut command(job, step, &log)?, limit);
                ending.left_behind += left_behind;
                (exit, Duration::ZERO)
            }
        };
        ending.seconds += start.elapsed().saturating_sub(queued).as_secs_f64();
        ending.queued_seconds += queued.as_secs_f64();
        (ending.exit, ending.step) = (exit, index);
        if ending.exit != Exit::Code(0) {
            break;
        }
    }
    Ok(())
}

fn command(job: &Job, step: &Step, log: &File) -> io::Result<Command> {
    let (program, args) = step.words.split_first().ok_or(io::Error::other("an empty command"))?;
    let stdout = step
        .stdout
        .as_ref()
        .map_or_else(|| log.try_clone(), |file| File::create(job.cwd.join(file)))?;
    let mut command = Command::new(program);
    command.args(args).current_dir(&job.cwd).stdout(stdout).stderr(log.try_clone()?);
    for name in &job.unset {
        command.env_remove(name);
    }
    // rocprof-sys takes relative paths from PWD, not from the working directory.
    command.env("PWD", &job.cwd).envs(&job.env);
    Ok(command)
}

//! Running a job's steps in its directory.

use std::fs::{self, File};
use std::io;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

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
    /// When the step that runs the workload began and ended, in milliseconds since 1970.
    #[serde(skip)]
    pub(crate) launched_ms: f64,
    #[serde(skip)]
    pub(crate) ended_ms: f64,
    #[serde(skip)]
    pub(crate) peak_bytes: Option<u64>,
}

impl Ending {
    pub(super) fn new(exit: Exit) -> Self {
        let (seconds, queued_seconds, launched_ms, ended_ms, peak_bytes) = Default::default();
        Self {
            exit,
            step: 0,
            seconds,
            queued_seconds,
            left_behind: 0,
            launched_ms,
            ended_ms,
            peak_bytes,
        }
    }
}

pub(super) fn run(job: &Job, batch: Option<&Batch>) -> Ending {
    let mut ending = Ending::new(Exit::Code(0));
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
                let (exit, aftermath) = process::run(&mut command(job, step, &log)?, limit);
                ending.left_behind += aftermath.left_behind;
                ending.peak_bytes = aftermath.peak_bytes;
                (exit, Duration::ZERO)
            }
        };
        let seconds = start.elapsed().saturating_sub(queued).as_secs_f64();
        if step.role == Role::Run {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            ending.ended_ms = 1e3 * now.as_secs_f64();
            ending.launched_ms = ending.ended_ms - 1e3 * seconds;
        }
        ending.seconds += seconds;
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

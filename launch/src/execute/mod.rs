//! Running a job's steps in its directory.

mod batch;
pub(crate) mod directory;
mod on_nodes;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use tracewitness_ledger::{FILE_NAME, Reader, Summary};

use self::batch::Queued;
use crate::base::plain;
use crate::process::{self, Purpose, Survivors};
use crate::site::Batch;
use crate::stored::layout::{COMMANDS, JOB_EXIT, LOG, OUT};
use crate::stored::{Ending, Exit, Job, Role, Step};

pub(crate) fn run(job: &Job, batch: Option<&Batch>) -> Ending {
    let mut ending = Ending { being_written: Some(Vec::new()), ..Ending::default() };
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
    fs::write(job.dir.join(COMMANDS), job.script())?;
    let log = plain::append(&job.dir.join(LOG))?;
    for (index, step) in job.steps.iter().enumerate() {
        let (log_offset, seconds_before) = (log.metadata()?.len(), ending.seconds);
        let batch = batch.zip(job.submit.as_ref()).filter(|_| step.role == Role::Run);
        let queued = batch.map(|(batch, submit)| Queued::submit(batch, submit, job, step));
        let run = |step: &Step, log: &str, report: &str, ending: &mut Ending| {
            let limit = Duration::from_secs_f64((job.timeout - ending.seconds).max(0.0));
            let start = Instant::now();
            let (exit, waited) = match &queued {
                Some(Ok(queued)) => queued.wait_for(report, limit),
                Some(Err(exit)) => (exit.clone(), Duration::ZERO),
                None => (run_here(job, step, log, limit, ending)?, Duration::ZERO),
            };
            ending.seconds += start.elapsed().saturating_sub(waited).as_secs_f64();
            ending.queued_seconds += waited.as_secs_f64();
            io::Result::Ok(exit)
        };
        let exit = run(step, LOG, JOB_EXIT, ending)?;
        let is_as_meant = step.role == Role::Run && has_ended_by_its_signal(job, &exit);
        (ending.exit, ending.step) =
            (if is_as_meant { Exit::Code(0) } else { exit.clone() }, index);
        let mut is_done = false;
        if step.role == Role::Run {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            ending.ended_ms = 1e3 * now.as_secs_f64();
            ending.launched_ms = ending.ended_ms - 1e3 * (ending.seconds - seconds_before);
            if let Some(nodes) = &job.on_nodes {
                is_done = on_nodes::follow(job, nodes, &exit, ending, run)?;
            }
        }
        if !ending.exit.is_success() {
            ending.log_offset = log_offset;
        }
        if is_done || !ending.exit.is_success() {
            break;
        }
    }
    Ok(())
}

fn run_here(
    job: &Job,
    step: &Step,
    log: &str,
    limit: Duration,
    ending: &mut Ending,
) -> io::Result<Exit> {
    let log = plain::append(&job.dir.join(log))?;
    let finished = process::run(&mut command(job, step, &log)?, limit, Purpose::Job);
    if let Some(survivors) = &finished.survivors {
        ending.left_behind += survivors.count;
        let files = being_written(&job.dir.join(OUT).canonicalize()?, survivors);
        ending.being_written.get_or_insert_default().extend(files);
    }
    ending.peak_bytes = finished.peak_bytes;
    Ok(finished.exit)
}

/// The ledgers tell that the workload came as far as its signal, and did not just fail.
fn has_ended_by_its_signal(job: &Job, exit: &Exit) -> bool {
    let is_whole = |dir: &String| {
        let file = plain::open(&job.dir.join(OUT).join(dir).join(FILE_NAME)).ok();
        file.and_then(|file| Reader::new(file).ok()).is_some_and(|own| Summary::of(own).is_whole())
    };
    job.ends_by.is_some_and(|signal| {
        *exit == Exit::Signal(signal)
            || exit.may_be_from(signal) && job.rank_dirs.iter().all(is_whole)
    })
}

/// The files that the survivors had open, or that a signal handler of theirs then wrote.
fn being_written(out: &Path, survivors: &Survivors) -> Vec<PathBuf> {
    let is_touched = |file: &walkdir::DirEntry| {
        let modified = file.metadata().ok().and_then(|data| data.modified().ok());
        survivors.open_files.iter().any(|open| open == file.path())
            || modified.is_some_and(|time| time >= survivors.ended_at)
    };
    let files = walkdir::WalkDir::new(out).into_iter().flatten();
    let files = files.filter(|file| file.file_type().is_file()).filter(is_touched);
    files.filter_map(|file| Some(file.path().strip_prefix(out).ok()?.to_owned())).collect()
}

fn command(job: &Job, step: &Step, log: &File) -> io::Result<Command> {
    let (program, args) = step.words.split_first().ok_or(io::Error::other("an empty command"))?;
    let stdout = step
        .stdout
        .as_ref()
        .map_or_else(|| log.try_clone(), |file| plain::create(&job.cwd.join(file)))?;
    let mut command = Command::new(program);
    let cwd = job.cwd_of(step);
    command.args(args).current_dir(&cwd).stdout(stdout).stderr(log.try_clone()?);
    for name in &job.unset {
        command.env_remove(name);
    }
    // rocprof-sys takes relative paths from PWD, not from the working directory.
    command.env("PWD", &cwd).envs(&job.env).envs(&step.env);
    Ok(command)
}

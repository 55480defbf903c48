//! `launch qualify`, and the user's own program as its command line gives it.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path};

use tracewitness_report::{safe, words};

use crate::base::error::Error;
use crate::case::Program;
use crate::schedule::too_large_to_copy;
use crate::stored::Workspace;

/// The directories that a copy stands among: its own and two above, unless an argument climbs
/// higher. So an input file can name `../../../potentials`.
const USUAL_LEVELS: usize = 3;
const LAUNCHERS: [&str; 6] = ["mpirun", "mpiexec", "orterun", "oshrun", "srun", "aprun"];

#[derive(clap::Args)]
#[group(id = "qualify")]
pub(super) struct Args {
    /// Pairs of baseline and profiled runs for each cost; 0 measures none
    #[arg(long, value_name = "N", default_value_t = 5)]
    rounds: u8,
    /// Run PROGRAM in this directory itself, not in a fresh copy of it each time
    #[arg(long, requires = "program")]
    in_place: bool,
    /// Further words for the one profiler that runs PROGRAM: '-b 64M'
    #[arg(long, value_name = "WORDS", requires = "program", allow_hyphen_values = true)]
    options: Option<String>,
    /// Your MPI program and its arguments, in place of the built-in cases
    #[arg(last = true, value_name = "PROGRAM")]
    #[arg(conflicts_with_all = ["cases", "marks", "keywords", "shard", "rerun_failed"])]
    program: Vec<OsString>,
    #[command(flatten)]
    run: super::run::Args,
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        let program = self.program()?;
        self.run.qualify(self.rounds.into(), program)
    }

    fn program(&self) -> Result<Option<Program>, Error> {
        let words: Vec<String> = self.program.iter().map(as_text).collect::<Result<_, _>>()?;
        let Some((path, args)) = words.split_first() else { return Ok(None) };
        if Path::new(path).file_stem().is_some_and(|name| LAUNCHERS.iter().any(|own| name == *own))
        {
            return Err(Error::Usage(format!(
                "leave out `{path}` and its options: launch starts the ranks, and --ranks gives their number"
            )));
        }
        let options = shell_words::split(self.options.as_deref().unwrap_or_default());
        let options = options.map_err(|error| Error::Usage(format!("--options: {error}")))?;
        let dir = std::env::current_dir().map_err(Error::io(Path::new(".")))?;
        as_text(&dir.clone().into())?;
        let levels = words.iter().map(|word| climb(word)).fold(USUAL_LEVELS, usize::max);
        let workspace =
            if self.in_place { Workspace::InPlace(dir) } else { Workspace::CopyOf { dir, levels } };
        let stdin = stdin_file();
        Ok(Some(Program { path: path.clone(), args: args.to_vec(), options, workspace, stdin }))
    }
}

/// A run's files are JSON, which can hold nothing else.
fn as_text(word: &OsString) -> Result<String, Error> {
    word.to_str().map(str::to_owned).ok_or_else(|| {
        Error::Usage(format!(
            "{word:?} is not UTF-8, as the program's directory, name and arguments must be; rename it, or put the command into a script"
        ))
    })
}

/// How many directories a path in this word may go up, as in `--input=../data`.
fn climb(word: &str) -> usize {
    let parts = word.split(['=', ' ']).flat_map(|path| Path::new(path).components());
    parts.filter(|part| *part == Component::ParentDir).count()
}

/// The file behind `launch qualify -- PROGRAM < FILE`.
fn stdin_file() -> Option<String> {
    let path = std::fs::read_link("/proc/self/fd/0").ok().filter(|path| path.is_absolute())?;
    Some(path.to_str()?.to_owned()).filter(|_| path.is_file())
}

/// What the user should know while there is still time for Ctrl-C.
pub(super) fn warnings(program: &Program) -> Vec<String> {
    let mut warnings = Vec::new();
    if program.stdin.is_none() && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|n| n > 0) {
        warnings.push(
            "the program gets no standard input, because a pipe serves only one run; use `< FILE`"
                .into(),
        );
    }
    if let Workspace::CopyOf { dir, .. } = &program.workspace
        && let Ok(large @ [_, ..]) = too_large_to_copy(dir).as_deref()
    {
        let name =
            |path: &Path| safe::line(&path.strip_prefix(dir).unwrap_or(path).to_string_lossy());
        let first: Vec<String> = large.iter().take(5).map(|path| name(path)).collect();
        warnings.push(format!(
            "too large to copy for each run, so the program can change the originals: {}",
            words::some_of(&first, large.len() as u64, ", ")
        ));
    }
    warnings
}

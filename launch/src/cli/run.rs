//! `launch run` and `launch qualify`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

use tracewitness_report::safe;

use super::dry_run;
use super::progress::Progress;
use crate::base::error::Error;
use crate::base::{self, template};
use crate::case::{Kind, Mark, Program};
use crate::execute::directory::RunDirectory;
use crate::plan::{self, Capability, Planner};
use crate::present::{html, junit, terminal};
use crate::profiler::BASELINE;
use crate::schedule::{Destination, Required, Schedule};
use crate::select::{Context, Selected, Selection};
use crate::stored::layout::{JUNIT, PAGE};
use crate::stored::{Conditions, Entry, Run};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The run directory: logs, traces and reports. An earlier run in it moves to earlier/N
    #[arg(short, long, value_name = "DIR", default_value = super::DEFAULT_OUT)]
    out: PathBuf,
    /// Fail the cases that lack these, in place of skipping them: a profiler, gpu, multi_gpu, amd,
    /// nvidia, rocm, mpi, shmem, site, cores, workloads, witness, runtime or all
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    require: Vec<Capability>,
    /// Set a variable for every case, in place of the case's own value; the report shows it
    #[arg(long, value_name = "NAME=VALUE", value_parser = plan::parse_override)]
    env: Vec<(String, String)>,
    /// What runs a Tensile configuration: 'Tensile {config} {tmpdir}'
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
    /// The number of cores to fill; 1 runs one case at a time [default: all]
    #[arg(short, long, value_name = "CORES", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// In place of each case's own limit
    #[arg(long, value_name = "SECONDS", value_parser = base::seconds, env = "ROCPROFSYS_CI_TIMEOUT")]
    timeout: Option<f64>,
    /// Run each case this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeat: u32,
    /// Only the cases that did not pass in the run directory; its other results are kept
    #[arg(long)]
    rerun_failed: bool,
    /// Print the commands, ready to paste, and run nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    output: super::Output,
    #[arg(skip)]
    qualifying: Option<usize>,
    #[arg(skip)]
    program: Option<Program>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    /// Runs the user's program, or else the cases that are marked `qualify`, and measures each cost
    /// in so many rounds.
    pub(super) fn qualify(mut self, rounds: usize, program: Option<Program>) -> Result<u8, Error> {
        if program.is_some() {
            // The runs without a profiler would pass, and the whole with them.
            self.require.push(Capability::All);
        } else if self.selection.profiler.is_empty() {
            return Err(Error::Usage("name the profiler to qualify: --profiler NAME".into()));
        }
        self.require.extend([Capability::Workloads, Capability::Mpi]);
        (self.qualifying, self.program) = (Some(rounds), program);
        self.run()
    }

    pub(super) fn run(self) -> Result<u8, Error> {
        let start = Instant::now();
        let context = match &self.program {
            Some(program) => self.selection.load_program(program)?,
            None => super::load(&self.selection)?,
        };
        let required = self.required(&context)?;
        let planner = Planner {
            timeout: self.timeout,
            overrides: &self.env,
            command: self.tensile_command()?,
            qualifying: self.qualifying,
            ..context.planner()
        };
        let earlier = self.earlier()?;
        let selected = self.select(&context, &planner, earlier.as_ref())?;
        let destination = Destination::new(&self.out)?;
        if self.dry_run {
            return dry_run::print(&selected, &planner, &destination, self.output.json).map(|()| 0);
        }
        let schedule = Schedule::new(&selected, self.repeat, &planner, &required, &destination)?;
        self.output.junit.iter().try_for_each(|path| junit::check_path(path))?;

        let directory = RunDirectory::claim(&self.out)?;
        let mut conditions = self.conditions(&context, &selected, earlier.as_ref());
        let (mut cases, set_aside) = make_room(&directory, earlier, &selected)?;
        if let Some(place) = set_aside {
            self.say(&format!("The earlier run is now in {}\n", shown(&place)));
        }
        for warning in self.program.iter().flat_map(super::qualify::warnings) {
            super::complain("warning", &Error::Usage(warning));
        }
        // Written first too, so that a run which is killed can still be reported.
        let waiting = cases.iter().chain(schedule.entries()).cloned().collect();
        self.write(&Run::new(conditions.clone(), waiting))?;

        let cores = self.jobs.unwrap_or_else(|| context.machine.cores());
        let count = schedule.entries().len();
        let mut progress = Progress::new(count, self.lines(), &self.out, self.output.verbose);
        cases.extend(schedule.run(&context.machine, cores, &mut progress)?);
        drop(progress);
        conditions.seconds = start.elapsed().as_secs_f64();
        let run = Run::new(conditions, cases);
        self.write(&run)?;
        self.say(&terminal::summary(&run, &self.out));
        self.say(&format!("Logs, traces and {PAGE}: {}\n", shown(&self.out)));
        if self.output.json {
            super::print_json(&run)?;
        }
        Ok(run.exit_code())
    }

    fn required(&self, context: &Context) -> Result<Required, Error> {
        let named = self.selection.profiler.iter().filter(|name| *name != BASELINE);
        let all = named.cloned().map(Capability::Profiler).chain(self.require.iter().cloned());
        Required::new(all.collect(), &context.profilers)
            .map_err(|reason| Error::Usage(format!("--require: {reason}")))
    }

    /// The run that `--rerun-failed` continues.
    fn earlier(&self) -> Result<Option<Run>, Error> {
        if !self.rerun_failed {
            return Ok(None);
        }
        let run = Run::read(&self.out)?;
        if run.conditions.qualifying != self.qualifying.is_some() {
            let command = if run.conditions.qualifying { "qualify" } else { "run" };
            let reason =
                format!("it holds a run of `launch {command}`; rerun it with that command");
            return Err(Error::file(&self.out, reason));
        }
        Ok(Some(run))
    }

    fn conditions(
        &self,
        context: &Context,
        selected: &[Selected<'_>],
        earlier: Option<&Run>,
    ) -> Conditions {
        let Context { machine, profilers, suite } = context;
        let earlier = earlier.map(|run| run.conditions.clone()).unwrap_or_default();
        let running = || selected.iter().filter(|own| own.can_run()).map(|own| &own.case.point);
        let is_used = |name| running().any(|point| point.profiler.as_deref() == Some(name));
        let used = profilers.iter().filter(|profiler| is_used(profiler.name()));
        let used: Vec<_> =
            used.map(|any_version| context.planner().installed(any_version)).collect();
        let versions = used
            .iter()
            .map(|own| (own.name().to_owned(), own.data.version.clone().map(String::from)));
        let notes =
            used.iter().filter_map(|own| Some((own.name().to_owned(), own.data.version_note()?)));
        let has_ranks = running().any(|point| point.ranks.is_some());
        let program = suite.cases.first().and_then(|case| case.program.as_ref());
        let words = program.into_iter().flat_map(|own| [&own.path].into_iter().chain(&own.args));
        Conditions {
            tracewitness: Some(env!("CARGO_PKG_VERSION").into()),
            program: words.cloned().collect(),
            hide_args: self.output.hide_args || earlier.hide_args,
            site: machine.site.name.clone(),
            mpi: has_ranks.then(|| machine.mpi.title()).or(earlier.mpi),
            host: Some(rustix::system::uname().nodename().to_string_lossy().into_owned()),
            cores: Some(machine.cores()),
            profilers: earlier.profilers.into_iter().chain(versions).collect(),
            version_notes: earlier.version_notes.into_iter().chain(notes).collect(),
            overrides: earlier.overrides.into_iter().chain(self.env.iter().cloned()).collect(),
            qualifying: self.qualifying.is_some(),
            untried: self.qualifying.map(|_| self.selection.untried(suite)).unwrap_or_default(),
            shard: self.selection.shard().or(earlier.shard),
            started_ms: UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            ..Conditions::default()
        }
    }

    /// Where the text for people goes.
    fn lines(&self) -> Box<dyn Write> {
        if self.output.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) }
    }

    fn say(&self, text: &str) {
        // A terminal that has gone must not keep the reports from being written.
        let _ = self.lines().write_all(text.as_bytes());
    }

    fn write(&self, run: &Run) -> Result<(), Error> {
        run.write(&self.out)?;
        junit::write(run, &self.out, &self.out.join(JUNIT))?;
        html::write(run, &self.out, &self.out.join(PAGE))?;
        self.output.junit.iter().try_for_each(|path| junit::write(run, &self.out, path))
    }

    fn tensile_command(&self) -> Result<Option<Vec<String>>, Error> {
        let Some(line) = &self.command else { return Ok(None) };
        let usage = |reason: String| Error::Usage(format!("--command: {reason}"));
        let words = shell_words::split(line).map_err(|error| usage(error.to_string()))?;
        words
            .iter()
            .try_for_each(|word| template::check(word, &["config", "tmpdir"]))
            .map_err(usage)?;
        match words.first() {
            Some(program) if self.dry_run || which::which(program).is_ok() => Ok(Some(words)),
            program => Err(usage(format!(
                "the program `{}` was not found",
                program.map_or("", |name| name)
            ))),
        }
    }

    fn select<'a>(
        &self,
        context: &'a Context,
        planner: &Planner<'a>,
        earlier: Option<&Run>,
    ) -> Result<Vec<Selected<'a>>, Error> {
        let failed = earlier
            .iter()
            .flat_map(|run| &run.cases)
            .filter(|entry| entry.verdict.outcome.fails_the_run());
        let failed: HashSet<&str> = failed.map(|entry| entry.id.as_str()).collect();
        if self.rerun_failed
            && !context.suite.cases.iter().any(|case| failed.contains(case.id.as_str()))
        {
            let reason = if failed.is_empty() {
                "no case failed"
            } else {
                "the cases that failed are not among these; repeat that run's --cases and --ranks"
            };
            return Err(Error::file(&self.out, reason));
        }
        let selected = self.selection.select(&context.suite, planner, |case| {
            (self.qualifying.is_none() || case.is(Mark::Qualify))
                && (!self.rerun_failed || failed.contains(case.id.as_str()))
        })?;
        match selected
            .iter()
            .find(|selected| selected.case.kind == Kind::Tensile && selected.can_run())
        {
            Some(first) if self.command.is_none() => Err(Error::file(
                &first.case.file,
                "this is no case file of launch; to run a Tensile configuration, add --command 'Tensile {config} {tmpdir}'",
            )),
            _ => Ok(selected),
        }
    }
}

fn shown(path: &Path) -> String {
    safe::lines(&path.to_string_lossy())
}

/// Moves away what this run would overwrite. Gives the entries of `continued` that stay, and the
/// new place of the rest.
fn make_room(
    directory: &RunDirectory<'_>,
    continued: Option<Run>,
    selected: &[Selected<'_>],
) -> Result<(Vec<Entry>, Option<PathBuf>), Error> {
    let Some(Run { conditions, cases, .. }) = continued else {
        return Ok((Vec::new(), directory.set_aside_all()?));
    };
    let ids: HashSet<&str> = selected.iter().map(|own| own.case.id.as_str()).collect();
    let (replaced, kept) = cases.into_iter().partition(|entry| ids.contains(entry.id.as_str()));
    Ok((kept, Some(directory.set_aside(&Run::new(conditions, replaced))?)))
}

//! `launch run`.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use super::dry_run;
use super::progress::Progress;
use super::selection::{self, Selected, World};
use crate::case::{CAPABILITIES, Kind, Lack};
use crate::error::Error;
use crate::judge::{Outcome, Verdict};
use crate::plan::{self, Planner};
use crate::profiler::BASELINE;
use crate::report::{Entry, Report, Setting, html, terminal};
use crate::run::{self, Task};
use crate::{template, text};

const PAGE: &str = "report.html";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The run directory: logs, traces and reports
    #[arg(short, long, value_name = "DIR", default_value = super::DEFAULT_OUT)]
    out: PathBuf,
    /// Fail the cases that lack these, in place of skipping them: a profiler, gpu, multi_gpu, amd,
    /// nvidia, rocm, mpi, shmem, site, cores, workloads, runtime or all
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    require: Vec<String>,
    /// What runs a Tensile configuration: 'Tensile {config} {tmpdir}'
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
    /// The number of cores to fill; 1 runs one case at a time [default: all]
    #[arg(short, long, value_name = "CORES", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// In place of each case's own limit
    #[arg(long, value_name = "SECONDS", value_parser = plan::seconds, env = "ROCPROFSYS_CI_TIMEOUT")]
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
    #[command(flatten)]
    selection: selection::Args,
}

impl Args {
    /// Runs the cases that are marked `qualify`, and measures each cost in so many rounds.
    pub(super) fn qualify(mut self, rounds: usize) -> Result<u8, Error> {
        if self.selection.profiler.is_empty() {
            return Err(Error::Usage("name the profiler to qualify: --profiler NAME".into()));
        }
        let needed = self.selection.profiler.iter().filter(|name| *name != BASELINE).cloned();
        self.require.extend(needed.chain(["workloads".into(), "mpi".into()]));
        self.qualifying = Some(rounds);
        self.run()
    }

    pub(super) fn run(self) -> Result<u8, Error> {
        let (start, started) =
            (Instant::now(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let world = self.selection.load()?;
        self.check_required(&world)?;
        let planner = Planner {
            timeout: self.timeout,
            command: self.tensile_command()?,
            qualifying: self.qualifying,
            ..world.planner()
        };
        let (earlier, mut kept) = self.earlier()?;
        let selected = self.select(&world, &planner, &kept)?;
        let ids: HashSet<&str> =
            selected.iter().map(|selected| selected.case.id.as_str()).collect();
        kept.retain(|entry| !ids.contains(entry.id.as_str()));
        let run_id = format!("{:x}-{:x}", started.as_micros(), std::process::id());
        let run_dir = self.run_dir()?;
        if self.dry_run {
            return dry_run::print(&selected, &planner, &run_dir, &run_id, self.output.json)
                .map(|()| 0);
        }
        let tasks = self.tasks(&selected, &planner, &run_dir, &run_id);

        let _claim = run::claim(&self.out)?;
        tasks.iter().try_for_each(|task| Entry::forget(&self.out.join(task.entry.own_dir())))?;
        let mut setting = Setting {
            started_ms: started.as_millis() as u64,
            qualifying: self.qualifying.is_some(),
            untried: self
                .qualifying
                .map(|_| self.selection.untried(&world.suite))
                .unwrap_or_default(),
            shard: self.selection.shard().or(earlier.shard),
            ..setting(&world, &selected)
        };
        for (name, version) in earlier.profilers {
            setting.profilers.entry(name).or_insert(version);
        }
        // Written first too: a run that is killed must not leave an older run's pass behind.
        let waiting = kept.iter().chain(tasks.iter().map(|task| &task.entry));
        self.write(&Report::new(setting.clone(), waiting.cloned().collect()))?;

        let cores = self.jobs.unwrap_or_else(|| world.machine.cores());
        let mut progress = Progress::new(tasks.len(), self.lines(), &self.out, self.output.verbose);
        kept.extend(run::run(tasks, &world.machine, cores, &mut progress)?);
        drop(progress);
        self.demand_runtimes(&mut kept)?;
        setting.seconds = start.elapsed().as_secs_f64();
        let report = Report::new(setting, kept);
        self.write(&report)?;
        let place =
            format!("Logs, traces and {PAGE}: {}\n", text::printable(&self.out.to_string_lossy()));
        let _ = self.lines().write_all((terminal::summary(&report, &self.out) + &place).as_bytes());
        if self.output.json {
            super::print_json(&report)?;
        }
        Ok(report.exit_code())
    }

    /// The run that `--rerun-failed` continues.
    fn earlier(&self) -> Result<(Setting, Vec<Entry>), Error> {
        if !self.rerun_failed {
            return Ok(Default::default());
        }
        let Report { setting, cases, .. } = Report::read(&self.out)?;
        if setting.qualifying != self.qualifying.is_some() {
            let command = if setting.qualifying { "qualify" } else { "run" };
            let reason =
                format!("it holds a run of `launch {command}`; rerun it with that command");
            return Err(Error::file(&self.out, reason));
        }
        Ok((setting, cases))
    }

    /// Where the text for people goes.
    fn lines(&self) -> Box<dyn Write> {
        if self.output.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) }
    }

    fn write(&self, report: &Report) -> Result<(), Error> {
        report.write(&self.out)?;
        html::write(report, &self.out, &self.out.join(PAGE))?;
        self.output.junit.iter().try_for_each(|path| report.write_junit(path))
    }

    fn run_dir(&self) -> Result<PathBuf, Error> {
        let dir = plan::absolute(&self.out);
        match dir.to_str() {
            Some(text) if !text.contains('%') => Ok(dir),
            _ => Err(Error::file(
                &dir,
                "profilers would misread this path; give --out one in UTF-8 and without `%`",
            )),
        }
    }

    fn check_required(&self, world: &World) -> Result<(), Error> {
        let known: Vec<&str> =
            world.profilers.names().chain(CAPABILITIES.iter().copied()).collect();
        match self.require.iter().find(|word| !known.contains(&word.as_str())) {
            Some(word) => {
                Err(Error::Usage(format!("--require: {}", text::unknown("name", word, known))))
            }
            None => Ok(()),
        }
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
        world: &'a World,
        planner: &Planner<'a>,
        earlier: &[Entry],
    ) -> Result<Vec<Selected<'a>>, Error> {
        let failed = earlier.iter().filter(|entry| entry.verdict.outcome.fails_the_run());
        let failed: HashSet<&str> = failed.map(|entry| entry.id.as_str()).collect();
        if self.rerun_failed
            && !world.suite.cases.iter().any(|case| failed.contains(case.id.as_str()))
        {
            let reason = if failed.is_empty() {
                "no case failed"
            } else {
                "the cases that failed are not among these; repeat that run's --cases and --ranks"
            };
            return Err(Error::file(&self.out, reason));
        }
        let selected = self.selection.select(&world.suite, planner, |case| {
            (self.qualifying.is_none() || case.has("qualify"))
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

    fn tasks<'a>(
        &self,
        selected: &[Selected<'a>],
        planner: &Planner<'a>,
        run_dir: &Path,
        run_id: &str,
    ) -> Vec<Task> {
        let positions: HashMap<&str, usize> =
            selected.iter().map(|s| s.case.id.as_str()).zip(0..).collect();
        let mut tasks = Vec::new();
        for attempt in 1..=self.repeat {
            let first = tasks.len();
            for Selected { case, placed, lacks } in selected {
                let not_run =
                    Verdict::new(Outcome::Interrupted, "the run ended before this case did");
                let entry = Entry::new(
                    case,
                    attempt,
                    if lacks.is_empty() { not_run } else { self.without(lacks) },
                );
                let (dir, run) =
                    (run_dir.join(entry.own_dir()), format!("{run_id}-{}", tasks.len()));
                tasks.push(Task {
                    entry,
                    plan: lacks.is_empty().then(|| planner.plan(placed, &dir, &run)),
                    depends_on: case
                        .depends_on
                        .iter()
                        .map(|id| first + positions[id.as_str()])
                        .collect(),
                    is_check: case.kind == Kind::Check,
                    alone: case.has("serialize"),
                });
            }
        }
        tasks
    }

    fn requires(&self, capability: &str) -> bool {
        self.require.iter().any(|word| word == capability || word == "all")
    }

    /// The verdict of a case that cannot run.
    fn without(&self, lacks: &[Lack]) -> Verdict {
        let required = lacks
            .iter()
            .find_map(|lack| Some((lack, lack.capability.as_ref().filter(|c| self.requires(c))?)));
        match required {
            Some((lack, capability)) => Verdict::new(
                Outcome::Failed,
                format!("`{capability}` is required, but {}", lack.reason),
            ),
            None => Verdict::new(Outcome::Skipped, lacks.first().map_or("", |lack| &lack.reason)),
        }
    }

    /// A workload that finds its runtime absent may also be the first to notice that the GPU is.
    fn demand_runtimes(&self, entries: &mut [Entry]) -> Result<(), Error> {
        for entry in entries.iter_mut().filter(|entry| entry.verdict.outcome == Outcome::Skipped) {
            let mut capabilities = ["runtime"]
                .into_iter()
                .chain(["gpu", "shmem"].into_iter().filter(|mark| entry.marks.contains(*mark)));
            if let Some((dir, capability)) =
                entry.dir.as_ref().zip(capabilities.find(|word| self.requires(word)))
            {
                entry.verdict =
                    self.without(&[Lack::of(capability, entry.verdict.reasons.join("; "))]);
                entry.write(&self.out.join(dir))?;
            }
        }
        Ok(())
    }
}

fn setting(world: &World, selected: &[Selected<'_>]) -> Setting {
    let World { machine, profilers, .. } = world;
    let running = || {
        selected.iter().filter(|selected| selected.can_run()).map(|selected| &selected.case.point)
    };
    let used = profilers
        .iter()
        .filter(|profiler| running().any(|point| point.profiler.as_ref() == Some(&profiler.name)));
    let versions = used.map(|profiler| {
        (profiler.name.clone(), machine.ask(&profiler.version).version().map(|v| v.to_string()))
    });
    Setting {
        site: machine.site.name.clone(),
        mpi: running().any(|point| point.ranks.is_some()).then(|| machine.mpi.title()),
        profilers: versions.collect(),
        ..Setting::default()
    }
}

//! From a case and a machine to commands and expectations. Nothing here runs a case.

mod environment;
mod expectations;
mod job;
mod script;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::expectations::{Expectations, Verify, Xfail};
pub(crate) use self::job::{Job, Role, Step};
pub(crate) use self::script::{EXIT_FILE, JOB_FILE, STARTED_FILE};
use crate::case::{Case, Environments, Kind, Lack, Launcher, Settings};
use crate::machine::{Machine, Vendor};
use crate::profiler::{Profiler, Profilers};
use crate::template::Values;
use crate::{site, text};

/// Below a case's directory.
pub(crate) const OUT: &str = "out";
pub(crate) const LOG: &str = "log";
pub(crate) const BASELINE_DIR: &str = "baseline";

pub(crate) fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e8).contains(seconds));
    seconds.ok_or_else(|| format!("expected a number of seconds above 0, not `{text}`"))
}

/// Without `.` and without a last slash.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).map_or_else(|_| path.to_owned(), |path| path.components().collect())
}

/// A job, and what must hold after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) job: Job,
    pub(crate) expectations: Expectations,
}

pub(crate) struct Plan {
    pub(crate) trial: Trial,
    /// Run only if the trial fails.
    pub(crate) baseline: Option<Trial>,
    /// Files for the case's directory, which the checker needs: their names and texts.
    pub(crate) attachments: Vec<(String, String)>,
    pub(crate) cores: u32,
    pub(crate) gpus: (u32, Option<Vendor>),
    pub(crate) notes: Vec<String>,
}

pub(crate) struct Planner<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) profilers: &'a Profilers,
    pub(crate) environments: &'a Environments,
    /// In place of each case's own.
    pub(crate) timeout: Option<f64>,
    /// What runs a Tensile configuration.
    pub(crate) command: Option<Vec<String>>,
}

/// A case, with what the machine gives it.
#[derive(Clone)]
pub(crate) struct Placed<'a> {
    case: &'a Case,
    settings: &'a Settings,
    profiler: Option<&'a Profiler>,
    program: Option<PathBuf>,
    launcher: Option<&'a site::Launcher>,
    ranks: u32,
}

impl<'a> Planner<'a> {
    /// Finds what a case needs, and all that it lacks. One that lacks something can still be
    /// planned, to show what it would run.
    pub(crate) fn place(&self, case: &'a Case) -> (Placed<'a>, Vec<Lack>) {
        let (runs, requires) = (case.kind == Kind::Run, &case.settings.requires);
        let profiler = case.point.profiler.as_ref().and_then(|name| self.profilers.named(name));
        let mut lacks = Vec::from_iter(profiler.filter(|_| runs).and_then(|profiler| {
            let reason = self.trouble_with(profiler, case.point.mode.as_deref()?)?;
            Some(Lack::of(&profiler.name, reason))
        }));
        let workload = case.point.workload.as_deref().filter(|_| runs);
        let program = workload.map(|name| self.program(case, name, &mut lacks));
        let launcher = self.launcher(case, &mut lacks);
        let is_alone = launcher.is_none() && runs && requires.has("mpi_optional");
        let ranks = case.point.ranks.filter(|_| !is_alone).unwrap_or(1);
        lacks.extend(requires.lacks(self.machine, ranks, program.as_deref()));

        let placed = Placed { case, settings: &case.settings, profiler, program, launcher, ranks };
        if !self.machine.site.oversubscribe && placed.cores() > self.machine.cores() {
            let (needed, cores) = (placed.cores(), self.machine.cores());
            lacks
                .push(Lack::of("cores", format!("it needs {needed} cores, and there are {cores}")));
        }
        (placed, if case.has("skip") { vec![Lack::other("it is marked `skip`")] } else { lacks })
    }

    /// Why a profiler cannot run in a mode here.
    pub(crate) fn trouble_with(&self, profiler: &Profiler, mode: &str) -> Option<String> {
        let mut programs = profiler.modes.get(mode)?.commands().map(|command| &command[0]);
        if let Some(program) = programs.find(|p| !p.contains('{') && self.machine.find(p).is_none())
        {
            return Some(format!("{program} was not found"));
        }
        let answer = self.machine.ask(profiler.probe.as_ref()?);
        (!answer.succeeded)
            .then(|| format!("{} does not work here: {}", profiler.name, answer.first_line()))
    }

    /// A path is taken from the case's file; a name from the workloads, else from the PATH.
    fn program(&self, case: &Case, name: &str, lacks: &mut Vec<Lack>) -> PathBuf {
        let is_path = name.contains('/');
        let base =
            if is_path { case.file.with_file_name("") } else { self.machine.workloads.clone() };
        let near = absolute(&base.join(name));
        let on_path = || self.machine.find(name).filter(|_| !is_path);
        if let Some(found) = self.machine.find(&near.to_string_lossy()).or_else(on_path) {
            return absolute(&found);
        }
        let advice = if is_path { "" } else { "; build it with `make`, or use --workloads" };
        lacks
            .push(Lack::of("workloads", format!("there is no program {}{advice}", near.display())));
        near
    }

    fn launcher(&self, case: &Case, lacks: &mut Vec<Lack>) -> Option<&'a site::Launcher> {
        let (site, requires) = (&self.machine.site, &case.settings.requires);
        let required =
            [Launcher::Mpi, Launcher::Shmem].into_iter().filter(|kind| requires.has(kind.key()));
        lacks.extend(required.filter_map(|kind| self.lack_of(kind)));
        if case.kind == Kind::Check {
            return None;
        }
        let single = Some(&site.single).filter(|_| case.point.ranks.is_none());
        let commands = site.batch.iter().map(|batch| &batch.submit).chain(single);
        lacks.extend(
            commands.filter_map(|words| Some(Lack::of("site", self.is_installed(words).err()?))),
        );

        let kind = case.point.ranks.map(|_| case.settings.launcher.unwrap_or(Launcher::Mpi))?;
        match self.lack_of(kind) {
            Some(_) if requires.has("mpi_optional") => return None,
            lack => lacks.extend(lack),
        }
        site.launcher(kind)
    }

    /// Why the site cannot launch ranks of this kind.
    pub(crate) fn lack_of(&self, kind: Launcher) -> Option<Lack> {
        let Machine { site, mpi, .. } = self.machine;
        let reason = match site.launcher(kind) {
            Some(launcher) => self.is_installed(&launcher.command).err()?,
            None => format!(
                "the site {} has no `{}` launcher for {}",
                site.name,
                kind.key(),
                mpi.flavour().title()
            ),
        };
        Some(Lack::of(kind.key(), reason))
    }

    fn is_installed(&self, command: &[String]) -> Result<(), String> {
        match command.first().map(String::as_str) {
            Some("{mpirun}") => self.machine.mpi.launcher().map(drop),
            Some(name) if self.machine.find(name).is_none() => Err(format!("{name} was not found")),
            _ => Ok(()),
        }
    }

    /// `dir` is the case's directory, and `run` tells its processes from all others.
    pub(crate) fn plan(&self, placed: &Placed<'a>, dir: &Path, run: &str) -> Plan {
        let trial = |placed: &Placed<'a>, dir: &Path, run: &str| Trial {
            job: self.job(placed, dir, run),
            expectations: self.expectations(placed),
        };
        let baseline = placed.case.baseline.as_deref().map(|settings| {
            let plain = Placed { settings, profiler: None, ..placed.clone() };
            trial(&plain, &dir.join(BASELINE_DIR), &format!("{run}b"))
        });
        let asked = placed.case.point.ranks.filter(|&asked| asked != placed.ranks);
        let note = |asked| {
            format!(
                "ran as one process, not {}: there is no launcher",
                text::count(asked as usize, "rank")
            )
        };
        Plan {
            trial: trial(placed, dir, run),
            baseline,
            attachments: placed.attachments(),
            cores: placed.cores(),
            gpus: self.gpus(placed),
            notes: asked.map(note).into_iter().collect(),
        }
    }

    /// A case that needs a GPU gets one for each rank, as far as they go.
    fn gpus(&self, placed: &Placed<'_>) -> (u32, Option<Vendor>) {
        let (least, vendor) = match (placed.case.kind, placed.settings.requires.gpus()) {
            (Kind::Run, Some(needed)) => needed,
            (Kind::Tensile, _) => (1, Some(Vendor::Amd)),
            _ => return (0, None),
        };
        (least.max(placed.ranks).min(self.machine.gpus().of(vendor).count() as u32), vendor)
    }
}

impl Placed<'_> {
    fn threads(&self) -> u32 {
        self.case.point.threads.unwrap_or(1)
    }

    fn cores(&self) -> u32 {
        if self.case.kind == Kind::Run { self.ranks.saturating_mul(self.threads()) } else { 1 }
    }

    fn workload(&self) -> String {
        let path = Path::new(self.case.point.workload.as_deref().unwrap_or_default());
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A template's text for one rank, as a path below the output directory.
    fn for_rank(&self, template: &str, rank: impl ToString) -> String {
        Values::default().with("workload", self.workload()).with("rank", rank).word(template)
    }

    fn rank_dir(&self, rank: impl ToString) -> String {
        let usual = crate::profiler::default_rank_dir();
        self.for_rank(self.profiler.map_or(&usual, |profiler| &profiler.rank_dir), rank)
    }
}

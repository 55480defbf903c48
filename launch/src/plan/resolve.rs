//! Finding a case's program, profiler and launcher on this machine.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use tracewitness_ledger::Layer;
use tracewitness_profile::launch::{Launch, RANK_DIR};

use super::{Capability, Planner, Unmet};
use crate::base::platform::LauncherKind;
use crate::base::template::Values;
use crate::base::{absolute, text};
use crate::case::{Case, Kind, Mark, Settings};
use crate::machine::Machine;
use crate::profiler::Runnable;
use crate::site::Launcher;
use crate::stored::layout::WORK;

/// The programs that `make` builds.
const OWN_WORKLOADS: &[&str] = include!(concat!(env!("OUT_DIR"), "/workloads.rs"));

/// A case, with what the machine gives it.
#[derive(Clone)]
pub(crate) struct Resolved<'a> {
    pub(super) case: &'a Case,
    pub(super) settings: Cow<'a, Settings>,
    pub(super) profiler: Option<Runnable<'a>>,
    pub(super) program: Option<PathBuf>,
    /// What this job puts before the program.
    pub(super) witness: Option<PathBuf>,
    pub(super) launcher: Option<&'a Launcher>,
    pub(super) ranks: u32,
}

impl<'a> Planner<'a> {
    /// Finds what a case needs, and all that keeps it from running. One that cannot run can still
    /// be planned, to show what it would run.
    pub(crate) fn resolve(&self, case: &'a Case) -> (Resolved<'a>, Vec<Unmet>) {
        let runs = case.kind == Kind::Run;
        let mut unmet = Vec::new();
        let profiler = case.point.profiler.as_ref().and_then(|name| self.profilers.named(name));
        let profiler = profiler.map(|any| self.installed(any));
        let settings = match &profiler {
            Some(profiler) => case.settings.for_version(profiler.data.version.as_ref()),
            None => Cow::Borrowed(&case.settings),
        };
        if let Some((profiler, mode)) = profiler.as_ref().zip(case.point.mode.as_deref()) {
            let trouble = self.trouble_with(profiler, mode).filter(|_| runs);
            let capability = Capability::Profiler(profiler.name().to_owned());
            unmet.extend(trouble.map(|reason| Unmet::of(capability, reason)));
            unmet.extend(lacking(profiler, mode, &settings).map(Unmet::other));
        }
        let workload = case.point.workload.as_deref().filter(|_| runs);
        let program = workload.map(|name| self.program(case, name, &mut unmet));
        let witness = settings.witness_options().filter(|_| runs);
        let witness = witness.map(|_| self.machine.witness().unwrap_or("witness".into()));
        let is_ours = witness.is_none()
            && program.as_ref().is_some_and(|path| path.starts_with(&self.machine.workloads));
        if let Some(profiler) = &profiler
            && is_ours
            && profiler.data.hooks_plt
            && !settings.expected().is_empty()
            && unmet.is_empty()
            && self.machine.workloads_bypass_the_plt()
        {
            unmet.push(Unmet::other(format!(
                "{} sees only calls through the PLT, and the workloads were built without one; build them with `make`",
profiler.name()
            )));
        }
        let launcher = self.launcher(case, &mut unmet);
        let is_alone = launcher.is_none() && runs && settings.requires.is_mpi_optional();
        let ranks = case.point.ranks.filter(|_| !is_alone).unwrap_or(1);

        let resolved = Resolved { case, settings, profiler, program, witness, launcher, ranks };
        unmet.extend(self.unmet_by_application(&resolved));
        unmet.extend(self.unmet(&resolved.settings.requires, &resolved));
        if !self.machine.site.oversubscribe && resolved.cores() > self.machine.cores() {
            let (needed, cores) = (resolved.cores(), self.machine.cores());
            let reason = format!("it needs {needed} cores, and there are {cores}");
            unmet.push(Unmet::of(Capability::Cores, reason));
        }
        if let Some(reason) = &self.machine.unloaded {
            // Whatever else is absent may be in them.
            unmet = vec![Unmet::mistake(Capability::Site, reason)];
        }
        if case.is(Mark::Skip) {
            unmet = vec![Unmet::other("it is marked `skip`")];
        }
        (resolved, unmet)
    }

    /// The version of a profiler that this machine has.
    pub(crate) fn installed(&self, any_version: Runnable<'a>) -> Runnable<'a> {
        let version = self.machine.profiler_version(any_version.launch());
        any_version.of_version(version.as_ref()).unwrap_or(any_version)
    }

    /// Why a profiler cannot run in a mode here.
    pub(crate) fn trouble_with(&self, profiler: &Runnable<'_>, mode: &str) -> Option<String> {
        let launch = profiler.launch();
        let mut programs = launch.modes.get(mode)?.commands().map(|command| &command[0]);
        if let Some(program) = programs.find(|p| !p.contains('{') && self.machine.find(p).is_none())
        {
            return Some(format!("{program} was not found"));
        }
        let answer = self.machine.ask(launch.probe.as_ref()?);
        (!answer.exit.is_success())
            .then(|| format!("{} does not work here: {}", profiler.name(), answer.complaint()))
    }

    /// A path is taken from the case's file; a name from the workloads, else from the PATH.
    fn program(&self, case: &Case, name: &str, unmet: &mut Vec<Unmet>) -> PathBuf {
        if let Some(program) = &case.program {
            return program.path.clone().into();
        }
        let is_path = name.contains('/');
        let base =
            if is_path { case.file.with_file_name("") } else { self.machine.workloads.clone() };
        let near = absolute(&base.join(name));
        let on_path = || self.machine.find(name).filter(|_| !is_path);
        if let Some(found) = self.machine.find(&near.to_string_lossy()).or_else(on_path) {
            return absolute(&found);
        }
        let is_unbuilt = OWN_WORKLOADS.contains(&name);
        let absent = format!("there is no program {}", near.display());
        let reason = match (is_unbuilt, is_path) {
            (true, _) => format!("{absent}; build it with `make`, or use --workloads"),
            (_, true) => absent,
            _ => {
                format!("it is not on the PATH: {}", text::unknown("workload", name, OWN_WORKLOADS))
            }
        };
        unmet.push(Unmet { is_mistake: !is_unbuilt, ..Unmet::of(Capability::Workloads, reason) });
        near
    }

    fn launcher(&self, case: &Case, unmet: &mut Vec<Unmet>) -> Option<&'a Launcher> {
        let site = &self.machine.site;
        if case.kind == Kind::Check {
            return None;
        }
        let single = Some(&site.single).filter(|_| case.point.ranks.is_none());
        let commands = site.batch.iter().map(|batch| &batch.submit).chain(single);
        let absent = commands.filter_map(|words| self.is_installed(words).err());
        unmet.extend(absent.map(|reason| Unmet::of(Capability::Site, reason)));

        let kind = case.point.ranks.map(|_| case.settings.launcher.unwrap_or(LauncherKind::Mpi))?;
        match self.unmet_launcher(kind) {
            Some(_) if case.settings.requires.is_mpi_optional() => return None,
            reason => unmet.extend(reason),
        }
        site.launcher(kind)
    }

    /// Why the site cannot launch ranks of this kind.
    pub(crate) fn unmet_launcher(&self, kind: LauncherKind) -> Option<Unmet> {
        let Machine { site, mpi, .. } = self.machine;
        let reason = match site.launcher(kind) {
            Some(launcher) => self.is_installed(&launcher.command).err()?,
            None => format!(
                "the site {} has no `{kind}` launcher for {}",
                site.name,
                mpi.family().title()
            ),
        };
        Some(Unmet::of(kind.into(), reason))
    }

    fn is_installed(&self, command: &[String]) -> Result<(), String> {
        match command.first().map(String::as_str) {
            Some("{mpirun}") => self.machine.mpi.launcher().map(drop),
            Some(name) if self.machine.find(name).is_none() => Err(format!("{name} was not found")),
            _ => Ok(()),
        }
    }
}

/// What a case asks for that this version of the profiler does not have.
fn lacking(profiler: &Runnable<'_>, mode: &str, settings: &Settings) -> Option<String> {
    let (name, launch) = (profiler.name(), profiler.launch());
    let version = profiler.data.version.as_ref()?;
    let absent_mode = (!launch.modes.contains_key(mode)).then(|| format!("has no mode `{mode}`"));
    let absent_layer = || {
        let layer: &Layer = settings.expected().iter().find(|&&layer| !profiler.traces(layer))?;
        Some(format!("cannot trace the layer `{layer}`"))
    };
    let absent_option = || {
        let mut options =
            settings.options.iter().flatten().filter_map(|word| word.split('=').next());
        let option = options.find(|word| launch.lacks_options.iter().any(|own| own == word))?;
        Some(format!("has no option {option}"))
    };
    let lack = absent_mode.or_else(absent_layer).or_else(absent_option)?;
    Some(format!("{name} {version} {lack}"))
}

impl Resolved<'_> {
    pub(super) fn without_profiler(&self) -> Option<Self> {
        let mut settings = Cow::Borrowed(self.case.baseline.as_deref()?);
        // Keys below a profiler are not the baseline's, but both must run the program alike.
        if (&settings.witness, &settings.inputs) != (&self.settings.witness, &self.settings.inputs)
        {
            settings.to_mut().witness.clone_from(&self.settings.witness);
            settings.to_mut().inputs.clone_from(&self.settings.inputs);
        }
        Some(Self { settings, profiler: None, ..self.clone() })
    }

    pub(super) fn threads(&self) -> u32 {
        self.case.point.threads.unwrap_or(1)
    }

    pub(super) fn cores(&self) -> u32 {
        if self.case.kind == Kind::Run { self.ranks.saturating_mul(self.threads()) } else { 1 }
    }

    /// The workload's file name.
    pub(super) fn workload(&self) -> String {
        let path = Path::new(self.case.point.workload.as_deref().unwrap_or_default());
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The workload's arguments.
    pub(super) fn args(&self) -> Vec<String> {
        let backend = self.case.point.backend.iter().flat_map(|name| ["--backend", name]);
        backend.map(str::to_owned).chain(self.settings.args.iter().flatten().cloned()).collect()
    }

    /// A template's text for one rank, as a path below the output directory.
    pub(super) fn for_rank(&self, template: &str, rank: impl ToString) -> String {
        let values = Values::default().with("workload", self.workload()).with("rank", rank);
        values.with("work", format!("../{WORK}")).word(template)
    }

    pub(super) fn rank_dir(&self, rank: impl ToString) -> String {
        self.for_rank(self.launch().map_or(RANK_DIR, |launch| &launch.rank_dir), rank)
    }

    pub(super) fn launch(&self) -> Option<&Launch> {
        self.profiler.as_ref().map(Runnable::launch)
    }
}

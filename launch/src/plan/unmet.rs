//! A case's requirements, held against the machine.

use strum::{Display, EnumString, VariantNames};
use tracewitness_profile::Version;
use tracewitness_report::safe;
use tracewitness_report::words::counted;

use super::{Planner, Resolved};
use crate::base::platform::{Component, GpuCategory, LauncherKind, Vendor};
use crate::case::{Need, Requires};
use crate::machine::Machine;

/// What `--require` can demand.
#[derive(Clone, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Capability {
    All,
    Gpu,
    MultiGpu,
    Amd,
    Nvidia,
    Rocm,
    Mpi,
    Shmem,
    Site,
    Cores,
    Workloads,
    Witness,
    Runtime,
    #[strum(default)]
    Profiler(String),
}

impl From<LauncherKind> for Capability {
    fn from(kind: LauncherKind) -> Self {
        match kind {
            LauncherKind::Mpi => Self::Mpi,
            LauncherKind::Shmem => Self::Shmem,
        }
    }
}

/// A reason why a case cannot run here.
#[derive(Clone, Debug)]
pub(crate) struct Unmet {
    pub(crate) capability: Option<Capability>,
    pub(crate) reason: String,
    /// The case is wrong, not the machine, so it fails and is not skipped.
    pub(crate) is_mistake: bool,
}

impl Unmet {
    pub(crate) fn of(capability: Capability, reason: impl Into<String>) -> Self {
        Self { capability: Some(capability), ..Self::other(reason) }
    }

    pub(crate) fn mistake(capability: Capability, reason: impl Into<String>) -> Self {
        Self { is_mistake: true, ..Self::of(capability, reason) }
    }

    pub(crate) fn other(reason: impl Into<String>) -> Self {
        Self { capability: None, reason: reason.into(), is_mistake: false }
    }
}

impl Planner<'_> {
    pub(super) fn unmet(&self, requires: &Requires, resolved: &Resolved<'_>) -> Vec<Unmet> {
        let gpus = requires.gpus().into_iter().flat_map(|gpus| unmet_gpus(self.machine, gpus));
        gpus.chain(requires.iter().filter_map(|need| self.unmet_need(need, resolved))).collect()
    }

    fn version_of(&self, component: Component) -> Option<Version> {
        // rocprofv3 has the version of its SDK, and its file knows the ones that cannot print it.
        let tool =
            self.profilers.named("rocprofv3").filter(|_| component == Component::RocprofilerSdk);
        self.machine.version(component).or_else(|| self.machine.profiler_version(tool?.launch()))
    }

    fn unmet_need(&self, need: &Need, resolved: &Resolved<'_>) -> Option<Unmet> {
        let (machine, ranks, program) = (self.machine, resolved.ranks, resolved.program.as_deref());
        let unless = |met: bool, reason: String| (!met).then(|| Unmet::other(reason));
        match need {
            Need::Gpus(..) | Need::MpiOptional => None,
            Need::Launcher(kind) => self.unmet_launcher(*kind),
            Need::GpuCategory(expression, text) => {
                let is_present = |category: GpuCategory| {
                    machine.gpus().of(None).any(|gpu| gpu.categories().contains(&category))
                };
                let holds = expression.holds(&|word| word.parse().is_ok_and(is_present));
                unless(holds, format!("it needs a GPU that is `{text}`"))
            }
            Need::TargetArch => {
                let code = std::fs::read(program?).unwrap_or_default();
                let code = String::from_utf8_lossy(&code);
                let fits = machine.gpus().of(None).any(|gpu| code.contains(&gpu.arch));
                unless(fits, "the workload holds no code for this GPU".into())
            }
            Need::MinVersion(component, least) => {
                let found = match self.version_of(*component) {
                    Some(version) if version.is_at_least(least) => return None,
                    Some(version) => format!("this is {version}"),
                    None => "none was found".into(),
                };
                let capability = if *component == Component::Oshrun {
                    Capability::Shmem
                } else {
                    Capability::Rocm
                };
                Some(Unmet::of(
                    capability,
                    format!("it needs {component} {least} or later, and {found}"),
                ))
            }
            Need::ProfilerVersion(least) => {
                let profiler = resolved.profiler.as_ref()?;
                let found = match &profiler.data.version {
                    Some(version) if version.is_at_least(least) => return None,
                    Some(version) => format!("this is {version}"),
                    None => "its version is unknown".into(),
                };
                Some(Unmet::other(format!(
                    "it needs {} {least} or later, and {found}",
                    profiler.name()
                )))
            }
            Need::Format(format) => {
                let profiler = resolved.profiler.as_ref()?;
                unless(
                    profiler.data.writes(*format),
                    format!("this version of {} writes no {format}", profiler.name()),
                )
            }
            Need::MpiFamily(family) => {
                unless(machine.mpi.family() == *family, format!("it needs {}", family.title()))
            }
            Need::BuildTree => {
                unless(machine.is_build_tree(), "it runs only in a build tree".into())
            }
            Need::MinRanks(least) => {
                unless(ranks >= *least, format!("it needs {least} ranks or more"))
            }
            Need::MaxRanks(most) => {
                unless(ranks <= *most, format!("it takes {most} ranks at most"))
            }
            Need::Links(library) => {
                let libraries = machine.ask(&["ldd", &program?.to_string_lossy()]).stdout;
                let is_linked =
                    libraries.lines().any(|line| line.trim_start().starts_with(library));
                let reason = format!("the workload is not linked to {library}");
                (!is_linked).then(|| Unmet::of(Capability::Runtime, reason))
            }
            Need::Succeeds(command) => {
                let answer = machine.ask(command);
                let reason = format!("`{}` fails: {}", safe::command(command), answer.complaint());
                unless(answer.exit.is_success(), reason)
            }
        }
    }
}

fn unmet_gpus(machine: &Machine, (count, vendor): (u32, Option<Vendor>)) -> Vec<Unmet> {
    let found = machine.gpus().of(vendor).count();
    let (capability, title) = match vendor {
        Some(Vendor::Amd) => (Capability::Amd, "AMD GPU"),
        Some(Vendor::Nvidia) => (Capability::Nvidia, "NVIDIA GPU"),
        None => (Capability::Gpu, "GPU"),
    };
    let reason = match found {
        0 => format!("no {title} was found"),
        _ => format!("it needs {}, and there are {found}", counted(count, title)),
    };
    let capabilities = [
        (Capability::Gpu, machine.gpus().devices.is_empty()),
        (capability, found == 0),
        (Capability::MultiGpu, count > 1 && found < count as usize),
    ];
    let absent = capabilities.into_iter().filter(|(_, is_absent)| *is_absent);
    absent.map(|(capability, _)| Unmet::of(capability, &reason)).collect()
}

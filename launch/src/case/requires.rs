//! What a case needs of the machine.

use std::path::Path;

use crate::error::Mistake;
use crate::expression::Expression;
use crate::machine::{CATEGORIES, Component, Flavour, Machine, Vendor};
use crate::text;
use crate::version::Version;
use crate::yaml::Node;

/// What `--require` can demand, besides profilers.
pub(crate) const CAPABILITIES: &[&str] = &[
    "all",
    "gpu",
    "multi_gpu",
    "amd",
    "nvidia",
    "rocm",
    "mpi",
    "shmem",
    "site",
    "cores",
    "workloads",
    "runtime",
];

/// The key, the component, its name, and the capability that it belongs to.
const VERSIONS: [(&str, Component, &str, &str); 5] = [
    ("rocm_min_version", Component::Rocm, "ROCm", "rocm"),
    ("rocprofiler_sdk_min_version", Component::RocprofilerSdk, "rocprofiler-sdk", "rocm"),
    ("amdgpu_min_version", Component::Amdgpu, "the amdgpu driver", "rocm"),
    ("amdsmi_min_version", Component::AmdSmi, "amd-smi", "rocm"),
    ("oshrun_min_version", Component::Oshrun, "oshrun", "shmem"),
];
const OTHER_KEYS: &[&str] = &[
    "gpu",
    "multi_gpu",
    "run_if_gpu_category",
    "check_target_arch",
    "mpi",
    "shmem",
    "mpi_implementation",
    "mpi_optional",
    "build_only",
    "min_ranks",
    "max_ranks",
    "succeeds",
    "links",
];

/// Something that the machine lacks.
#[derive(Clone, Debug)]
pub(crate) struct Lack {
    /// Its word for `--require`, if it has one.
    pub(crate) capability: Option<String>,
    pub(crate) reason: String,
}

impl Lack {
    pub(crate) fn of(capability: &str, reason: impl Into<String>) -> Self {
        Self { capability: Some(capability.to_owned()), reason: reason.into() }
    }

    pub(crate) fn other(reason: impl Into<String>) -> Self {
        Self { capability: None, reason: reason.into() }
    }
}

#[derive(Clone, Debug)]
enum Need {
    Gpus(u32, Option<Vendor>),
    Category(Expression, String),
    TargetArch,
    /// The index in `VERSIONS`, and the least version.
    Version(usize, Version),
    Flavour(Flavour),
    BuildTree,
    MinRanks(u32),
    MaxRanks(u32),
    Succeeds(Vec<String>),
    Links(String),
    /// `mpi`, `shmem` and `mpi_optional`, which the plan settles with the site.
    Launcher,
}

/// Each need with its key, which is a mark too.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requires(Vec<(String, Need)>);

impl Requires {
    /// Reads a map, or a list of keys that need no value.
    pub(super) fn read(node: &Node) -> Result<Self, Mistake> {
        let keys: Vec<&str> =
            VERSIONS.iter().map(|row| row.0).chain(OTHER_KEYS.iter().copied()).collect();
        let mut needs = Vec::new();
        for item in node.items() {
            let entries = match item.is_map() {
                true => item.entries()?.iter().map(|(key, value)| (key, Some(value))).collect(),
                false => vec![(item, None)],
            };
            for (key, value) in entries {
                let name = key.one_of("requirement", &keys)?;
                needs.extend(Need::read(&name, key, value)?.map(|need| (name, need)));
            }
        }
        Ok(Self(needs))
    }

    pub(super) fn extend(&mut self, more: &Self) {
        self.0.extend_from_slice(&more.0);
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(own, _)| own == key)
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(|(_, need)| {
            !matches!(
                need,
                Need::MinRanks(_) | Need::MaxRanks(_) | Need::Succeeds(_) | Need::Links(_)
            )
        });
        named.map(|(key, _)| key.as_str()).chain(self.gpus().map(|_| "gpu"))
    }

    /// The number of GPUs, and whose.
    pub(crate) fn gpus(&self) -> Option<(u32, Option<Vendor>)> {
        let each = self.0.iter().filter_map(|(_, need)| match need {
            Need::Gpus(count, vendor) => Some((*count, *vendor)),
            Need::Category(..) | Need::TargetArch => Some((1, None)),
            _ => None,
        });
        each.reduce(|a, b| (a.0.max(b.0), b.1.or(a.1)))
    }

    pub(crate) fn lacks(&self, machine: &Machine, ranks: u32, program: Option<&Path>) -> Vec<Lack> {
        let mut lacks: Vec<Lack> =
            self.gpus().map_or(Vec::new(), |needed| lacking_gpus(machine, needed));
        lacks.extend(self.0.iter().filter_map(|(_, need)| need.lack(machine, ranks, program)));
        lacks
    }
}

fn lacking_gpus(machine: &Machine, (count, vendor): (u32, Option<Vendor>)) -> Vec<Lack> {
    let found = machine.gpus().of(vendor).count();
    let (capability, title) = match vendor {
        Some(Vendor::Amd) => ("amd", "AMD GPU"),
        Some(Vendor::Nvidia) => ("nvidia", "NVIDIA GPU"),
        None => ("gpu", "GPU"),
    };
    let reason = match found {
        0 => format!("no {title} was found"),
        _ => format!("it needs {}, and there are {found}", text::count(count as usize, title)),
    };
    let capabilities = [
        ("gpu", machine.gpus().devices.is_empty()),
        (capability, found == 0),
        ("multi_gpu", count > 1 && found < count as usize),
    ];
    capabilities
        .iter()
        .filter(|lacking| lacking.1)
        .map(|(word, _)| Lack::of(word, &reason))
        .collect()
}

impl Need {
    /// `None` for a requirement that is turned off.
    fn read(name: &str, key: &Node, value: Option<&Node>) -> Result<Option<Self>, Mistake> {
        let given = || value.ok_or_else(|| key.mistake(format!("write `{name}: VALUE`")));
        let switch = |need| Ok(value.map_or(Ok(true), Node::flag)?.then_some(need));
        if let Some(row) = VERSIONS.iter().position(|row| row.0 == name) {
            return Ok(Some(Self::Version(row, given()?.parse()?)));
        }
        Ok(Some(match name {
            "gpu" if value.is_none_or(|value| value.flag().is_ok()) => {
                return switch(Self::Gpus(1, None));
            }
            "gpu" => match &*given()?.one_of("kind of GPU", &["true", "amd", "nvidia"])? {
                "amd" => Self::Gpus(1, Some(Vendor::Amd)),
                _ => Self::Gpus(1, Some(Vendor::Nvidia)),
            },
            "multi_gpu" => Self::Gpus(given()?.positive()?, None),
            "run_if_gpu_category" => {
                let (node, expression) = (given()?, given()?.parse::<Expression>()?);
                if let Some(word) = expression.words().iter().find(|w| !CATEGORIES.contains(w)) {
                    return Err(node.mistake(text::unknown("category", word, CATEGORIES)));
                }
                Self::Category(expression, node.string()?)
            }
            "mpi_implementation" => {
                let key = given()?.one_of("MPI", &Flavour::ALL.map(Flavour::key))?;
                return Ok(Flavour::ALL
                    .into_iter()
                    .find(|own| own.key() == key)
                    .map(Self::Flavour));
            }
            "min_ranks" => Self::MinRanks(given()?.positive()?),
            "max_ranks" => Self::MaxRanks(given()?.positive()?),
            "succeeds" => Self::Succeeds(given()?.words(None)?),
            "links" => Self::Links(given()?.string()?),
            "check_target_arch" => return switch(Self::TargetArch),
            "build_only" => return switch(Self::BuildTree),
            _ => return switch(Self::Launcher),
        }))
    }

    fn lack(&self, machine: &Machine, ranks: u32, program: Option<&Path>) -> Option<Lack> {
        let unless = |met: bool, reason: String| (!met).then(|| Lack::other(reason));
        match self {
            Self::Gpus(..) | Self::Launcher => None,
            Self::Category(expression, text) => {
                let has =
                    |word: &str| machine.gpus().of(None).any(|gpu| gpu.category() == Some(word));
                unless(expression.holds(&has), format!("it needs a GPU that is `{text}`"))
            }
            Self::TargetArch => {
                let code = std::fs::read(program?).unwrap_or_default();
                let code = String::from_utf8_lossy(&code);
                let fits = machine.gpus().of(None).any(|gpu| code.contains(&gpu.arch));
                unless(fits, "the workload holds no code for this GPU".into())
            }
            Self::Version(row, least) => {
                let (_, component, title, capability) = VERSIONS[*row];
                let found = match machine.version(component) {
                    Some(version) if version.is_at_least(least) => return None,
                    Some(version) => format!("this is {version}"),
                    None => "none was found".into(),
                };
                Some(Lack::of(
                    capability,
                    format!("it needs {title} {least} or later, and {found}"),
                ))
            }
            Self::Flavour(flavour) => {
                unless(machine.mpi.flavour() == *flavour, format!("it needs {}", flavour.title()))
            }
            Self::BuildTree => {
                unless(machine.is_build_tree(), "it runs only in a build tree".into())
            }
            Self::MinRanks(least) => {
                unless(ranks >= *least, format!("it needs {least} ranks or more"))
            }
            Self::MaxRanks(most) => {
                unless(ranks <= *most, format!("it takes {most} ranks at most"))
            }
            Self::Links(library) => {
                let libraries = machine.ask(&["ldd", &program?.to_string_lossy()]).text;
                let is_linked =
                    libraries.lines().any(|line| line.trim_start().starts_with(library));
                (!is_linked).then(|| {
                    Lack::of("runtime", format!("the workload is not linked to {library}"))
                })
            }
            Self::Succeeds(command) => {
                let answer = machine.ask(command);
                let reason =
                    format!("`{}` fails: {}", text::quote_all(command), answer.first_line());
                unless(answer.succeeded, reason)
            }
        }
    }
}

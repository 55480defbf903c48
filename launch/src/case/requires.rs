//! What a case needs of the machine.

use strum::{EnumString, IntoStaticStr, VariantNames};
use tracewitness_profile::Version;
use tracewitness_trace::Format;

use crate::base::error::Mistake;
use crate::base::expression::Expression;
use crate::base::platform::{Component, GpuCategory, LauncherKind, MpiFamily, Vendor};
use crate::base::text;
use crate::base::yaml::Node;

/// The keys of `requires`.
#[derive(Clone, Copy, Debug, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
enum Key {
    Gpu,
    MultiGpu,
    RunIfGpuCategory,
    CheckTargetArch,
    RocmMinVersion,
    RocprofilerSdkMinVersion,
    AmdgpuMinVersion,
    AmdsmiMinVersion,
    OshrunMinVersion,
    ProfilerMinVersion,
    Format,
    Mpi,
    Shmem,
    MpiImplementation,
    MpiOptional,
    BuildOnly,
    MinRanks,
    MaxRanks,
    Succeeds,
    Links,
}

#[derive(Clone, Debug)]
pub(crate) enum Need {
    Gpus(u32, Option<Vendor>),
    /// The expression, and its text.
    GpuCategory(Expression, String),
    TargetArch,
    MinVersion(Component, Version),
    /// These two hold for the case's own profiler, and so for any case without one.
    ProfilerVersion(Version),
    Format(Format),
    Launcher(LauncherKind),
    MpiFamily(MpiFamily),
    /// Without a launcher the case runs as one process.
    MpiOptional,
    BuildTree,
    MinRanks(u32),
    MaxRanks(u32),
    Succeeds(Vec<String>),
    Links(String),
}

/// Each need with its key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requires(pub(super) Vec<(&'static str, Need)>);

impl Requires {
    /// Reads a map, or a list of keys that need no value.
    pub(super) fn read(node: &Node) -> Result<Self, Mistake> {
        let mut needs = Vec::new();
        for item in node.items() {
            let entries = match item.is_map() {
                true => item.entries()?.iter().map(|(key, value)| (key, Some(value))).collect(),
                false => vec![(item, None)],
            };
            for (name, value) in entries {
                let key: Key = name.variant("requirement")?;
                needs.extend(Need::read(key, name, value)?.map(|need| (key.into(), need)));
            }
        }
        Ok(Self(needs))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Need> {
        self.0.iter().map(|(_, need)| need)
    }

    pub(crate) fn is_mpi_optional(&self) -> bool {
        self.iter().any(|need| matches!(need, Need::MpiOptional))
    }

    /// The keys that are markers in ROCm's suites.
    pub(super) fn marks(&self) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(|(_, need)| {
            !matches!(
                need,
                Need::MinRanks(_)
                    | Need::MaxRanks(_)
                    | Need::Succeeds(_)
                    | Need::Links(_)
                    | Need::ProfilerVersion(_)
                    | Need::Format(_)
            )
        });
        named.map(|(key, _)| *key).chain(self.gpus().map(|_| Key::Gpu.into()))
    }

    /// The number of GPUs, and whose.
    pub(crate) fn gpus(&self) -> Option<(u32, Option<Vendor>)> {
        let each = self.iter().filter_map(|need| match need {
            Need::Gpus(count, vendor) => Some((*count, *vendor)),
            Need::GpuCategory(..) | Need::TargetArch => Some((1, None)),
            _ => None,
        });
        each.reduce(|a, b| (a.0.max(b.0), b.1.or(a.1)))
    }
}

impl Need {
    /// `None` for a requirement that is turned off.
    fn read(key: Key, name: &Node, value: Option<&Node>) -> Result<Option<Self>, Mistake> {
        let no_value = || name.mistake(format!("write `{}: VALUE`", <&str>::from(key)));
        let given = || value.ok_or_else(no_value);
        let switch = |need| Ok(value.map_or(Ok(true), Node::flag)?.then_some(need));
        Ok(Some(match key {
            Key::Gpu if value.is_none_or(|value| value.flag().is_ok()) => {
                return switch(Self::Gpus(1, None));
            }
            Key::Gpu => Self::Gpus(1, Some(given()?.variant("kind of GPU")?)),
            Key::MultiGpu => Self::Gpus(given()?.positive()?, None),
            Key::RunIfGpuCategory => {
                let (node, expression) = (given()?, given()?.parse::<Expression>()?);
                let known = GpuCategory::VARIANTS;
                if let Some(word) = expression.words().iter().find(|word| !known.contains(word)) {
                    return Err(node.mistake(text::unknown("category", word, known)));
                }
                Self::GpuCategory(expression, node.string()?)
            }
            Key::RocmMinVersion => Self::MinVersion(Component::Rocm, given()?.parse()?),
            Key::RocprofilerSdkMinVersion => {
                Self::MinVersion(Component::RocprofilerSdk, given()?.parse()?)
            }
            Key::AmdgpuMinVersion => Self::MinVersion(Component::Amdgpu, given()?.parse()?),
            Key::AmdsmiMinVersion => Self::MinVersion(Component::AmdSmi, given()?.parse()?),
            Key::OshrunMinVersion => Self::MinVersion(Component::Oshrun, given()?.parse()?),
            Key::ProfilerMinVersion => Self::ProfilerVersion(given()?.parse()?),
            Key::Format => Self::Format(given()?.parse()?),
            Key::MpiImplementation => Self::MpiFamily(given()?.variant("MPI")?),
            Key::MinRanks => Self::MinRanks(given()?.positive()?),
            Key::MaxRanks => Self::MaxRanks(given()?.positive()?),
            Key::Succeeds => Self::Succeeds(given()?.words(None)?),
            Key::Links => Self::Links(given()?.string()?),
            Key::CheckTargetArch => return switch(Self::TargetArch),
            Key::BuildOnly => return switch(Self::BuildTree),
            Key::Mpi => return switch(Self::Launcher(LauncherKind::Mpi)),
            Key::Shmem => return switch(Self::Launcher(LauncherKind::Shmem)),
            Key::MpiOptional => return switch(Self::MpiOptional),
        }))
    }
}

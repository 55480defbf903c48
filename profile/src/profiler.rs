//! One version of one profiler.

use std::collections::BTreeMap;

use serde::Deserialize;
use tracewitness_ledger::Layer;
use tracewitness_report::{Finding, KnownDefect, Reason};
use tracewitness_trace::{Format, Time};

use crate::defect::Defect;
use crate::detect::Detect;
use crate::launch::Launch;
use crate::patterns::Patterns;
use crate::tables::{Alias, ArgumentRule, Classify, Exclusion, StandIn};
use crate::version::Version;

/// How a profiler's times relate to the ledger's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// `CLOCK_BOOTTIME`, the ledger's own.
    Boottime,
    /// `CLOCK_MONOTONIC`.
    Monotonic,
    /// It runs at the ledger's rate, from another zero.
    Offset,
    /// It runs at a slightly different rate too.
    Drifting,
}

/// How well a profiler's data knows the version that it was resolved for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Support {
    /// The version has been run, or the file has the same rules for all.
    #[default]
    Tried,
    /// The version has not been run, and gets the rules of this one.
    Untried(Version),
    /// The version is not known, and some rules depend on it.
    Unknown,
}

/// What one version of a profiler does.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profiler {
    /// The name by which options, cases and ledgers know it.
    pub name: String,
    /// The version that this was resolved for, if it is known.
    #[serde(skip)]
    pub version: Option<Version>,
    /// How well the data knows that version.
    #[serde(skip)]
    pub support: Support,
    /// Its clock.
    pub clock: Clock,
    #[serde(default)]
    host_tolerance_ns: u32,
    #[serde(default)]
    device_tolerance_ns: u32,
    #[serde(default)]
    device: Device,
    /// Its thread ids are not the kernel's.
    #[serde(default)]
    pub anonymous_threads: bool,
    /// It sees only calls that go through the PLT.
    #[serde(default)]
    pub hooks_plt: bool,
    /// Layers that it records without being asked.
    #[serde(default)]
    pub always: Vec<Layer>,
    /// Layers in which a message without its arguments is a fault.
    #[serde(default)]
    pub arguments_required: Vec<Layer>,
    /// Why it may have written nothing.
    pub advice: Option<String>,
    /// The formats that it writes.
    pub formats: BTreeMap<Format, Output>,
    /// How to run it.
    pub launch: Option<Launch>,
    /// How a program can tell that it runs under it.
    pub detect: Option<Detect>,
    #[serde(default)]
    pub(crate) classify: Vec<Classify>,
    #[serde(default)]
    pub(crate) unrecorded: Vec<Exclusion>,
    #[serde(default)]
    pub(crate) self_emitted: Vec<Exclusion>,
    #[serde(default)]
    pub(crate) alias: Vec<Alias>,
    #[serde(default)]
    pub(crate) stand_in: Vec<StandIn>,
    #[serde(default)]
    pub(crate) arguments: Vec<ArgumentRule>,
    #[serde(default)]
    defects: Vec<Defect>,
}

/// The table `[device]`. A limit that it lacks is `device_tolerance_ns`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Device {
    early_ns: Option<u32>,
    overlap_ns: Option<u32>,
    shorter_ns: Option<u32>,
    longer_ns: Option<u32>,
    traces_every_launch: bool,
}

/// How exact a profiler's record of kernels and copies is.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLimits {
    /// How long before its launch call one may start.
    pub early: Time,
    /// How far two on one stream may overlap.
    pub overlap: Time,
    /// How much shorter a kernel may be than it measured itself to be.
    pub shorter: Time,
    /// How much longer.
    pub longer: Time,
    /// If it records any launch call, it records that of each.
    pub traces_every_launch: bool,
}

/// What a profiler writes in one format.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The layers that it carries.
    pub layers: Vec<Layer>,
    /// What tells this profiler's files from those of others.
    #[serde(default)]
    pub signs: Patterns,
    /// The profiler always traces something, so a file with no record at all is a fault.
    #[serde(default)]
    pub never_empty: bool,
    /// Categories whose counts are no counts of calls.
    #[serde(default)]
    pub statistics: Patterns,
    /// Categories in which each occurrence of a function is one sample.
    #[serde(default)]
    pub samples: Patterns,
    /// Categories of counts to which a sampler, if there is one, adds its frames.
    #[serde(default)]
    pub shared_with_samples: Patterns,
    /// Names that only its own files have, so that such a file with other content is damaged.
    #[serde(default)]
    pub files: Patterns,
    /// Names of files that end in `-N`, where N is the rank, or the pid without MPI.
    #[serde(default)]
    pub numbered: Patterns,
    /// Names of files that merge the files of all ranks in their directory.
    #[serde(default)]
    pub merged: Patterns,
}

impl Profiler {
    /// Checks what the schema cannot, and fills in what follows from the place in the file.
    pub(crate) fn finish(&mut self) -> Result<(), String> {
        for index in 0..self.defects.len() {
            let (earlier, rest) = self.defects.split_at_mut(index);
            rest[0].finish(index + 1)?;
            if earlier.iter().any(|other| other.id == rest[0].id) {
                return Err(format!("two defects have the id `{}`", rest[0].id));
            }
        }
        self.launch.iter().try_for_each(Launch::validate)
    }

    /// What a report must say about the version, if anything.
    pub fn version_note(&self) -> Option<Reason> {
        let profiler = self.name.clone();
        match (&self.support, &self.version) {
            (Support::Unknown, _) => Some(Reason::VersionUnknown { profiler }),
            (Support::Untried(rules), Some(version)) => Some(Reason::VersionUntried {
                profiler,
                version: version.to_string(),
                rules: rules.to_string(),
            }),
            _ => None,
        }
    }

    /// Whether it writes a format.
    pub fn writes(&self, format: Format) -> bool {
        self.formats.contains_key(&format)
    }

    /// The layers that one of its formats carries.
    pub fn layers(&self, format: Format) -> &[Layer] {
        self.formats.get(&format).map_or(&[], |output| &output.layers)
    }

    /// Whether any of its formats carries a layer.
    pub fn can_record(&self, layer: Layer) -> bool {
        self.formats.values().any(|output| output.layers.contains(&layer))
    }

    /// Whether the checker can read events from any of its formats.
    pub fn is_readable(&self) -> bool {
        self.formats.values().any(|output| !output.layers.is_empty())
    }

    /// Whether the checker can read samples from any of its formats.
    pub fn takes_samples(&self) -> bool {
        self.formats.values().any(|output| !output.samples.is_empty())
    }

    /// How far outside its bracket an event may lie.
    pub fn tolerance(&self, on_device: bool) -> Time {
        if on_device { self.device_tolerance_ns } else { self.host_tolerance_ns }.into()
    }

    /// How exact its record of kernels and copies is.
    pub fn device_limits(&self) -> DeviceLimits {
        let limit = |own: Option<u32>| own.unwrap_or(self.device_tolerance_ns).into();
        DeviceLimits {
            early: limit(self.device.early_ns),
            overlap: limit(self.device.overlap_ns),
            shorter: limit(self.device.shorter_ns),
            longer: limit(self.device.longer_ns),
            traces_every_launch: self.device.traces_every_launch,
        }
    }

    /// The defects of every version.
    pub fn all_defects(&self) -> &[Defect] {
        &self.defects
    }

    /// The defects of its version; all of them if that is not known.
    pub fn defects(&self) -> impl Iterator<Item = &Defect> {
        self.defects.iter().filter(|defect| self.version.as_ref().is_none_or(|v| defect.is_in(v)))
    }

    /// The listed defect that a finding is an instance of.
    pub fn known_defect(&self, finding: &Finding) -> Option<KnownDefect> {
        let defect = self.defects().find(|defect| defect.explains(finding))?;
        let doubt =
            if self.version.is_none() { " (this trace's version is not known)" } else { "" };
        Some(KnownDefect {
            id: Some(format!("{}/{}", self.name, defect.id)),
            text: format!("{} {}: {}{doubt}", self.name, defect.versions, defect.text),
        })
    }
}

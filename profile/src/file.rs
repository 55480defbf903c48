//! One profiler's data file, and its resolution for a version.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};
use tracewitness_trace::collections::HashMap;

use crate::profiler::{Profiler, Support};
use crate::select::Selection;
use crate::version::{Version, Versions};

/// The version of the file format that this release writes, and the highest that it reads.
const FORMAT: u64 = 1;

/// The keys that are needed before the rest can be read.
#[derive(Deserialize)]
struct Head {
    profiler: u64,
    /// Versions that have been run.
    #[serde(default)]
    tried: Vec<Versions>,
    /// Versions whose rules come from their sources.
    #[serde(default)]
    read: Vec<Versions>,
}

/// All that is known of all versions of one profiler.
pub struct ProfilerFile {
    text: String,
    is_built_in: bool,
    head: Head,
    any_version: Arc<Profiler>,
    resolved: Mutex<HashMap<Version, Arc<Profiler>>>,
}

impl ProfilerFile {
    /// Reads a file's text, and checks that it makes sense for every version that it names.
    pub fn parse(text: String) -> Result<Self, String> {
        let file = Self::new(text, false)?;
        file.validate()?;
        Ok(file)
    }

    /// A test validates these, so that no start has to.
    pub(crate) fn built_in(text: &str) -> Self {
        Self::new(text.to_owned(), true).expect("a built-in profiler file is valid")
    }

    fn new(text: String, is_built_in: bool) -> Result<Self, String> {
        let head: Head = toml::from_str(&text).map_err(|error| error.to_string())?;
        if head.profiler > FORMAT {
            return Err(format!(
                "profiler file version {} is newer than this release reads",
                head.profiler
            ));
        }
        let (mut profiler, ranges) = read(&text, None)?;
        profiler.support = if ranges.is_empty() { Support::Tried } else { Support::Unknown };
        Ok(Self {
            text,
            is_built_in,
            head,
            any_version: Arc::new(profiler),
            resolved: Mutex::default(),
        })
    }

    /// The rules change only at the bounds of ranges, so those versions stand for all.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let mut pending = Vec::from(Version::extremes());
        let mut seen = BTreeSet::from_iter(pending.clone());
        while let Some(version) = pending.pop() {
            let (_, ranges) = read(&self.text, Some(&version))?;
            let bounds = ranges.iter().flat_map(Versions::edges);
            pending.extend(bounds.filter(|bound| seen.insert(bound.clone())));
        }
        Ok(())
    }

    /// The profiler's name.
    pub fn name(&self) -> &str {
        &self.any_version.name
    }

    /// The text of a file that a user gave; `None` for a built-in one.
    pub fn own_text(&self) -> Option<&str> {
        (!self.is_built_in).then_some(&self.text)
    }

    /// The profiler with the rules of every version and the values of the newest.
    pub fn any_version(&self) -> &Profiler {
        &self.any_version
    }

    /// The profiler of one version. One that the file does not know gets the nearest rules.
    pub fn resolve(&self, version: Option<&Version>) -> Arc<Profiler> {
        let Some(version) = version else { return self.any_version.clone() };
        let mut resolved = self.resolved.lock().unwrap_or_else(PoisonError::into_inner);
        let profiler = resolved.entry(version.clone()).or_insert_with(|| {
            let nearest = self.head.nearest(version);
            let (mut profiler, _) =
                read(&self.text, Some(nearest)).expect("the file was validated");
            let is_tried = self.head.known().next().is_none()
                || self.head.tried.iter().any(|range| range.contains(version));
            profiler.support =
                if is_tried { Support::Tried } else { Support::Untried(nearest.clone()) };
            profiler.version = Some(version.clone());
            Arc::new(profiler)
        });
        profiler.clone()
    }
}

impl Head {
    fn known(&self) -> impl Iterator<Item = &Versions> {
        self.tried.iter().chain(&self.read)
    }

    /// The version itself if it is known; else the newest known one before it, or the oldest.
    fn nearest<'a>(&'a self, version: &'a Version) -> &'a Version {
        if self.known().any(|range| range.contains(version)) {
            return version;
        }
        let bounds = || self.known().flat_map(Versions::bounds);
        bounds()
            .filter(|bound| version.is_at_least(bound))
            .max()
            .or(bounds().min())
            .unwrap_or(version)
    }
}

/// The profiler for one version, and the ranges that were met on the way.
fn read(text: &str, version: Option<&Version>) -> Result<(Profiler, Vec<Versions>), String> {
    let root = DeTable::parse(text).map_err(|error| error.to_string())?;
    let (span, mut root) = (root.span(), root.into_inner());
    for key in ["profiler", "tried", "read"] {
        root.remove(key);
    }
    // Defects keep their ranges: they hold for the real version, never for the nearest.
    let defects = root.remove_entry("defects");
    let mut selection = Selection::new(version);
    let mut root = selection.table(root)?;
    root.extend(defects);
    let profiler = Profiler::deserialize(Deserializer::from(Spanned::new(span, root)));
    let mut profiler = profiler.map_err(|mut error| {
        error.set_input(Some(text));
        error.to_string()
    })?;
    profiler.finish()?;
    Ok((profiler, selection.ranges))
}

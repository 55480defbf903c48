//! Which profiler is watching, what it was asked for and where it will write.

mod nsys;
mod output;
mod template;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use tracewitness_ledger::{Attached, Header, Layer};

use crate::Environment;
use crate::detect::{self, Detect, LayersFrom, any_holds};

/// The profiler that a process runs under.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profiler {
    /// The name of its data file.
    pub name: String,
    /// Its version, if that is certain.
    pub version: Option<String>,
    /// All layers that it was asked to trace, if that is certain.
    pub layers: Option<Vec<Layer>>,
    /// The formats that it was asked to write.
    pub formats: Vec<String>,
    /// Whether a call may be wrapped in a range of its own name.
    pub ranges_around_calls: bool,
    /// Where its files will be.
    output: Option<PathBuf>,
    /// `output`, or the directory above it, that belongs to this rank alone.
    pub(crate) rank_dir: Option<PathBuf>,
}

impl Profiler {
    /// Looks for each built-in profiler.
    pub fn detect(env: &Environment, process: &Header) -> Option<Self> {
        let attached =
            detect::built_in().into_iter().filter(|(_, rules)| any_holds(&rules.when, env));
        let (name, rules) = attached.min_by_key(|(_, rules)| rules.order)?;
        let (output, rank_dir) =
            rules.output.as_ref().map_or((None, None), |rule| output::locate(rule, env, process));
        let formats = rules.formats.iter().filter(|(_, conditions)| any_holds(conditions, env));
        Some(Self {
            name,
            version: rules.version_after.as_ref().and_then(|prefix| version(env, prefix)),
            layers: layers(&rules, env),
            formats: formats.map(|(format, _)| format.clone()).collect(),
            ranges_around_calls: !rules.no_ranges_around_calls,
            output,
            rank_dir,
        })
    }

    /// Whether it was asked to trace a layer, if that is certain.
    pub fn was_asked_for(&self, layer: Layer) -> Option<bool> {
        self.layers.as_ref().map(|layers| layers.contains(&layer))
    }

    /// The header's account of the profiler, for a ledger in `ledger_dir`.
    pub(crate) fn for_header(&self, ledger_dir: &Path) -> Attached {
        let relative = |output: &PathBuf| {
            let path = pathdiff::diff_paths(resolve(output)?, resolve(ledger_dir)?)?;
            Some(if path.as_os_str().is_empty() { ".".into() } else { path.to_str()?.into() })
        };
        let mut attached = Attached::default();
        attached.profiler = self.name.clone();
        attached.version = self.version.clone();
        attached.layers = self.layers.clone();
        attached.formats = self.formats.clone();
        attached.output = self.output.as_ref().and_then(relative);
        attached
    }
}

fn layers(rules: &Detect, env: &Environment) -> Option<Vec<Layer>> {
    if any_holds(&rules.layers_unknown_if, env) {
        return None;
    }
    if let Some(LayersFrom::NsysSettings) = rules.layers_from {
        return nsys::layers(env);
    }
    let asked = rules.layers.as_ref()?.iter().filter(|(_, conditions)| any_holds(conditions, env));
    Some(asked.map(|(layer, _)| *layer).collect())
}

/// A name that ends in fewer than three numbers gives only the version of the library's interface.
fn version(env: &Environment, prefix: &str) -> Option<String> {
    let rest = env.library(prefix)?.file_name()?.to_str()?.strip_prefix(prefix)?;
    let numbers: Option<Vec<u32>> = rest.split('.').map(|number| number.parse().ok()).collect();
    (numbers?.len() == 3).then(|| rest.to_owned())
}

/// An absolute path without links, for a directory that may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors()
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)))
}

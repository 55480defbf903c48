//! The `[detect]` table of a profiler's file: how a process recognises that profiler.
//!
//! The tables of the built-in files are compiled into this crate.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use tracewitness_ledger::Layer;

use crate::environment::{Environment, means_on};

/// One `[detect]` table. A list of conditions holds if any of them does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Detect {
    /// The profiler is attached.
    pub when: Vec<Condition>,
    /// If several profilers are attached, the one with the lowest number is taken.
    pub order: u32,
    /// The start of the name of a loaded library, whose rest is the profiler's version.
    pub version_after: Option<String>,
    /// Each layer was asked for if its conditions hold. Without the table, nothing is known.
    pub layers: Option<BTreeMap<Layer, Vec<Condition>>>,
    /// The profiler has settings that `layers` cannot see, so nothing is known.
    pub layers_unknown_if: Vec<Condition>,
    /// Code that finds the layers, where conditions cannot.
    pub layers_from: Option<LayersFrom>,
    /// Each format was asked for if its conditions hold.
    pub formats: BTreeMap<String, Vec<Condition>>,
    /// Where the profiler writes.
    pub output: Option<Output>,
    /// The starts of the names of its libraries that are not preloaded. `witness` knows by them that
    /// a call is the profiler's own, or has come through its hook.
    pub libraries: Vec<String>,
    /// It records calls itself, and would count a range of a call's name as another such call.
    pub no_ranges_around_calls: bool,
}

/// Holds if all that it names is true.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Condition {
    /// A library is loaded whose file name starts with this.
    pub library: Option<String>,
    /// A file of this name is in the home directory.
    pub home_file: Option<String>,
    /// This variable has a value.
    pub variable: Option<String>,
    /// The value that the profiler uses if the variable is unset.
    pub default: Option<String>,
    /// The value contains this text.
    pub contains: Option<String>,
    /// The value is a list with one of these words, in any case.
    pub words: Vec<String>,
    /// The value is a switch in this position.
    pub on: Option<bool>,
    /// This holds too.
    pub and: Option<Box<Condition>>,
}

/// The profilers whose layers are found by code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayersFrom {
    /// The settings file that Nsight Systems hands to a program.
    NsysSettings,
}

/// The directory of a profiler's files.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Output {
    /// How to read the path.
    pub style: PathStyle,
    /// The directory that the user chose.
    pub directory: Setting,
    /// What the profiler adds to that, up to and with the name of a file. In every style, `%tag%`
    /// is the program's name here.
    pub file: Option<Setting>,
}

/// A variable's value, or else a default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Setting {
    /// The variable.
    pub variable: Option<String>,
    /// The default.
    pub default: String,
}

/// How a profiler reads its output path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathStyle {
    /// As it stands, and all ranks write there.
    Shared,
    /// As it stands, and each process needs its own. The files to check are made later.
    PerProcess,
    /// With ROCm's placeholders, such as `%rank%` and `%env{NAME}%`.
    RocmTemplate,
}

pub(crate) fn any_holds(conditions: &[Condition], env: &Environment) -> bool {
    conditions.iter().any(|condition| condition.holds(env))
}

impl Condition {
    fn holds(&self, env: &Environment) -> bool {
        let at_home =
            |name| env.get("HOME").is_some_and(|home| Path::new(home).join(name).exists());
        let value = |name: &String| env.get(name).or(self.default.as_deref());
        self.library.as_ref().is_none_or(|prefix| env.library(prefix).is_some())
            && self.home_file.as_ref().is_none_or(at_home)
            && self
                .variable
                .as_ref()
                .is_none_or(|name| value(name).is_some_and(|v| self.accepts(v)))
            && self.and.as_ref().is_none_or(|other| other.holds(env))
    }

    fn accepts(&self, value: &str) -> bool {
        let wanted = |word: &str| self.words.iter().any(|known| known.eq_ignore_ascii_case(word));
        self.contains.as_ref().is_none_or(|text| value.contains(text))
            && (self.words.is_empty() || value.split([',', ';', ':', ' ', '\t']).any(wanted))
            && self.on.is_none_or(|on| on == means_on(value))
    }
}

impl Setting {
    pub(crate) fn value<'a>(&'a self, env: &'a Environment) -> &'a str {
        self.variable.as_ref().and_then(|name| env.get(name)).unwrap_or(&self.default)
    }
}

/// The `libraries` of all built-in tables.
pub fn tool_libraries() -> impl Iterator<Item = String> {
    built_in().into_values().flat_map(|table| table.libraries)
}

/// The built-in tables, by the profiler's name.
pub(crate) fn built_in() -> BTreeMap<String, Detect> {
    serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/detect.json")))
        .expect("the tests read the built-in tables")
}

//! How to run each profiler: the `[launch]` table of the data files that the checker reads too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tracewitness_ledger::Layer;

use crate::error::Error;
use crate::{template, text};

const VERSION: u64 = 1;
/// The mode, and the profiler's name, of a run without a profiler.
pub(crate) const BASELINE: &str = "baseline";
const PLACEHOLDERS: &[&str] =
    &["program", "args", "options", "layers", "out", "workload", "mpi", "rank", "rank_variable"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profiler {
    #[serde(skip)]
    pub(crate) name: String,
    /// The user's file, and its text.
    #[serde(skip)]
    pub(crate) own_file: Option<String>,
    /// Whether the checker reads any of its formats.
    #[serde(skip)]
    pub(crate) is_readable: bool,
    /// A command that prints its version.
    pub(crate) version: Vec<String>,
    /// A command that succeeds only where it can work.
    pub(crate) probe: Option<Vec<String>>,
    /// How to get it.
    pub(crate) install: String,
    pub(crate) default_mode: String,
    /// Where a rank's ledger goes, below the output directory.
    #[serde(default = "default_rank_dir")]
    pub(crate) rank_dir: String,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Variables that the caller's shell cannot change.
    #[serde(default)]
    pub(crate) protected: Vec<String>,
    /// Variables that it does not get from the caller's shell.
    #[serde(default)]
    pub(crate) unset: Vec<String>,
    /// The layers that it can trace, and the words that ask for each.
    #[serde(default)]
    pub(crate) layers: BTreeMap<Layer, Vec<String>>,
    /// Joins those words into one.
    pub(crate) layer_separator: Option<String>,
    pub(crate) modes: BTreeMap<String, Mode>,
}

pub(crate) fn default_rank_dir() -> String {
    "rank.{rank}".to_owned()
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mode {
    /// Runs first, once, without the launcher.
    pub(crate) prepare: Option<Vec<String>>,
    /// Runs on each rank.
    pub(crate) run: Vec<String>,
    /// Runs afterwards, once for each rank.
    pub(crate) convert: Option<Convert>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Convert {
    pub(crate) run: Vec<String>,
    /// The file that takes its output, which may not stay empty.
    pub(crate) stdout: Option<String>,
}

impl Mode {
    pub(crate) fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        self.prepare.iter().chain([&self.run]).chain(self.convert.iter().map(|step| &step.run))
    }
}

impl Profiler {
    /// The name in a data file, and the way to run that profiler if the file gives one.
    fn parse(text: &str) -> Result<(String, Option<Self>), String> {
        #[derive(Deserialize)]
        struct Head {
            profiler: u64,
        }
        #[derive(Deserialize)]
        struct File {
            name: String,
            #[serde(default)]
            formats: toml::Table,
            launch: Option<Profiler>,
        }

        let version = toml::from_str::<Head>(text).map_err(|error| error.to_string())?.profiler;
        if version > VERSION {
            return Err(format!(
                "profiler file version {version} is newer than this release reads"
            ));
        }
        let File { name, formats, launch } = toml::from_str(text).map_err(|e| e.to_string())?;
        let profiler = launch.map(|launch| Self {
            name: name.clone(),
            is_readable: !formats.is_empty(),
            ..launch
        });
        profiler.iter().try_for_each(Self::validate)?;
        Ok((name, profiler))
    }

    fn validate(&self) -> Result<(), String> {
        if !self.modes.contains_key(&self.default_mode) {
            return Err(text::unknown("mode", &self.default_mode, self.modes.keys()));
        }
        let commands = self.modes.values().flat_map(Mode::commands);
        for command in commands.chain([&self.version]).chain(&self.probe) {
            if command.is_empty() {
                return Err("a command is empty".into());
            }
            command.iter().try_for_each(|word| template::check(word, PLACEHOLDERS))?;
        }
        self.env
            .values()
            .try_for_each(|value| template::check(value, crate::case::ENV_PLACEHOLDERS))
    }

    pub(crate) fn traces(&self, layer: Layer) -> bool {
        self.layers.contains_key(&layer)
    }
}

/// The profilers that can be run, the user's in place of built-in ones of the same name.
pub(crate) struct Profilers(Vec<Profiler>);

impl Profilers {
    /// `paths` are data files, or directories of them.
    pub(crate) fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut files = Vec::new();
        for path in paths {
            for file in data_files(path)? {
                let text = text::read(&file)?;
                let (name, profiler) = Profiler::parse(&text).map_err(|e| Error::file(&file, e))?;
                files
                    .push((name, profiler.map(|found| Profiler { own_file: Some(text), ..found })));
            }
        }
        let built_in =
            tracewitness_checker::PROFILER_FILES.iter().map(|text| Profiler::parse(text));
        files.extend(built_in.map(|file| file.expect("a built-in profiler file is valid")));
        // The sort is stable, so the user's file is the one that stays.
        files.sort_by(|a, b| a.0.cmp(&b.0));
        files.dedup_by(|later, first| later.0 == first.0);
        Ok(Self(files.into_iter().filter_map(|(_, profiler)| profiler).collect()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Profiler> {
        self.0.iter()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|profiler| profiler.name.as_str())
    }

    pub(crate) fn modes(&self) -> impl Iterator<Item = &str> {
        self.iter().flat_map(|profiler| profiler.modes.keys()).map(String::as_str).chain([BASELINE])
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Profiler> {
        self.iter().find(|profiler| profiler.name == name)
    }
}

fn data_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let walk = walkdir::WalkDir::new(path).max_depth(1).follow_links(true).sort_by_file_name();
    let entries: Result<Vec<_>, _> = walk.into_iter().collect();
    let entries = entries.map_err(|error| Error::Usage(error.to_string()))?.into_iter();
    let is_data = |file: &PathBuf| file == path || file.extension().is_some_and(|e| e == "toml");
    Ok(entries.map(|entry| entry.into_path()).filter(|f| f.is_file()).filter(is_data).collect())
}

//! The profilers that can be run: those whose data file has a `[launch]` table.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use tracewitness_ledger::Layer;
use tracewitness_profile::launch::Launch;
use tracewitness_profile::{Catalogue, Profiler, ProfilerFile, Version};

use crate::base::error::Error;
use crate::base::template::{self, ENV_PLACEHOLDERS};

/// The mode, and the profiler's name, of a run without a profiler.
pub(crate) const BASELINE: &str = "baseline";
const PLACEHOLDERS: &[&str] = &[
    "program",
    "args",
    "options",
    "layers",
    "out",
    "workload",
    "mpi",
    "rank",
    "rank_variable",
    "prefix",
    "checker",
];

/// One version of a profiler, or all of them at once, with the way to run it.
#[derive(Clone)]
pub(crate) struct Runnable<'a> {
    pub(crate) file: &'a ProfilerFile,
    pub(crate) data: Arc<Profiler>,
}

impl<'a> Runnable<'a> {
    /// `None` if the file has no way to run that version.
    fn new(file: &'a ProfilerFile, version: Option<&Version>) -> Option<Self> {
        let data = file.resolve(version);
        data.launch.is_some().then_some(Self { file, data })
    }

    pub(crate) fn of_version(&self, version: Option<&Version>) -> Option<Self> {
        Self::new(self.file, version)
    }

    pub(crate) fn name(&self) -> &'a str {
        self.file.name()
    }

    pub(crate) fn launch(&self) -> &Launch {
        self.data.launch.as_ref().expect("`new` has seen it")
    }

    pub(crate) fn traces(&self, layer: Layer) -> bool {
        self.launch().layers.contains_key(&layer)
    }

    /// Checks the placeholders and patterns, of which the file's reader knows nothing.
    fn validate(&self) -> Result<(), String> {
        let launch = self.launch();
        launch.commands().flatten().try_for_each(|word| template::check(word, PLACEHOLDERS))?;
        let of_modes = launch.modes.values().flat_map(|mode| [&mode.env, &mode.prepare_env]);
        let mut values =
            of_modes.chain([&launch.env, &launch.application.env]).flat_map(|env| env.values());
        let known = [ENV_PLACEHOLDERS, &["prefix"]].concat();
        values.try_for_each(|value| template::check(value, &known))?;
        let setup = launch.setup_errors.iter().map(|error| &error.pattern);
        let mut patterns = launch
            .abort_patterns
            .iter()
            .chain(setup)
            .chain(self.data.all_defects().iter().flat_map(|defect| &defect.log));
        patterns.try_for_each(|own| regex_syntax::parse(own).map(drop).map_err(|e| e.to_string()))
    }
}

pub(crate) struct Profilers(Catalogue);

impl Profilers {
    /// `paths` are data files, or directories of them, which add to and replace the built-in ones.
    pub(crate) fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let catalogue = Catalogue::load(paths).map_err(|e| Error::file(&e.path, e.reason))?;
        let all = Self(catalogue);
        for profiler in all.iter() {
            let invalid =
                |why| Error::Usage(format!("the data file of {}: {why}", profiler.name()));
            profiler.validate().map_err(invalid)?;
        }
        Ok(all)
    }

    /// Each for all of its versions, in the order of their names.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Runnable<'_>> {
        let mut all: Vec<_> = self.0.iter().filter_map(|file| Runnable::new(file, None)).collect();
        all.sort_by_key(Runnable::name);
        all.into_iter()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|profiler| profiler.name())
    }

    pub(crate) fn modes(&self) -> impl Iterator<Item = &str> {
        let tables = self.0.iter().flat_map(|file| &file.any_version().launch);
        tables.flat_map(|launch| launch.modes.keys()).map(String::as_str).chain([BASELINE])
    }

    /// Each as `PROFILER/ID`. A user's file that replaces a built-in one need not list the same
    /// defects, so the built-in cases may still name those.
    pub(crate) fn defects(&self) -> Vec<String> {
        static BUILT_IN: LazyLock<Option<Catalogue>> = LazyLock::new(|| Catalogue::load(&[]).ok());
        let is_replaced = self.0.iter().any(|file| file.own_text().is_some());
        let built_in = is_replaced.then(|| BUILT_IN.as_ref()).flatten();
        let files = self.0.iter().chain(built_in.into_iter().flat_map(Catalogue::iter));
        let ids = |file: &ProfilerFile| -> Vec<String> {
            let defects = file.any_version().all_defects().iter();
            defects.map(|defect| format!("{}/{}", file.name(), defect.id)).collect()
        };
        files.flat_map(ids).collect()
    }

    pub(crate) fn named(&self, name: &str) -> Option<Runnable<'_>> {
        Runnable::new(self.0.named(name)?, None)
    }
}

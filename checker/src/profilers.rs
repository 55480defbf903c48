//! Which profiler, in which version, wrote a trace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Attached;
use tracewitness_profile::{Catalogue, Profiler, ProfilerFile, Version};
use tracewitness_trace::{Format, Trace};

use crate::error::Error;

/// A profiler by name and version, as a digest stores it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Writer {
    pub(crate) name: String,
    pub(crate) version: Option<Version>,
}

/// What the user said about profilers. A part carries it, so that merging needs no data file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// The texts of the user's own data files.
    texts: Vec<String>,
    /// The name that `--profiler` stands for.
    chosen: Option<String>,
    /// From `--profiler-version`.
    version: Option<Version>,
}

/// The known profilers, and what the user said about the one that ran.
pub(crate) struct Profilers {
    catalogue: Catalogue,
    pub(crate) choice: Choice,
}

impl Profilers {
    /// `paths` are data files or directories of them; `chosen` is a name or a file.
    pub(crate) fn load(
        paths: &[PathBuf],
        chosen: Option<&str>,
        version: Option<Version>,
    ) -> Result<Self, Error> {
        let own_file = chosen.filter(|word| word.ends_with(".toml") || word.contains('/'));
        let paths: Vec<PathBuf> =
            own_file.map(PathBuf::from).into_iter().chain(paths.to_vec()).collect();
        let files = Catalogue::read(&paths)?;
        let catalogue = Catalogue::of(&files)?;
        let find = |word: &str| {
            let file =
                if own_file.is_some() { catalogue.iter().next() } else { catalogue.named(word) };
            file.map(|file| file.name().to_owned()).ok_or_else(|| {
                let names = catalogue.iter().map(ProfilerFile::name).collect::<Vec<_>>().join(", ");
                Error::Usage(format!(
                    "unknown profiler {word:?}: give a .toml file or one of {names}"
                ))
            })
        };
        let texts = files.into_iter().map(|(_, text)| text).collect();
        let choice = Choice { texts, chosen: chosen.map(find).transpose()?, version };
        Ok(Self { catalogue, choice })
    }

    /// As they were for the shard that wrote a part.
    pub(crate) fn restore(choice: Choice, part: &Path) -> Result<Self, Error> {
        let files = choice.texts.iter().map(|text| (part.to_owned(), text.clone()));
        Ok(Self { catalogue: Catalogue::of(&files.collect::<Vec<_>>())?, choice })
    }

    /// The profiler that a ledger's process ran under, as far as the user or its header says.
    pub(crate) fn attached(&self, attached: Option<&Attached>) -> Option<Writer> {
        let name = self.choice.chosen.as_deref().or(attached.map(|attached| &*attached.profiler))?;
        Some(self.writer(self.catalogue.named(name)?, attached, None))
    }

    /// The profiler that wrote a trace. Another tool's file may lie beside the chosen profiler's.
    pub(crate) fn recognise(
        &self,
        format: Format,
        trace: &Trace,
        attached: Option<&Attached>,
    ) -> Writer {
        let chosen = self.choice.chosen.as_ref().and_then(|name| self.catalogue.named(name));
        let file = chosen.filter(|file| file.any_version().writes(format)).unwrap_or_else(|| {
            self.catalogue.recognise(format, trace, attached.map(|attached| &*attached.profiler))
        });
        self.writer(file, attached, trace.creator.as_deref())
    }

    /// The version is the user's word, else the header's, else the trace's.
    fn writer(
        &self,
        file: &ProfilerFile,
        attached: Option<&Attached>,
        creator: Option<&str>,
    ) -> Writer {
        let name = file.name().to_owned();
        let given = self
            .choice
            .version
            .clone()
            .filter(|_| self.choice.chosen.as_ref().is_none_or(|own| *own == name));
        let detected = attached.filter(|attached| attached.profiler == name);
        let detected = detected.and_then(|attached| attached.version.as_deref());
        Writer { version: given.or_else(|| detected.or(creator).and_then(Version::find)), name }
    }

    /// What is known of a writer.
    pub(crate) fn get(&self, writer: &Writer) -> Arc<Profiler> {
        let file = self.catalogue.named(&writer.name).expect("a writer comes from the catalogue");
        file.resolve(writer.version.as_ref())
    }

    /// Refuses a `--profiler` that can have written none of the traces.
    pub(crate) fn check_choice(
        &self,
        formats: impl Iterator<Item = Format> + Clone,
    ) -> Result<(), Error> {
        let Some(file) = self.choice.chosen.as_ref().and_then(|name| self.catalogue.named(name))
        else {
            return Ok(());
        };
        let is_its_own = |format: Format| {
            file.any_version().writes(format.conversion().map_or(format, |to| to.0))
        };
        match formats.clone().next().filter(|_| !formats.clone().any(is_its_own)) {
            Some(format) => Err(Error::Usage(format!(
                "{} does not write {format}, the format that was found",
                file.name()
            ))),
            None => Ok(()),
        }
    }
}

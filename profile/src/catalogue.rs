//! All profiler files: the user's, then the built-in ones.

use std::path::{Path, PathBuf};

use tracewitness_trace::{Format, Trace};

use crate::file::ProfilerFile;
use crate::patterns::Patterns;

/// Those that come first are tried first when a trace is recognised.
const BUILT_IN: &[&str] = &[
    include_str!("../profilers/rocprofv3.toml"),
    include_str!("../profilers/rocprof-sys.toml"),
    include_str!("../profilers/uftrace.toml"),
    include_str!("../profilers/eztrace.toml"),
    include_str!("../profilers/nsys.toml"),
    include_str!("../profilers/perf.toml"),
    include_str!("../profilers/mpip.toml"),
    include_str!("../profilers/score-p.toml"),
    include_str!("../profilers/kineto.toml"),
    include_str!("../profilers/rocprof.toml"),
    include_str!("../profilers/generic.toml"),
];

/// The file for a trace that no other recognises.
const GENERIC: &str = "generic";

/// A profiler file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {reason}")]
pub struct LoadError {
    /// The file or directory.
    pub path: PathBuf,
    /// What is wrong with it.
    pub reason: String,
}

/// The profilers that are known.
pub struct Catalogue(Vec<ProfilerFile>);

impl Catalogue {
    /// `paths` are data files, or directories of them. Of two with one name, the first is kept.
    pub fn load(paths: &[PathBuf]) -> Result<Self, LoadError> {
        Self::of(&Self::read(paths)?)
    }

    /// Each data file in `paths`, with its text.
    pub fn read(paths: &[PathBuf]) -> Result<Vec<(PathBuf, String)>, LoadError> {
        let mut texts = Vec::new();
        for path in paths {
            for file in data_files(path).map_err(|error| failed(path, error))? {
                let text = tracewitness_ledger::text::read(&file).map_err(|e| failed(&file, e))?;
                texts.push((file, text));
            }
        }
        Ok(texts)
    }

    /// As [`load`](Self::load), from what [`read`](Self::read) gave.
    pub fn of(texts: &[(PathBuf, String)]) -> Result<Self, LoadError> {
        let parse = |(file, text): &(PathBuf, String)| {
            ProfilerFile::parse(text.clone()).map_err(|reason| failed(file, reason))
        };
        let own = texts.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let mut files: Vec<ProfilerFile> = Vec::new();
        for file in own.into_iter().chain(BUILT_IN.iter().copied().map(ProfilerFile::built_in)) {
            if files.iter().all(|known| known.name() != file.name()) {
                files.push(file);
            }
        }
        Ok(Self(files))
    }

    /// The user's files in the order given, then the built-in ones.
    pub fn iter(&self) -> impl Iterator<Item = &ProfilerFile> {
        self.0.iter()
    }

    /// The file of one profiler.
    pub fn named(&self, name: &str) -> Option<&ProfilerFile> {
        self.iter().find(|file| file.name() == name)
    }

    /// The profiler that wrote a trace: the one that the content shows, else the one that a ledger
    /// saw `attached`, else the format's usual writer.
    pub fn recognise(
        &self,
        format: Format,
        trace: &Trace,
        attached: Option<&str>,
    ) -> &ProfilerFile {
        const MOST_LABELS: usize = 10_000;
        let creator = trace.creator.iter().map(|creator| format!("creator:{creator}"));
        let threads = trace.thread_names.iter().map(|name| format!("thread:{name}"));
        let labels = trace.labels().take(MOST_LABELS);
        let labels = labels
            .flat_map(|(category, name)| [format!("category:{category}"), format!("name:{name}")]);
        let signs: Vec<String> = creator.chain(threads).chain(labels).collect();
        let writer = |fits: &dyn Fn(&str, &Patterns) -> bool| {
            self.iter().find(|file| {
                let output = file.any_version().formats.get(&format);
                output.is_some_and(|output| fits(file.name(), &output.signs))
            })
        };
        writer(&|_, patterns| signs.iter().any(|sign| patterns.any(sign)))
            .or_else(|| writer(&|name, _| Some(name) == attached))
            .or_else(|| writer(&|_, patterns| patterns.is_empty()))
            .or_else(|| self.named(GENERIC))
            .expect("the generic profiler is built in")
    }
}

fn failed(path: &Path, reason: impl ToString) -> LoadError {
    LoadError { path: path.to_owned(), reason: reason.to_string() }
}

fn data_files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files: Vec<PathBuf> =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| {
        file.is_file() && file.extension().is_some_and(|extension| extension == "toml")
    });
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_files_hold_for_every_version_and_never_match_on_wording() {
        for file in Catalogue::load(&[]).unwrap().iter() {
            file.validate().unwrap_or_else(|error| panic!("{}: {error}", file.name()));
            for defect in file.any_version().all_defects() {
                let has_id = defect.id.parse::<u32>().is_err();
                assert!(has_id && defect.says.is_none() && defect.kind.is_none(), "{defect:?}");
            }
        }
    }
}

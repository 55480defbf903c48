//! Reasons why no verdict can be given. They all exit with code 2.

use std::io;
use std::path::{Path, PathBuf};

use tracewitness_profile::LoadError;
use tracewitness_trace::Format;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    #[error("{path}: cannot read this {format} trace: {reason}; or pass --ignore {format}")]
    Unreadable { path: PathBuf, format: Format, reason: String },
    /// A file that the user wrote or chose.
    #[error("{path}: {reason}")]
    File { path: PathBuf, reason: String },
    #[error(transparent)]
    Profiler(#[from] LoadError),
    #[error(transparent)]
    Spill(#[from] tracewitness_spill::Failure),
    #[error("{0}")]
    Usage(String),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    /// A file in a format that must be converted before it can be read.
    pub(crate) fn unconverted(path: &Path, format: Format) -> Self {
        let command = format.conversion().map_or("", |(_, command)| command);
        Self::Unreadable {
            path: path.to_owned(),
            format,
            reason: format!("convert it first with `{command}`"),
        }
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }
}

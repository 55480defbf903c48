//! What stops `launch` before it can give a verdict. All of it is exit code 2.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    #[error("{}:{line}: {message}\n{line:>5} | {excerpt}", path.display())]
    Line { path: PathBuf, line: usize, excerpt: String, message: String },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }
}

/// A mistake in a file that the reader has no name for.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    /// From 1.
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl Mistake {
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }

    pub(crate) fn in_file(self, path: &Path, text: &str) -> Error {
        // A parser that runs off the end points past the last line.
        let line = self.line.clamp(1, text.lines().count().max(1));
        let excerpt = text.lines().nth(line - 1).unwrap_or_default().chars().take(200).collect();
        Error::Line { path: path.to_owned(), line, excerpt, message: self.message }
    }
}

//! What every other module may use. Nothing here knows what a case or a run is.

pub(crate) mod error;
pub(crate) mod expression;
pub(crate) mod modules;
pub(crate) mod plain;
pub(crate) mod platform;
pub(crate) mod template;
pub(crate) mod text;
pub(crate) mod yaml;

use std::path::{Path, PathBuf};

/// A time limit, as a person writes it.
pub(crate) fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e8).contains(seconds));
    seconds.ok_or_else(|| format!("expected a number of seconds above 0, not `{text}`"))
}

/// Without `.` and without a last slash.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).map_or_else(|_| path.to_owned(), |path| path.components().collect())
}

/// A variable of the caller's environment. One that is empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The names of the caller's variables that fit one of the patterns, such as `SQUEUE_*`.
pub(crate) fn variables_like(patterns: &[impl AsRef<str>]) -> Vec<String> {
    let fits = |name: &String| {
        patterns.iter().any(|pattern| wildmatch::WildMatch::new(pattern.as_ref()).matches(name))
    };
    std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(fits).collect()
}

//! The files that a job must leave.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::log;
use crate::stored::{Contents, Problem, ProblemKind};

/// The paths below `out` that match, relative to it. Only `*` and `?` are special, and they stay
/// within one name.
pub(super) fn matching(out: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut full = Pattern::escape(&out.to_string_lossy()) + "/";
    for c in pattern.chars() {
        match c {
            '*' if full.ends_with('*') => {}
            '[' => full += "[[]",
            _ => full.push(c),
        }
    }
    let paths = glob::glob(&full).into_iter().flatten().flatten();
    paths.map(|path| path.strip_prefix(out).unwrap_or(&path).to_owned()).collect()
}

pub(super) fn absent(pattern: &str) -> Problem {
    ProblemKind::MissingFile.because(format!("there is no file {pattern}"))
}

pub(super) fn problem(out: &Path, pattern: &str) -> Option<Problem> {
    let paths = matching(out, pattern);
    let has_content = |path: &PathBuf| out.join(path).metadata().is_ok_and(|file| file.len() > 0);
    match &paths[..] {
        [] => Some(absent(pattern)),
        _ if paths.iter().any(has_content) => None,
        [first, ..] => {
            Some(ProblemKind::MissingFile.because(format!("the file {} is empty", first.display())))
        }
    }
}

pub(super) fn contents_problem(
    out: &Path,
    Contents { file, pattern }: &Contents,
) -> Option<Problem> {
    let paths = matching(out, file);
    let lacks_it =
        |path: &&PathBuf| log::first_match(&out.join(path), [pattern].into_iter()).is_none();
    match paths.iter().find(lacks_it) {
        Some(path) => Some(
            ProblemKind::Pattern.because(format!("{} does not match `{pattern}`", path.display())),
        ),
        None => paths.is_empty().then(|| absent(file)),
    }
}

/// The largest file of data in `out` that is no ledger and that the baseline did not write too.
pub(super) fn unexplained(out: &Path, baseline_out: &Path) -> Option<PathBuf> {
    let candidate = |entry: walkdir::DirEntry| {
        let (data, path) = (entry.path().metadata().ok()?, entry.path().strip_prefix(out).ok()?);
        let is_data = data.is_file() && data.len() > 0 && data.permissions().mode() & 0o111 == 0;
        let is_ledger = entry.file_name().to_str().is_some_and(tracewitness_ledger::is_file_name);
        (is_data && !is_ledger && !baseline_out.join(path).exists())
            .then(|| (data.len(), path.to_owned()))
    };
    walkdir::WalkDir::new(out).into_iter().flatten().filter_map(candidate).max().map(|file| file.1)
}

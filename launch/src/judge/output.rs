//! The log against its patterns, and the files that must be there.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use regex::RegexBuilder;
use wildmatch::WildMatch;

const LARGEST_LOG: u64 = 1 << 30;
const LONGEST_LINE: usize = 300;

pub(super) fn pattern_problems(log: &Path, pass: &[String], fail: &[String]) -> Vec<String> {
    if pass.is_empty() && fail.is_empty() {
        return Vec::new();
    }
    match read(log) {
        Ok(bytes) => mismatches(&String::from_utf8_lossy(&bytes), pass, fail),
        Err(error) => vec![format!("cannot read the log: {error}")],
    }
}

fn read(log: &Path) -> io::Result<Vec<u8>> {
    if log.metadata()?.len() > LARGEST_LOG {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", LARGEST_LOG >> 20)));
    }
    std::fs::read(log)
}

fn mismatches(log: &str, pass: &[String], fail: &[String]) -> Vec<String> {
    let problem = |(pattern, is_wanted): (&String, bool)| {
        let regex = match RegexBuilder::new(pattern).dot_matches_new_line(true).build() {
            Ok(regex) => regex,
            Err(error) => return Some(format!("cannot use the pattern `{pattern}`: {error}")),
        };
        // Python's `$` also matches before a last newline.
        let before_end = || regex.find(log.strip_suffix('\n').filter(|_| pattern.contains('$'))?);
        match (regex.find(log).or_else(before_end), is_wanted) {
            (None, true) => Some(format!("the log does not match `{pattern}`")),
            (Some(found), false) => {
                let start = log[..found.start()].rfind('\n').map_or(0, |at| at + 1);
                let line = shorten(log[start..].lines().next().unwrap_or_default());
                Some(format!("the log matches `{pattern}`: {line}"))
            }
            _ => None,
        }
    };
    fail.iter()
        .map(|p| (p, false))
        .chain(pass.iter().map(|p| (p, true)))
        .filter_map(problem)
        .collect()
}

fn shorten(line: &str) -> String {
    line.chars().take(LONGEST_LINE).collect()
}

/// The last lines that are not blank.
pub(super) fn tail(log: &Path, lines: usize) -> Vec<String> {
    let mut bytes = Vec::new();
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1 << 16)))?;
        file.take(1 << 16).read_to_end(&mut bytes)
    });
    let text = String::from_utf8_lossy(&bytes);
    let all: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    all[all.len().saturating_sub(lines)..].iter().map(|line| shorten(line)).collect()
}

/// The paths below `out` that match, relative to it. `*` and `?` stay within one name.
pub(super) fn matching(out: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |paths: Vec<PathBuf>, part: &str| {
        let below = |path: &PathBuf| -> Vec<PathBuf> {
            if !part.contains(['*', '?']) {
                return vec![path.join(part)];
            }
            let (entries, pattern) = (out.join(path).read_dir(), WildMatch::new(part));
            let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
            names
                .filter(|name| pattern.matches(&name.to_string_lossy()))
                .map(|name| path.join(name))
                .collect()
        };
        paths.iter().flat_map(below).collect()
    };
    let mut paths = pattern.split('/').fold(vec![PathBuf::new()], step);
    paths.retain(|path| out.join(path).exists());
    paths.sort();
    paths
}

pub(super) fn file_problem(out: &Path, pattern: &str) -> Option<String> {
    let paths = matching(out, pattern);
    let has_content = |path: &PathBuf| out.join(path).metadata().is_ok_and(|file| file.len() > 0);
    match &paths[..] {
        [] => Some(format!("there is no file {pattern}")),
        _ if paths.iter().any(has_content) => None,
        [first, ..] => Some(format!("the file {} is empty", first.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_to_pytest() {
        let passes = |patterns: &[&str]| {
            let patterns: Vec<String> = patterns.iter().map(|&pattern| pattern.into()).collect();
            mismatches("one\ntwo\n", &patterns, &[]).is_empty()
        };
        assert!(passes(&["two", "one", "one.two", "^one", "two$", "o{1}ne"]));
        assert!(!passes(&["one", "three"]) && !passes(&["^two"]) && !passes(&["one$"]));
    }
}

//! A job's log: against its patterns, and the lines that tell a person what went wrong.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::base::plain;
use crate::stored::{Problem, ProblemKind};

const LARGEST_LOG: u64 = 1 << 30;
const LONGEST_LINE: usize = 300;
/// The most bytes of a line that are looked at. A whole log can be one line.
const LONGEST_READ: usize = 1 << 16;

pub(super) fn problems(log: &Path, pass: &[String], fail: &[String]) -> Vec<Problem> {
    if pass.is_empty() && fail.is_empty() {
        return Vec::new();
    }
    let messages = match read(log) {
        Ok(text) => mismatches(&text, pass, fail),
        Err(error) => vec![format!("cannot read the log: {error}")],
    };
    messages.into_iter().map(|message| ProblemKind::Pattern.because(message)).collect()
}

/// Bytes that are no UTF-8 become `?` in place: a lossy copy can be three times the log's size.
fn read(log: &Path) -> io::Result<String> {
    if log.metadata()?.len() > LARGEST_LOG {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", LARGEST_LOG >> 20)));
    }
    let (mut bytes, mut from) = (plain::read(log)?, 0);
    while let Err(error) = str::from_utf8(&bytes[from..]) {
        from += error.valid_up_to();
        bytes[from] = b'?';
    }
    String::from_utf8(bytes).map_err(io::Error::other)
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).dot_matches_new_line(true).build()
}

fn mismatches(log: &str, pass: &[String], fail: &[String]) -> Vec<String> {
    let problem = |(pattern, is_wanted): (&String, bool)| {
        let regex = match compile(pattern) {
            Ok(regex) => regex,
            Err(error) => return Some(format!("cannot use the pattern `{pattern}`: {error}")),
        };
        // Python's `$` also matches before a last newline.
        let before_end = || regex.find(log.strip_suffix('\n').filter(|_| pattern.contains('$'))?);
        match (regex.find(log).or_else(before_end), is_wanted) {
            (None, true) => Some(format!("the log does not match `{pattern}`")),
            (Some(found), false) => {
                Some(format!("the log matches `{pattern}`: {}", line_at(log, found.start())))
            }
            _ => None,
        }
    };
    let patterns = fail.iter().map(|p| (p, false)).chain(pass.iter().map(|p| (p, true)));
    patterns.filter_map(problem).collect()
}

/// The index of the first pattern that the log matches, and the line where it does.
pub(super) fn first_match<'a>(
    log: &Path,
    patterns: impl ExactSizeIterator<Item = &'a String>,
) -> Option<(usize, String)> {
    let log = (patterns.len() > 0).then(|| read(log))?.ok()?;
    let line = |pattern| Some(line_at(&log, compile(pattern).ok()?.find(&log)?.start()));
    patterns.enumerate().find_map(|(index, pattern)| Some((index, line(pattern)?)))
}

fn line_at(log: &str, at: usize) -> String {
    let start = log[..at].rfind('\n').map_or(0, |at| at + 1);
    let line = log[start..].lines().next().unwrap_or_default().as_bytes();
    shorten(&without_colours(&String::from_utf8_lossy(&line[..line.len().min(LONGEST_READ)])))
}

fn shorten(line: &str) -> String {
    line.trim().chars().take(LONGEST_LINE).collect()
}

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

fn without_colours(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| fixed("\x1b\\[[0-9;]*m"));
    COLOUR.replace_all(line, "")
}

/// Lines for a person to read. No verdict depends on them.
#[derive(Default)]
pub(super) struct Excerpt {
    /// The most telling first.
    pub(super) errors: Vec<String>,
    pub(super) warnings: Vec<String>,
    /// The last lines, without stack frames and the launcher's closing text.
    pub(super) end: Vec<String>,
}

/// An uncaught C++ exception, glog's fatal level, a Rust panic, the loader, and Open MPI.
static FATAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"what\(\):|^F[0-9]{4,8} |panicked at|error while loading shared|symbol lookup error|\*\*\* An error occurred in ",
    )
});
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?i)(^|[ \[])(error|fatal|fail|failure)( status)?[:\]] *\S|^FAILED |permission denied|segmentation fault",
    )
});
static WARNING: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?i)(^|[ \[])warning[:\]!] *\S"));
/// Stack frames of glog, of rocprof-sys and of Open MPI, and the rules around a launcher's text.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"^\s*$|^\s+@ +0x|^\[PID=[0-9]+\]\[TID=|^    \[\S+\] |^\[\S+\] \[ ?[0-9]+\] |^[-=]{20,}$|^=   ",
    )
});
/// What Slurm says of the tasks that it has ended because another failed.
static SLURM_NOISE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"^srun: (error: \S+: tasks? \S+: (Killed|Terminated|Exited with exit code)|.*Terminat\w+ StepId=)|^\S*slurmstepd\S* error: .* CANCELLED AT \S+ \*\*\*$",
    )
});
/// It lasts until the next rule.
static CLOSING_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    fixed(r"^Primary job +terminated|^\S+ (detected that one or more|noticed that) process")
});

impl Excerpt {
    const MOST_MESSAGES: usize = 3;
    const LAST_LINES: usize = 12;

    pub(super) fn of(log: &Path, offset: u64) -> Self {
        let file =
            plain::open(log).and_then(|mut file| file.seek(SeekFrom::Start(offset)).and(Ok(file)));
        file.map(|file| Self::read(file.take(LARGEST_LOG))).unwrap_or_default()
    }

    pub(super) fn read(input: impl Read) -> Self {
        let (mut fatal, mut errors, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        let (mut end, mut is_closing) = (VecDeque::new(), false);
        let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
        while input
            .by_ref()
            .take(LONGEST_READ as u64)
            .read_until(b'\n', &mut bytes)
            .is_ok_and(|n| n > 0)
        {
            let line = without_colours(&String::from_utf8_lossy(&bytes)).trim_end().to_owned();
            bytes.clear();
            is_closing = CLOSING_TEXT.is_match(&line) || is_closing && !line.starts_with("-----");
            if is_closing || NOISE.is_match(&line) || SLURM_NOISE.is_match(&line) {
                continue;
            }
            let lists = [(&FATAL, &mut fatal), (&ERROR, &mut errors), (&WARNING, &mut warnings)];
            let list = lists.into_iter().find(|(regex, _)| regex.is_match(&line));
            let line = shorten(&line);
            if let Some((_, list)) = list
                && list.len() < Self::MOST_MESSAGES
                && !list.contains(&line)
            {
                list.push(line.clone());
            }
            end.push_back(line);
            if end.len() > Self::LAST_LINES {
                end.pop_front();
            }
        }
        fatal.append(&mut errors);
        fatal.truncate(Self::MOST_MESSAGES);
        Self { errors: fatal, warnings, end: end.into() }
    }

    /// The messages that the end does not show, and then the end.
    pub(super) fn all(self) -> Vec<String> {
        let messages = self.errors.into_iter().chain(self.warnings);
        let mut lines: Vec<String> = messages.filter(|line| !self.end.contains(line)).collect();
        if !lines.is_empty() {
            lines.push("...".into());
        }
        lines.extend(self.end);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_quoted_and_not_slurms_account_of_the_other_tasks() {
        let log = "srun: error: n2: task 1: Killed\n\
            [n1:00911] *** An error occurred in MPI_Win_allocate\n\
            srun: launch/slurm: _step_signal: Terminating StepId=1.38\n\
            slurmstepd-n1: error: *** STEP 1.38 ON n1 CANCELLED AT 2026-12-29T17:37:26 ***\n\
            srun: error: n1: task 0: Out Of Memory\n";
        let Excerpt { errors, end, .. } = Excerpt::read(log.as_bytes());
        assert!(errors.len() == 2 && errors[0].ends_with("MPI_Win_allocate"), "{errors:?}");
        assert_eq!(errors, end);
    }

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

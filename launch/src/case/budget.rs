//! Axes multiply, so a small file could fill the memory. Its cases are counted before they are made.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Settings;
use super::settings::Choice;
use crate::base::error::Mistake;

const MOST_CASES: usize = 100_000;
/// Each case has a copy of its arguments, patterns and variables.
const MOST_BYTES: usize = 256 << 20;

/// What all the files of a tree have taken so far.
#[derive(Default)]
pub(super) struct Budget {
    cases: AtomicUsize,
    bytes: AtomicUsize,
}

/// The size of some cases.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    cases: usize,
    bytes: usize,
}

impl Tally {
    /// Adds a case with these settings for each choice.
    pub(super) fn add(&mut self, settings: &Settings, choices: &[Choice]) -> Result<(), Mistake> {
        let shared = bytes(settings);
        choices.iter().try_for_each(|choice| {
            self.cases += 1;
            self.bytes += shared + choice.settings.as_deref().map_or(0, bytes);
            self.check(choice.line)
        })
    }

    fn check(self, line: usize) -> Result<(), Mistake> {
        let excess = if self.cases > MOST_CASES {
            format!("give more than {MOST_CASES} cases")
        } else if self.bytes > MOST_BYTES {
            format!("give cases whose settings take more than {} MiB", MOST_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(Mistake::new(line, format!("the axes of this tree {excess}; list fewer values")))
    }
}

impl Budget {
    /// Takes the cases of one file.
    pub(super) fn take(&self, tally: Tally) -> Result<(), Mistake> {
        let add = |sum: &AtomicUsize, more| sum.fetch_add(more, Ordering::Relaxed) + more;
        Tally { cases: add(&self.cases, tally.cases), bytes: add(&self.bytes, tally.bytes) }
            .check(1)
    }
}

fn bytes(settings: &Settings) -> usize {
    let Settings { args, options, prefix, pass, fail, files, environment, marks, env, .. } =
        settings;
    let lists = [args, options, prefix, pass, fail, files].into_iter().flatten();
    let words = lists.chain([environment, marks]).flatten();
    let words = words.chain(env.iter().flat_map(|(name, value)| [name, value]));
    words.map(|word| size_of::<String>() + word.len()).sum()
}

//! Text on its way in from files and out to people.

use std::path::Path;

use crate::base::error::Error;

/// Reads a file that a person wrote.
pub(crate) fn read(path: &Path) -> Result<String, Error> {
    tracewitness_ledger::text::read(path).map_err(Error::io(path))
}

/// Says that `word` is no known `kind`, and what would fit.
pub(crate) fn unknown<S: AsRef<str>>(
    kind: &str,
    word: &str,
    known: impl IntoIterator<Item = S>,
) -> String {
    const MOST_LISTED: usize = 40;
    let mut known: Vec<String> = known.into_iter().map(|word| word.as_ref().to_owned()).collect();
    known.sort();
    known.dedup();
    let likeness = |other: &&String| {
        (1000.0 * strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase())) as u32
    };
    match known.iter().max_by_key(likeness).filter(|best| likeness(best) >= 800) {
        Some(best) => format!("unknown {kind} `{word}`; did you mean `{best}`?"),
        None if known.is_empty() || known.len() > MOST_LISTED => format!("unknown {kind} `{word}`"),
        None => format!("unknown {kind} `{word}`; choose from {}", known.join(", ")),
    }
}

/// Refuses a name that a shell could not export.
pub(crate) fn variable_name(name: &str) -> Result<String, String> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_name { Ok(name.to_owned()) } else { Err(format!("`{name}` is no variable's name")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_gets_a_suggestion_and_a_far_one_the_list() {
        assert!(unknown("key", "timout", ["args", "timeout"]).ends_with("mean `timeout`?"));
        assert!(unknown("key", "colour", ["timeout", "args"]).ends_with("from args, timeout"));
    }
}

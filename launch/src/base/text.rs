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

/// Whether a character could drive a terminal, or reorder what it shows.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text with its unsafe characters spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe.extend(c.escape_unicode()) } else { safe.push(c) }
    }
    safe
}

/// A word that a POSIX shell reads back unchanged, and that is safe to show.
pub(crate) fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=./,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    let mut quoted = String::from("'");
    for c in word.chars() {
        match c {
            '\'' => quoted += r"'\''",
            _ if is_unsafe(c) => {
                let octal: String =
                    c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
                quoted += &format!(r#"'"$(printf '{octal}')"'"#);
            }
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

pub(crate) fn quote_all(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Refuses a name that a shell could not export.
pub(crate) fn variable_name(name: &str) -> Result<String, String> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_name { Ok(name.to_owned()) } else { Err(format!("`{name}` is no variable's name")) }
}

/// `1 rank`, `2 ranks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_gets_a_suggestion_and_a_far_one_the_list() {
        assert!(unknown("key", "timout", ["args", "timeout"]).ends_with("mean `timeout`?"));
        assert!(unknown("key", "colour", ["timeout", "args"]).ends_with("from args, timeout"));
    }

    #[test]
    fn escape_sequences_become_text() {
        assert_eq!(printable("a\u{1b}[2J\r\n"), "a\\u{1b}[2J\\u{d}\n");
    }
}

//! Numbers and names as people read them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use chrono::DateTime;

/// Names in messages are cut to this; the JSON's `name` is whole.
const NAME_CHARACTERS: usize = 100;
/// A list shows this many names, or ranges of ranks.
const SHOWN: usize = 4;

/// As in "2.1 ms".
pub fn duration(nanoseconds: i64) -> String {
    let value = nanoseconds as f64;
    match nanoseconds.unsigned_abs() {
        ..1_000 => format!("{nanoseconds} ns"),
        1_000..1_000_000 => format!("{:.1} µs", value / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} ms", value / 1e6),
        _ => format!("{:.3} s", value / 1e9),
    }
}

/// As in "17th".
pub fn ordinal(number: usize) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// As in "1 event" and "2 events".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A name inside a sentence: quoted unless it is a plain word.
pub fn name(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
    let text = shortened(text);
    if !text.is_empty() && text.chars().all(plain) { text.into() } else { format!("\"{text}\"") }
}

/// A name, cut if it is very long.
pub fn shortened(text: &str) -> Cow<'_, str> {
    cut(text, NAME_CHARACTERS)
}

/// The start of a text, and an ellipsis if it has more characters than these.
pub fn cut(text: &str, characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}…", &text[..cut]).into(),
        None => text.into(),
    }
}

/// The first few of a list, and how many more there are.
pub fn some_of(first: &[impl Display], total: u64, separator: &str) -> String {
    let mut text = first.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator);
    if total > first.len() as u64 {
        let _ = write!(text, "{separator}and {} more", total - first.len() as u64);
    }
    text
}

/// A whole list, with commas.
pub fn list(items: &[impl Display]) -> String {
    some_of(items, 0, ", ")
}

/// As in "a, b and c".
pub fn series(items: &[impl Display]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", list(rest)),
        _ => list(items),
    }
}

/// The first few names, and how many more there are.
pub fn names(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut all = all.into_iter();
    let first: Vec<String> = all.by_ref().take(SHOWN).map(|own| name(own.as_ref())).collect();
    some_of(&first, (first.len() + all.count()) as u64, ", ")
}

/// As in "rank 3" and "ranks 0-63, 128, and 500 more". It is short however many there are.
pub fn ranks(all: &BTreeSet<u32>) -> String {
    let all = Vec::from_iter(all);
    let ranges: Vec<_> = all.chunk_by(|&a, &b| a + 1 == *b).take(SHOWN).collect();
    let more = all.len() - ranges.iter().map(|range| range.len()).sum::<usize>();
    let range = |range: &&[&u32]| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    };
    let texts: Vec<String> = ranges.iter().map(range).collect();
    let noun = if all.len() == 1 { "rank" } else { "ranks" };
    format!("{noun} {}", some_of(&texts, (texts.len() + more) as u64, ", "))
}

/// A program's name, with its version if that is known.
pub fn versioned(name: &str, version: Option<&str>) -> String {
    version.map_or(name.to_owned(), |version| format!("{name} {version}"))
}

/// The same where the version matters, so that its absence is told.
pub fn exact_version(name: &str, version: Option<&str>) -> String {
    versioned(name, version.or(Some("of an unknown version")))
}

/// Milliseconds since 1970, as in "2026-03-01 14:05 UTC". Zero stands for no date.
pub fn date(milliseconds: u64) -> Option<String> {
    let date = DateTime::from_timestamp_millis(milliseconds.try_into().ok()?)?;
    (milliseconds > 0).then(|| date.format("%Y-%m-%d %H:%M UTC").to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_ranges_and_few() {
        assert_eq!(ranks(&[7].into()), "rank 7");
        assert_eq!(ranks(&[0, 1, 2, 5, u32::MAX].into()), "ranks 0-2, 5, 4294967295");
        assert_eq!(ranks(&(0..100_000).collect()), "ranks 0-99999");
        assert_eq!(ranks(&(0..100_000).step_by(2).collect()), "ranks 0, 2, 4, 6, and 49996 more");
    }

    #[test]
    fn a_date_is_in_utc_or_absent() {
        assert_eq!(date(1_709_211_900_000).unwrap(), "2024-02-29 13:05 UTC");
        assert_eq!([date(0), date(u64::MAX)], [None, None]);
    }
}

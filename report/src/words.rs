//! Numbers and names as people read them.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// Names in messages are cut to this; the JSON's `name` is whole.
const NAME_CHARACTERS: usize = 100;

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
    match text.char_indices().nth(NAME_CHARACTERS) {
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

//! Finding the members of JSON text that hold an environment, a command line or prose.
//!
//! Nothing else is parsed and no byte moves, so a damaged trace stays damaged in the same place.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secrets::Secrets;

/// Ends with the value's first character. rocprof-sys keeps the last four variables apart.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let list =
        r#""(?i:env|envp|environ|environment|env_?vars|environment_?variables)"\s*:\s*[\[{]"#;
    let text = r#""(?:environment|HOME|PWD|SHELL|USER)"\s*:\s*""#;
    Regex::new(&format!("(?-u){list}|{text}")).expect("the pattern is valid")
});

/// The members of `launch`'s own files that quote logs and commands, or are held against the log.
static PROSE: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "reasons|reason|message|notes|log_tail|words|submit|pass|fail";
    Regex::new(&format!(r#"(?-u)"(?:{keys})"\s*:\s*["\[]"#)).expect("the pattern is valid")
});

/// The members in which profilers store a command line, often in an order of their own.
static COMMAND_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(?:command|command_line|cmdline)"\s*:\s*["\[]"#)
        .expect("the pattern is valid")
});

/// Says whether there were any.
pub(super) fn empty_command_lines(text: &mut [u8]) -> bool {
    let values: Vec<_> = values(&COMMAND_LINE, text).collect();
    values.iter().for_each(|value| text[value.clone()].fill(b' '));
    !values.is_empty()
}

/// Where the values of `launch`'s prose are.
pub(super) fn prose(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    values(&PROSE, text)
}

/// What lies within the quotes or brackets of some members.
fn values(members: &'static Regex, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    members.find_iter(text).map(|member| member.end()..closing(text, member.end() - 1))
}

/// Says whether there were any.
pub(super) fn empty_environments(text: &mut [u8], secrets: &mut Secrets) -> bool {
    let mut next = 0;
    while let Some(opening) = MEMBER.find_at(text, next).map(|member| member.end() - 1) {
        next = closing(text, opening);
        if let Ok(value) = serde_json::from_str(&String::from_utf8_lossy(
            text.get(opening..=next).unwrap_or_default(),
        )) {
            secrets.learn_environment(&value);
        }
        text[opening + 1..next].fill(b' ');
    }
    next > 0
}

/// Where the string, list or object that starts at `opening` ends, or else the text.
fn closing(text: &[u8], opening: usize) -> usize {
    let (mut depth, mut in_string, mut at) = (0, false, opening);
    while let Some(byte) = text.get(at) {
        match byte {
            b'\\' if in_string => at += 1,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        if depth == 0 && !in_string {
            return at;
        }
        at += 1;
    }
    text.len()
}

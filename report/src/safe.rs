//! Text from a trace or a case stays text: it cannot drive a terminal or a shell.

use std::fmt::Write;

use serde::Serialize;

/// Whether a character can drive a terminal, or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, is_kept: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !is_kept(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// One line that is safe to print.
pub fn line(text: &str) -> String {
    escaped(text, |_| false)
}

/// Text that is safe to print, with its line breaks and tabs.
pub fn lines(text: &str) -> String {
    escaped(text, |c| matches!(c, '\n' | '\t'))
}

/// JSON that is safe to print. JSON demands escapes only below U+0020, and allows them for the rest.
pub fn json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if is_unsafe(c) && c != '\n' {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A value as one line of JSON that is safe to print.
pub fn json_line(value: &impl Serialize) -> String {
    json(&serde_json::to_string(value).expect("reports have only string keys")) + "\n"
}

/// A word that a POSIX shell reads back unchanged, and that is safe to show.
pub fn word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=./,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    let mut quoted = String::from("'");
    for c in word.chars() {
        match c {
            '\'' => quoted += r"'\''",
            // A command substitution would drop a newline.
            _ if is_unsafe(c) && c != '\n' => {
                let octal: String =
                    c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
                quoted += &format!(r#"'"$(printf '{octal}')"'"#);
            }
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// Words as one shell command.
pub fn command(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|own| word(own.as_ref())).collect::<Vec<_>>().join(" ")
}

//! Finding a program's arguments in text and in files, to mask them.
//!
//! An argument is cut into words at all that a shell, JSON or XML would quote or escape, so the
//! words are the same in every file. A mask has its word's length, and so breaks no format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use aho_corasick::AhoCorasick;
use tracewitness_ledger::{FILE_NAME, Reader};

use crate::base::error::Error;
use crate::stored::Record;
use crate::stored::layout::{COMMANDS, JUNIT, OUT, PAGE, RECORD, RUN, VERDICT};

pub(crate) const MASK: u8 = b'X';
/// Shorter words are masked only within a command line.
const SHORTEST_IN_PROSE: usize = 3;
/// From this length on, a word is masked inside another too, and may be distinctive.
const LONG: usize = 5;
/// From this length on, letters alone are distinctive.
const VERY_LONG: usize = 12;
/// What may stand between two words of a command line besides separators: escapes, a rewritten
/// program's extension, the key in `case.json`, and the shell that shields words from a launcher.
const FILLERS: [&str; 11] =
    ["\\n", "\\t", "\\r", "&quot;", "&apos;", "&amp;", "&lt;", "&gt;", ".inst", "args", "sh"];
/// The most separators between two words, which indented JSON comes nearest to.
const WIDEST_GAP: usize = 128;

/// What kind of text is searched.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Text {
    /// Only people read it, so any word that an argument has can go.
    Prose,
    /// An argument such as `time` or `100` is also a word of the format. Outside a command line,
    /// only distinctive words go.
    Data,
}

/// Command lines: a program's file name, and the words of its arguments.
#[derive(Default)]
pub(crate) struct CommandLines(BTreeSet<(String, Vec<String>)>);

impl CommandLines {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, program: &str, args: &[String]) {
        let program = program.rsplit('/').next().and_then(|name| words(name).last());
        let args = args.iter().flat_map(|arg| words(arg)).map(str::to_owned).collect();
        self.0.extend(program.map(|name| (name.to_owned(), args)));
    }

    pub(crate) fn add_ledger(&mut self, ledger: impl std::io::Read + Send) {
        let argv = Reader::new(ledger).map(|reader| reader.header().argv.clone());
        if let Some((program, args)) = argv.as_deref().unwrap_or_default().split_first() {
            self.add(program, args);
        }
    }

    /// The case's own, and that of the program which a script has started in its place.
    pub(crate) fn add_case(&mut self, dir: &Path, record: &Record) {
        let expected = &record.first.spec.expectations;
        expected.invocation.iter().for_each(|own| self.add(&own.program, &own.args));
        let out = dir.join(&record.evidence).join(OUT);
        if let Some(Ok(file)) = expected.ledgers.first().map(|ledger| File::open(out.join(ledger)))
        {
            self.add_ledger(file);
        }
    }
}

fn is_separator(c: char) -> bool {
    c.is_ascii_whitespace() || "\0\"'\\<>&$`=,;:@[]{}".contains(c)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| is_separator(c) || c.is_control()).filter(|word| !word.is_empty())
}

/// Whether a word is unlike those that ledgers, traces and runs are made of.
fn is_distinctive(word: &str) -> bool {
    let bare = word.trim_start_matches('-');
    let is_plain = bare.chars().all(|c| c.is_ascii_alphabetic());
    bare.len() >= if is_plain { VERY_LONG } else { LONG }
        && bare.contains(char::is_alphabetic)
        && bare.parse::<f64>().is_err()
        && !bare.starts_with("MPI_")
        && ![FILE_NAME, RUN, RECORD, VERDICT, COMMANDS, JUNIT, PAGE].contains(&word)
}

pub(crate) struct Arguments {
    programs: AhoCorasick,
    /// For each of the programs, the words of each of its command lines.
    lines: Vec<Vec<Vec<String>>>,
    words: AhoCorasick,
    /// For each of the words.
    distinctive: Vec<bool>,
}

impl Arguments {
    pub(crate) fn new(CommandLines(all): CommandLines) -> Result<Self, Error> {
        // A program often prints a file's name without its directory.
        let words = all.iter().flat_map(|line| &line.1);
        let words = words.flat_map(|word| word.rsplit('/').take(1).chain([word.as_str()]));
        let words: BTreeSet<&str> = words.filter(|word| word.len() >= SHORTEST_IN_PROSE).collect();
        let mut lines: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        all.iter().for_each(|(program, args)| lines.entry(program).or_default().push(args.clone()));
        let too_many = |error| Error::Usage(format!("cannot hide the arguments: {error}"));
        Ok(Self {
            programs: AhoCorasick::new(lines.keys()).map_err(too_many)?,
            lines: lines.into_values().collect(),
            words: AhoCorasick::new(&words).map_err(too_many)?,
            distinctive: words.into_iter().map(is_distinctive).collect(),
        })
    }

    /// Where the arguments' words are.
    pub(crate) fn find(&self, bytes: &[u8], text: Text) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for program in self.programs.find_overlapping_iter(bytes) {
            for line in &self.lines[program.pattern().as_usize()] {
                let mut cursor = Cursor { bytes, at: program.end(), is_binary: false };
                found.extend(line.iter().map_while(|word| cursor.take(word.as_bytes())));
            }
        }
        let alone = self.words.find_overlapping_iter(bytes).filter(|word| {
            let is_whole = || starts_a_word(bytes, word.start()) && ends_a_word(bytes, word.end());
            let is_wanted = self.distinctive[word.pattern().as_usize()]
                || text == Text::Prose && (word.len() >= LONG || is_whole());
            is_wanted && !is_key(bytes, word.end()) && !is_escape(bytes, word.start())
        });
        found.extend(alone.map(|word| word.range()));
        found
    }

    pub(crate) fn mask(&self, text: &str, kind: Text) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.find(text.as_bytes(), kind).into_iter().for_each(|word| bytes[word].fill(MASK));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// A place in what may be a command line.
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    /// It is in a protocol buffer, where the tag that follows a word may look like a letter.
    is_binary: bool,
}

impl Cursor<'_> {
    /// Moves behind `word` if that is the next one, and gives its place.
    fn take(&mut self, word: &[u8]) -> Option<Range<usize>> {
        let (bytes, from) = (self.bytes, self.at);
        while self.at - from < WIDEST_GAP {
            let (rest, end) = (bytes.get(self.at..)?, self.at + word.len());
            let is_whole = || self.is_binary || ends_a_word(bytes, end) && !is_key(bytes, end);
            if self.at > from && rest.starts_with(word) && is_whole() {
                return Some(std::mem::replace(&mut self.at, end)..end);
            }
            let filler = FILLERS.iter().find(|filler| rest.starts_with(filler.as_bytes()));
            self.at += match (filler, rest) {
                (Some(filler), _) => filler.len(),
                // Perfetto has each argument in a field of its own, behind a tag and a length.
                (_, [0x12 | 0x1a, length, ..]) => {
                    self.is_binary = true;
                    if *length < 0x80 { 2 } else { 3 }
                }
                (_, &[byte, ..]) if is_separator(byte.into()) => 1,
                _ => return None,
            };
        }
        None
    }
}

fn starts_a_word(bytes: &[u8], at: usize) -> bool {
    at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || is_escape(bytes, at - 1)
}

fn ends_a_word(bytes: &[u8], at: usize) -> bool {
    bytes.get(at).is_none_or(|byte| !byte.is_ascii_alphanumeric())
}

/// Whether a word that ends here is the end of a key in JSON.
fn is_key(bytes: &[u8], end: usize) -> bool {
    bytes[end..].starts_with(b"\":")
}

/// Whether this is the letter of an escape such as `\n`.
fn is_escape(bytes: &[u8], at: usize) -> bool {
    let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    backslashes % 2 == 1 && b"bfnrtu".contains(&bytes[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(args: &[&str]) -> Arguments {
        let mut lines = CommandLines::default();
        lines.add("/bin/app", &Vec::from_iter(args.iter().map(|&arg| arg.to_owned())));
        Arguments::new(lines).unwrap()
    }

    #[test]
    fn a_command_line_is_masked_however_it_is_quoted() {
        let arguments = of(&["-n", "4", "it's \"a\"\nb"]);
        for (text, masked) in [
            (
                "mpirun -n 4 app -n 4 'it'\\''s \"a\"\nb'",
                "mpirun -n 4 app XX X 'XX'\\''X \"X\"\nX'",
            ),
            (r#"["app", "-n","4","it's \"a\"\nb"]"#, r#"["app", "XX","X","XX'X \"X\"\nX"]"#),
            ("app\x12\x02-n\x12\x0142\x03app", "app\x12\x02XX\x12\x01X2\x03app"),
            ("app -n 40", "app XX 40"),
        ] {
            assert_eq!(arguments.mask(text, Text::Data), masked);
        }
    }

    #[test]
    fn a_common_word_goes_from_prose_and_stays_in_data() {
        let arguments = of(&["run", "1000", "--in=/data/p7.dat"]);
        let line = r#"{"workload":"app","run":"p7.dat","t0":1000,"phase":"run"}"#;
        assert_eq!(arguments.mask(line, Text::Data), line.replace("p7.dat", "XXXXXX"));
        assert_eq!(arguments.mask("run 1000 of 10000", Text::Prose), "XXX XXXX of 10000");
    }
}

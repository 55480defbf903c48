//! YAML as a tree that remembers its lines. Scalars stay as they were written: `ON` and `0.10` are
//! text to the program that gets them.
//!
//! A serde reader cannot do that here. Most keys take a value, a list or a map, and for such a key
//! serde must guess each scalar's type, which turns the version `6.10` into `6.1`.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};
use strum::VariantNames;

use crate::base::error::Mistake;
use crate::base::{template, text};

const DEEPEST: usize = 100;
/// Aliases of aliases would otherwise let a small file fill the memory.
const MOST_COPIED_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) line: usize,
    pub(crate) value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Text { text: String, quoted: bool },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// A key of a map, and what reads its value into a `T`.
pub(crate) type Key<T> = (&'static str, fn(&mut T, &Node) -> Result<(), Mistake>);

pub(crate) fn parse(text: &str) -> Result<Node, Mistake> {
    let mut parser = Parser::new();
    // The scanner expects the last line to end.
    let ended = format!("{text}\n");
    parser.set_input(ended.as_bytes());
    let mut builder = Builder { parser, anchors: HashMap::new(), copied_bytes: 0 };
    let mut root = None;
    loop {
        let event = builder.next()?;
        match event.data {
            EventData::StreamEnd => return Ok(root.unwrap_or(Node { line: 1, value: Value::Null })),
            EventData::DocumentStart { .. } if root.is_some() => {
                return Err(Mistake::new(line_of(&event), "a second document; keep one to a file"));
            }
            EventData::DocumentStart { .. } => root = builder.node(0)?,
            _ => {}
        }
    }
}

fn line_of(event: &Event) -> usize {
    event.start_mark.line as usize + 1
}

struct Builder<'a> {
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, Node>,
    copied_bytes: usize,
}

impl Builder<'_> {
    fn next(&mut self) -> Result<Event, Mistake> {
        self.parser.parse().map_err(|error| {
            let line = |mark: libyaml_safer::Mark| mark.line as usize + 1;
            let context = error.context().zip(error.context_mark());
            let context = context.filter(|(context, _)| !context.is_empty());
            let within = context.map(|(text, mark)| format!(" {text} from line {}", line(mark)));
            let message = format!(
                "this is not YAML: {}{}; check the indentation (spaces, not tabs), brackets and quotes",
                error.problem(),
                within.unwrap_or_default()
            );
            Mistake::new(error.problem_mark().map_or(1, line), message)
        })
    }

    /// The next node, or nothing at the end of a list or a map.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Mistake> {
        let event = self.next()?;
        let line = line_of(&event);
        check_depth(depth, line)?;
        let (anchor, value) = match event.data {
            EventData::Alias { anchor } => return self.alias(&anchor, depth, line).map(Some),
            EventData::Scalar { anchor, value, style, .. } => {
                let quoted = style != ScalarStyle::Plain;
                let null = !quoted && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                (anchor, if null { Value::Null } else { Value::Text { text: value, quoted } })
            }
            EventData::SequenceStart { anchor, .. } => (anchor, Value::List(self.children(depth)?)),
            EventData::MappingStart { anchor, .. } => (anchor, map(self.children(depth)?)?),
            _ => return Ok(None),
        };
        let node = Node { line, value };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, copy(&node, &mut self.copied_bytes, line)?);
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Mistake> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn alias(&mut self, anchor: &str, depth: usize, line: usize) -> Result<Node, Mistake> {
        let unknown = || Mistake::new(line, text::unknown("anchor", anchor, self.anchors.keys()));
        let node = self.anchors.get(anchor).ok_or_else(unknown)?;
        check_depth(depth + node.height(), line)?;
        copy(node, &mut self.copied_bytes, line)
    }
}

fn check_depth(depth: usize, line: usize) -> Result<(), Mistake> {
    if depth > DEEPEST {
        return Err(Mistake::new(line, format!("nested more than {DEEPEST} deep")));
    }
    Ok(())
}

fn copy(node: &Node, copied_bytes: &mut usize, line: usize) -> Result<Node, Mistake> {
    *copied_bytes += node.bytes();
    if *copied_bytes > MOST_COPIED_BYTES {
        let most = MOST_COPIED_BYTES >> 20;
        return Err(Mistake::new(line, format!("the aliases expand to more than {most} MiB")));
    }
    Ok(node.clone())
}

/// Pairs keys with values, and resolves `<<`.
fn map(children: Vec<Node>) -> Result<Value, Mistake> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if key.as_text() == Some("<<") {
            for source in value.items() {
                merged.extend_from_slice(source.pairs()?);
            }
        } else {
            entries.push((key, value));
        }
    }
    if !merged.is_empty() {
        let name = |entry: &(Node, Node)| entry.0.as_text().map(str::to_owned);
        let mut taken: HashSet<_> = entries.iter().map(name).collect();
        entries.extend(merged.into_iter().filter(|entry| taken.insert(name(entry))));
    }
    Ok(Value::Map(entries))
}

impl Node {
    pub(crate) fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.line, message)
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let items = if let Value::List(items) = &self.value { &items[..] } else { &[] };
        let entries = if let Value::Map(entries) = &self.value { &entries[..] } else { &[] };
        items.iter().chain(entries.iter().flat_map(|(key, value)| [key, value]))
    }

    fn bytes(&self) -> usize {
        let own = size_of::<Self>() + self.as_text().map_or(0, str::len);
        own + self.children().map(Self::bytes).sum::<usize>()
    }

    fn height(&self) -> usize {
        self.children().map(|child| 1 + child.height()).max().unwrap_or(0)
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Value::Text { text, .. } = &self.value { Some(text) } else { None }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The value of a key. The last of two wins, as in PyYAML.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let entry = self.pairs().ok()?.iter().rev().find(|(name, _)| name.as_text() == Some(key));
        entry.map(|(_, value)| value)
    }

    /// A list's items. A single value stands for a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    fn pairs(&self) -> Result<&[(Self, Self)], Mistake> {
        match &self.value {
            Value::Null => Ok(&[]),
            Value::Map(entries) => Ok(entries),
            _ => Err(self.mistake("expected `key: value` pairs here")),
        }
    }

    /// A map's entries, none of whose keys is given twice.
    pub(crate) fn entries(&self) -> Result<&[(Self, Self)], Mistake> {
        let (entries, mut lines) = (self.pairs()?, HashMap::new());
        for (key, _) in entries {
            let name = key.text()?;
            if let Some(line) = lines.insert(name, key.line) {
                return Err(key.mistake(format!("`{name}` is on line {line} too; keep one")));
            }
        }
        Ok(entries)
    }

    /// Refuses a map with any other key.
    pub(crate) fn only(&self, known: &[&str]) -> Result<&Self, Mistake> {
        self.entries()?.iter().try_for_each(|(key, _)| key.one_of("key", known).map(drop))?;
        Ok(self)
    }

    /// Reads each entry of a map with the reader that `keys` has for it. The keys in `others` are
    /// left to the caller, and any further one is refused.
    pub(crate) fn read_into<T>(
        &self,
        target: &mut T,
        keys: &[Key<T>],
        others: &[&str],
    ) -> Result<(), Mistake> {
        let names: Vec<&str> = keys.iter().map(|key| key.0).chain(others.iter().copied()).collect();
        self.only(&names)?;
        keys.iter()
            .try_for_each(|(key, read)| self.get(key).map_or(Ok(()), |node| read(target, node)))
    }

    pub(crate) fn optional<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Self) -> Result<T, Mistake>,
    ) -> Result<Option<T>, Mistake> {
        self.get(key).map(read).transpose()
    }

    pub(crate) fn required(&self, key: &str) -> Result<&Self, Mistake> {
        self.get(key).ok_or_else(|| self.mistake(format!("the key `{key}` is missing; add it")))
    }

    /// Checks the key that names a file's kind and the version of its format.
    pub(crate) fn versioned(&self, key: &str, newest: u32) -> Result<(), Mistake> {
        let absent = || self.mistake(format!("begin the file with `{key}: {newest}`"));
        let node = self.get(key).ok_or_else(absent)?;
        let not_a_number =
            |_| node.mistake(format!("this is the format's version; write {newest}"));
        match node.positive().map_err(not_a_number)? {
            version if version <= newest => Ok(()),
            version => Err(node.mistake(format!(
                "{key} file version {version} is newer than this release reads; upgrade it"
            ))),
        }
    }

    pub(crate) fn text(&self) -> Result<&str, Mistake> {
        match &self.value {
            Value::Text { text, .. } if !text.contains('\0') => Ok(text),
            Value::Text { .. } => Err(self.mistake("no program can be given a NUL character")),
            Value::Null => Err(self.mistake("a value is missing; write \"\" for an empty one")),
            _ => {
                Err(self.mistake("expected one value; quote text that has `{`, `[` or `: ` in it"))
            }
        }
    }

    pub(crate) fn string(&self) -> Result<String, Mistake> {
        self.text().map(str::to_owned)
    }

    pub(crate) fn one_of(&self, kind: &str, known: &[&str]) -> Result<String, Mistake> {
        let word = self.string()?;
        let is_known = known.contains(&&*word);
        if is_known { Ok(word) } else { Err(self.mistake(text::unknown(kind, &word, known))) }
    }

    /// One of an enum's words.
    pub(crate) fn variant<T: FromStr + VariantNames>(&self, kind: &str) -> Result<T, Mistake> {
        let word = self.text()?;
        word.parse().map_err(|_| self.mistake(text::unknown(kind, word, T::VARIANTS)))
    }

    pub(crate) fn parse<T: FromStr<Err = String>>(&self) -> Result<T, Mistake> {
        self.text()?.parse().map_err(|message: String| self.mistake(message))
    }

    pub(crate) fn positive(&self) -> Result<u32, Mistake> {
        let text = self.text()?;
        let number = text.parse().ok().filter(|&number| number > 0);
        number.ok_or_else(|| self.mistake(format!("expected a whole number from 1, not `{text}`")))
    }

    pub(crate) fn flag(&self) -> Result<bool, Mistake> {
        match &*self.text()?.to_lowercase() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            other => Err(self.mistake(format!("expected true or false, not `{other}`"))),
        }
    }

    pub(crate) fn list<T>(
        &self,
        read: impl FnMut(&Self) -> Result<T, Mistake>,
    ) -> Result<Vec<T>, Mistake> {
        self.items().iter().map(read).collect()
    }

    pub(crate) fn strings(&self) -> Result<Vec<String>, Mistake> {
        self.list(Self::string)
    }

    /// The words of a command. Nothing is split, so one value with a space in it is a slip.
    pub(crate) fn words(&self, placeholders: Option<&[&str]>) -> Result<Vec<String>, Mistake> {
        if let Some(line) = self.as_text().filter(|line| line.contains(' ')) {
            let words: Vec<&str> = line.split_whitespace().collect();
            return Err(
                self.mistake(format!("write a list with one item for each word: {words:?}"))
            );
        }
        self.list(|word| placeholders.map_or_else(|| word.string(), |known| word.template(known)))
    }

    pub(crate) fn template(&self, placeholders: &[&str]) -> Result<String, Mistake> {
        template::check(self.text()?, placeholders).map_err(|message| self.mistake(message))?;
        self.string()
    }

    /// Environment variables.
    pub(crate) fn variables(
        &self,
        placeholders: &[&str],
    ) -> Result<Vec<(String, String)>, Mistake> {
        let variable = |(name, value): &(Self, Self)| {
            let value =
                if value.items().is_empty() { Ok("".into()) } else { value.template(placeholders) };
            Ok((name.variable_name()?, value?))
        };
        self.entries()?.iter().map(variable).collect()
    }

    pub(crate) fn variable_name(&self) -> Result<String, Mistake> {
        text::variable_name(self.text()?).map_err(|message| self.mistake(message))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn scalars_keep_their_spelling_and_merges_yield_to_own_keys() {
        let root = parse("a: &a {x: 0.10, y: ON}\nb:\n  <<: *a\n  y: 007").unwrap();
        let b = root.get("b").unwrap();
        assert_eq!(["x", "y"].map(|key| b.get(key).unwrap().text().unwrap()), ["0.10", "007"]);
        assert_eq!(b.get("y").unwrap().line, 4);
    }

    #[test]
    fn files_that_would_exhaust_the_stack_or_the_memory_are_refused() {
        assert!(parse(&"[".repeat(5000)).unwrap_err().message.contains("nested"));
        let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb = format!("k0: &a0 x\n{}", (1..12).map(level).collect::<String>());
        assert!(parse(&bomb).unwrap_err().message.contains("64 MiB"));
        let long = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
        assert!(parse(&long).unwrap_err().message.contains("64 MiB"));
        let level = |n| format!("- &a{n} {}*a{}{}\n", "[".repeat(90), n - 1, "]".repeat(90));
        let tower = format!("- &a0 x\n{}", (1..100).map(level).collect::<String>());
        assert!(parse(&tower).unwrap_err().message.contains("nested"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_text_makes_the_parser_panic(text in "[-a1:,\\[\\]{}&*!|>'\"%#?<\\\\ux \n\t\r\u{0}é]{0,24}") {
            let _ = parse(&text);
        }
    }
}

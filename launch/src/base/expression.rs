//! pytest's expressions, for `-m`, `-k` and GPU categories.
//!
//! ```text
//! any:  all ("or" all)*
//! all:  one ("and" one)*
//! one:  "not" one | "(" any ")" | word
//! ```

use std::str::FromStr;

const DEEPEST: usize = 100;

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Word(String),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Expression {
    pub(crate) fn holds(&self, is_true: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Word(word) => is_true(word),
            Self::Not(inner) => !inner.holds(is_true),
            Self::All(parts) => parts.iter().all(|part| part.holds(is_true)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(is_true)),
        }
    }

    pub(crate) fn words(&self) -> Vec<&str> {
        match self {
            Self::Word(word) => vec![word],
            Self::Not(inner) => inner.words(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::words).collect(),
        }
    }
}

impl FromStr for Expression {
    type Err = String;

    /// As in pytest, an empty expression selects everything.
    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::All(Vec::new()));
        }
        let mut parser = Parser { text, rest: text.trim_start() };
        let expression = parser.any(0)?;
        if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("`and` or `or`")) }
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_:+-.[]\\/".contains(c)
}

impl<'a> Parser<'a> {
    /// A word, else one character, else nothing.
    fn peek(&self) -> &'a str {
        let word = self.rest.find(|c| !is_in_word(c)).unwrap_or(self.rest.len());
        &self.rest[..word.max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.rest = self.rest[token.len()..].trim_start();
        }
        found
    }

    fn expected(&self, what: &str) -> String {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count();
        format!("expected {what}\n  {}\n  {}^", self.text, " ".repeat(column))
    }

    fn any(&mut self, depth: usize) -> Result<Expression, String> {
        let mut parts = vec![self.all(depth)?];
        while self.accept("or") {
            parts.push(self.all(depth)?);
        }
        Ok(Expression::Any(parts))
    }

    fn all(&mut self, depth: usize) -> Result<Expression, String> {
        let mut parts = vec![self.one(depth)?];
        while self.accept("and") {
            parts.push(self.one(depth)?);
        }
        Ok(Expression::All(parts))
    }

    fn one(&mut self, depth: usize) -> Result<Expression, String> {
        if depth > DEEPEST {
            return Err(format!("nested more than {DEEPEST} deep"));
        }
        if self.accept("not") {
            return Ok(Expression::Not(Box::new(self.one(depth + 1)?)));
        }
        if self.accept("(") {
            let inner = self.any(depth + 1)?;
            return if self.accept(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let word = self.peek();
        if !word.starts_with(is_in_word) || word == "and" || word == "or" {
            return Err(self.expected("a name, `not` or `(`"));
        }
        self.accept(word);
        Ok(Expression::Word(word.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn not_binds_tighter_than_and_which_binds_tighter_than_or() {
        for (text, expected) in [
            ("yes or no and no", true),
            ("(yes or no) and no", false),
            ("not no and no", false),
            ("not (no and no)", true),
            ("not not yes", true),
            ("not(no)and(yes)", true),
            ("nothing", false),
            ("yes-gfx90a/b.yaml[1]", true),
            (" ", true),
        ] {
            let expression: Expression = text.parse().unwrap();
            assert_eq!(expression.holds(&|word| word.starts_with("yes")), expected, "{text}");
        }
    }

    #[test]
    fn a_mistake_is_pointed_at() {
        let error = "mpi and && é".parse::<Expression>().unwrap_err();
        assert!(error.ends_with("\n  mpi and && é\n          ^"), "{error}");
        for text in ["a b", "(a", "a)", "a or", "and", "()", "a, b", &"(".repeat(100_000)] {
            assert!(text.parse::<Expression>().is_err());
        }
    }
}

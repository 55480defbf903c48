//! Words with `{placeholders}`. A value is never split, and never expanded again.

use crate::base::text;

/// Those that the value of an environment variable may hold.
pub(crate) const ENV_PLACEHOLDERS: &[&str] =
    &["out", "run", "workload", "workloads", "rank_variable", "names"];

/// What a placeholder stands for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values(Vec<(&'static str, Vec<String>)>);

/// The text before the first placeholder, its name, and the text after it. Other braces, such as
/// those of `${name}` and `%env{NAME}%`, are plain text.
fn split(word: &str) -> Option<(&str, &str, &str)> {
    word.match_indices('{').find_map(|(at, _)| {
        let (name, after) = word[at + 1..].split_once('}')?;
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        (is_name && !word[..at].ends_with('$')).then_some((&word[..at], name, after))
    })
}

fn placeholders(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, name, after) = split(word)?;
        word = after;
        Some(name)
    })
}

pub(crate) fn uses(words: &[String], name: &str) -> bool {
    words.iter().any(|word| placeholders(word).any(|found| found == name))
}

/// Refuses a word with a placeholder that is not among `known`.
pub(crate) fn check(word: &str, known: &[&str]) -> Result<(), String> {
    match placeholders(word).find(|name| !known.contains(name)) {
        Some(name) => Err(text::unknown("placeholder", name, known)),
        None => Ok(()),
    }
}

impl Values {
    pub(crate) fn with(self, name: &'static str, value: impl ToString) -> Self {
        self.with_words(name, vec![value.to_string()])
    }

    pub(crate) fn with_words(mut self, name: &'static str, words: Vec<String>) -> Self {
        self.0.push((name, words));
        self
    }

    fn get(&self, name: &str) -> Option<&[String]> {
        self.0.iter().rev().find(|(known, _)| *known == name).map(|(_, words)| &words[..])
    }

    pub(crate) fn word(&self, mut template: &str) -> String {
        let mut word = String::new();
        while let Some((before, name, after)) = split(template) {
            word += before;
            word += &self.get(name).map_or_else(|| format!("{{{name}}}"), |words| words.join(" "));
            template = after;
        }
        word + template
    }

    /// A placeholder that is a whole word becomes its list of words. A word that holds an empty
    /// list is left out, so `--gpus={gpus}` vanishes when there are none.
    pub(crate) fn words(&self, templates: &[String]) -> Vec<String> {
        let mut words = Vec::new();
        for template in templates {
            let is_empty = |name| self.get(name).is_some_and(<[_]>::is_empty);
            match split(template) {
                Some(("", name, "")) if self.get(name).is_some() => {
                    words.extend_from_slice(self.get(name).unwrap_or_default());
                }
                _ if placeholders(template).any(is_empty) => {}
                _ => words.push(self.word(template)),
            }
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_spliced_once_and_foreign_braces_stay() {
        let values = Values::default()
            .with("name", "RANK")
            .with_words("args", vec!["a b".into(), "{name}".into()])
            .with_words("gpus", Vec::new());
        let templates = ["%env{{name}}%", "${name}", "--gpus={gpus}", "{args}"].map(String::from);
        assert_eq!(values.words(&templates), ["%env{RANK}%", "${name}", "a b", "{name}"]);
    }
}

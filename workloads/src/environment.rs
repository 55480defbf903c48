//! The process's variables, as a value that tests can make up.

use std::collections::BTreeMap;

pub(crate) struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(crate) fn current() -> Self {
        let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
        Self(std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
    }

    #[cfg(test)]
    pub(crate) fn of(pairs: &[(&str, &str)]) -> Self {
        Self(pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// A variable that is empty counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        let off = ["0", "off", "false", "no", "n", "f"];
        self.get(name).is_some_and(|value| !off.contains(&value.to_lowercase().as_str()))
    }

    pub(crate) fn contains(&self, name: &str, text: &str) -> bool {
        self.get(name).is_some_and(|value| value.contains(text))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

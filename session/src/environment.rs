//! The process's variables and libraries, as a value that tests can make up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a process can see of how it was started. A variable that is empty counts as unset.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// The files that are mapped as code, with links resolved.
    libraries: Vec<PathBuf>,
}

impl Environment {
    /// That of the calling process, as it is now.
    pub fn current() -> Self {
        let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self::of_process("self", variables)
    }

    /// That of the process with this id and these variables. Of two with one name, the later holds.
    pub fn of_process(
        pid: impl std::fmt::Display,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Self {
        // Without /proc the variables alone have to do.
        let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        Self {
            variables: variables.collect(),
            libraries: code_files(&String::from_utf8_lossy(&maps)),
        }
    }

    /// One with these variables and no library.
    pub fn of(pairs: &[(&str, &str)]) -> Self {
        let variables = pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self { variables: variables.collect(), libraries: Vec::new() }
    }

    /// Adds a loaded library.
    #[must_use]
    pub fn with_library(mut self, path: impl Into<PathBuf>) -> Self {
        self.libraries.push(path.into());
        self
    }

    /// A variable's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The value of the first of these variables that is set.
    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    /// Whether a variable is set to anything but a word for "off".
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(means_on)
    }

    /// Whether a variable's value contains this text.
    pub fn contains(&self, name: &str, text: &str) -> bool {
        self.get(name).is_some_and(|value| value.contains(text))
    }

    /// The names of all variables.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// The loaded library whose file name starts with `prefix`.
    pub fn library(&self, prefix: &str) -> Option<&Path> {
        let named = |path: &&Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        self.libraries.iter().map(PathBuf::as_path).find(named)
    }
}

pub(crate) fn means_on(value: &str) -> bool {
    !["0", "off", "false", "no", "n", "f"].contains(&value.to_lowercase().as_str())
}

/// The executable mappings of `/proc/PID/maps`. A path is the only field with a slash.
fn code_files(maps: &str) -> Vec<PathBuf> {
    let is_code = |line: &&str| line.split(' ').nth(1).is_some_and(|mode| mode.contains('x'));
    maps.lines().filter(is_code).filter_map(|line| Some(line[line.find('/')?..].into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_process_has_the_c_library() {
        let env = Environment::current();
        assert!(env.library("libc").is_some_and(Path::exists));
        assert_eq!(env.library("libeztrace"), None);
    }
}

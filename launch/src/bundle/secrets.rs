//! The values of variables, which programs copy into logs, command lines and traces.
//!
//! They are learnt from every environment that is removed and from the caller's own. A mask has
//! its value's length, so that it breaks no format, and a ledger and its trace still agree.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use serde_json::Value;

use super::json;
use super::kind::Kind;
use crate::base::error::Error;
use crate::present::arguments::{Arguments, MASK, Text};

/// Shorter values are too like the words and numbers that the evidence is made of.
const SHORTEST: usize = 12;
const SHORTEST_CREDENTIAL: usize = 6;
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|KEY|JWT|(^|_)PASS)(_|$)")
});
/// The settings of profilers and runtimes, which a reader needs, and the names of hosts.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(TRACEWITNESS|ROCPROF|ROCPROFSYS|ROCPROFILER|ROCP|ROCR|HSA|EZTRACE|OMP|KMP|OMPI|PMIX|\
         NVSHMEM|ROCSHMEM)_|^(HOST|HOSTNAME|SLURMD_NODENAME|SLURM_\\w*NODELIST)$",
    )
});
/// A line of `env` or `export -p`, perhaps after a launcher's tag for the rank.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(?:\S+: ?|[ \t]+(?:- )?)?(?:export |declare -x )?([A-Za-z_][A-Za-z0-9_]*)=(.+)$")
});

#[derive(Default)]
pub(super) struct Secrets {
    /// Names and values.
    variables: BTreeSet<(String, String)>,
    /// Those that a log lists as a whole environment.
    listed: BTreeSet<(String, String)>,
    /// The values that a case, a site or a profiler's file has set.
    public: BTreeSet<String>,
    /// The ends of library paths, to which `launch` has added the shell's.
    library_paths: BTreeSet<String>,
}

impl Secrets {
    pub(super) fn of_caller() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self { variables: variables.collect(), ..Self::default() }
    }

    /// Takes `NAME=VALUE`.
    pub(super) fn learn_assignment(&mut self, text: &str) {
        self.variables.extend(text.split_once('=').map(|(a, b)| (a.to_owned(), b.to_owned())));
    }

    /// Takes an environment as profilers write it: an object, or a list of pairs or assignments.
    pub(super) fn learn_environment(&mut self, environment: &Value) {
        match environment {
            Value::String(text) => self.learn_assignment(text),
            Value::Array(items) => items.iter().for_each(|item| self.learn_environment(item)),
            Value::Object(members) => {
                match environment["key"].as_str().zip(environment["value"].as_str()) {
                    Some((name, value)) => _ = self.variables.insert((name.into(), value.into())),
                    None => self.variables.extend(pairs(members)),
                }
            }
            _ => {}
        }
    }

    pub(super) fn learn_log(&mut self, log: &[u8]) {
        let log = String::from_utf8_lossy(log);
        let found = ASSIGNMENT.captures_iter(&log).map(|own| (own[1].into(), own[2].into()));
        let found: Vec<(String, String)> = found.collect();
        if found.iter().any(|(name, _)| name == "PATH") {
            self.listed.extend(found.clone());
            self.variables.extend(found);
        } else {
            // A program's own results are often written as assignments too.
            self.variables.extend(found.into_iter().filter(|(name, _)| CREDENTIAL.is_match(name)));
        }
    }

    /// Takes one of `launch`'s own files.
    pub(super) fn learn_stored(&mut self, stored: &Value) {
        self.learn_environment(&stored["overrides"]);
        let overridden = stored["overridden"].as_array().map_or(&[][..], Vec::as_slice);
        for (name, value) in stored["env"].as_object().into_iter().flat_map(pairs) {
            if name == LIBRARY_PATH {
                self.library_paths.extend(value.find(':').map(|at| value[at..].to_owned()));
            }
            if !overridden.iter().any(|own| *own == *name) {
                self.public.insert(value.clone());
            }
            self.variables.insert((name, value));
        }
        let members = stored.as_object().into_iter().flat_map(|members| members.values());
        members.filter(|own| own.is_object()).for_each(|own| self.learn_stored(own));
    }

    /// `places` are the paths of the bundle's files. What they show cannot be hidden.
    pub(super) fn into_masks(
        self,
        places: &str,
        arguments: Option<Arguments>,
    ) -> Result<Masks, Error> {
        let is_private = |(name, value): &&(String, String)| {
            CREDENTIAL.is_match(name) || !SETTING.is_match(name) && !self.public.contains(value)
        };
        // Each text, with the length of its start that stays.
        let mut texts: BTreeMap<String, usize> = BTreeMap::new();
        for (name, value) in self.variables.iter().filter(is_private) {
            let is_credential = CREDENTIAL.is_match(name);
            let is_path = value.trim_start_matches('"').starts_with('/') && !value.contains(':');
            let shortest = if is_credential { SHORTEST_CREDENTIAL } else { SHORTEST };
            let hidden = pieces(value).filter(|piece| {
                piece.len() >= shortest
                    && piece.contains(char::is_alphabetic)
                    && (is_credential || !is_path)
                    && !places.contains(piece)
            });
            texts.extend(hidden.map(|piece| (piece.to_owned(), 0)));
        }
        for (name, value) in self.listed.iter().filter(is_private) {
            texts.insert(format!("{name}={value}"), name.len() + 1);
        }
        let tails = self.library_paths.iter().flat_map(|path| pieces(path));
        texts.extend(
            tails.filter(|own| own.len() >= SHORTEST_CREDENTIAL).map(|own| (own.into(), 0)),
        );
        let finder = AhoCorasick::new(texts.keys()).map_err(|own| Error::Usage(own.to_string()))?;
        Ok(Masks { finder, kept: texts.into_values().collect(), arguments })
    }
}

fn pairs(members: &serde_json::Map<String, Value>) -> impl Iterator<Item = (String, String)> {
    members.iter().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
}

/// The parts of a value that JSON, HTML and a shell all write as they are.
fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| c.is_control() || "\"'\\<>&".contains(c))
}

pub(super) struct Masks {
    finder: AhoCorasick,
    /// For each text, the length of its start that stays.
    kept: Vec<usize>,
    /// The programs', if they are to be hidden too.
    pub(super) arguments: Option<Arguments>,
}

impl Masks {
    /// Says whether it has changed anything. Colons stay, so that a list of paths is still one.
    pub(super) fn apply(&self, bytes: &mut [u8], kind: Kind) -> bool {
        // All is found first, because a value and an argument may overlap.
        let values = self.finder.find_overlapping_iter(&*bytes);
        let mut found: Vec<_> = values
            .map(|own| own.start() + self.kept[own.pattern().as_usize()]..own.end())
            .collect();
        if let Some(arguments) = &self.arguments {
            found.extend(
                arguments.find(bytes, if kind == Kind::Log { Text::Prose } else { Text::Data }),
            );
            for part in (kind == Kind::Stored).then(|| json::prose(bytes)).into_iter().flatten() {
                let words = arguments.find(&bytes[part.clone()], Text::Prose).into_iter();
                found.extend(words.map(|word| part.start + word.start..part.start + word.end));
            }
        }
        for range in found.iter().cloned() {
            bytes[range].iter_mut().filter(|byte| **byte != b':').for_each(|byte| *byte = MASK);
        }
        let may_have_one = self.arguments.is_some() && matches!(kind, Kind::Text | Kind::Rocpd);
        let had_one = may_have_one && json::empty_command_lines(bytes);
        had_one || !found.is_empty()
    }

    pub(super) fn text(&self, text: &str, kind: Kind) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.apply(&mut bytes, kind);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

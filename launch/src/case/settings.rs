//! The keys of a case. They may stand at the top of the file, or below a value of an axis.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;

use super::tree::Tree;
use super::{ENV_PLACEHOLDERS, Environments, Requires};
use crate::error::Mistake;
use crate::judge::Finding;
use crate::profiler::Profilers;
use crate::version::Versions;
use crate::yaml::Node;

/// As a profiler: every one that the case does not name and that traces the expected layers.
pub(super) const OTHERS: &str = "others";
pub(crate) const MOST_RANKS: u32 = 100_000;
const LAYERS: &[&str] = &["mpi", "openmp", "shmem", "marker", "kernel", "copy"];
const KEYS: &[&str] = &[
    "about",
    "args",
    "options",
    "prefix",
    "launcher",
    "environment",
    "env",
    "timeout",
    "marks",
    "requires",
    "pass",
    "fail",
    "abort_patterns",
    "files",
    "ledger",
    "expect",
    "samples",
    "strict",
    "rules",
    "checks",
    "xfail",
];

/// In the order in which their settings apply. A value may narrow the axes after its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Axis {
    Workload,
    Backend,
    Profiler,
    Mode,
    Ranks,
    Threads,
}

impl Axis {
    pub(super) const ALL: [Self; 6] =
        [Self::Workload, Self::Backend, Self::Profiler, Self::Mode, Self::Ranks, Self::Threads];
    const KEYS: [&str; 6] = ["workload", "backend", "profiler", "mode", "ranks", "threads"];
}

/// A value on an axis, and what differs there.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub(super) value: String,
    pub(super) line: usize,
    pub(super) settings: Option<Box<Settings>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Launcher {
    Mpi,
    Shmem,
}

impl Launcher {
    /// Its word in sites, marks and requirements.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Mpi => "mpi",
            Self::Shmem => "shmem",
        }
    }
}

/// A finding that a profiler is known to cause.
#[derive(Clone, Debug)]
pub(crate) struct KnownDefect {
    pub(crate) profiler: String,
    pub(crate) versions: Versions,
    pub(crate) min_ranks: u32,
    /// Where this is met, it shows in some runs only.
    pub(crate) sometimes: Option<Requires>,
    pub(crate) defect: Defect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Defect {
    pub(crate) finding: String,
    /// Patterns for the finding's name and message.
    pub(crate) name: Option<String>,
    pub(crate) says: Option<String>,
    /// Whether a run without it passes.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A checker command that every matching file must pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) file: String,
    pub(crate) checker: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(super) axes: [Option<Arc<[Choice]>>; 6],

    // These replace what was set before.
    pub(crate) args: Option<Vec<String>>,
    pub(crate) options: Option<Vec<String>>,
    pub(crate) prefix: Option<Vec<String>>,
    pub(crate) launcher: Option<Launcher>,
    pub(crate) timeout: Option<f64>,
    pub(crate) pass: Option<Vec<String>>,
    pub(crate) fail: Option<Vec<String>>,
    pub(crate) abort_patterns: Option<bool>,
    pub(crate) files: Option<Vec<String>>,
    pub(crate) ledger: Option<bool>,
    pub(crate) expect: Option<Vec<Layer>>,
    /// Whether samples are held against planted time.
    pub(crate) samples: Option<bool>,
    pub(crate) strict: Option<bool>,
    /// The text of each rules file.
    pub(crate) rules: Option<Arc<[String]>>,
    pub(crate) checks: Option<Vec<Check>>,

    // These add to it.
    pub(crate) environment: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(super) marks: Vec<String>,
    pub(crate) requires: Requires,
    pub(crate) known_defects: Vec<KnownDefect>,
}

impl Settings {
    pub(super) fn axis(&self, axis: Axis) -> Option<&[Choice]> {
        self.axes[axis as usize].as_deref()
    }

    pub(crate) fn expected(&self) -> &[Layer] {
        self.expect.as_deref().unwrap_or_default()
    }

    pub(super) fn checks_something(&self) -> bool {
        [&self.pass, &self.fail, &self.files].into_iter().flatten().any(|list| !list.is_empty())
            || !self.expected().is_empty()
            || self.rules.as_ref().is_some_and(|rules| !rules.is_empty())
            || self.checks.as_ref().is_some_and(|checks| !checks.is_empty())
    }

    pub(super) fn with(mut self, choice: &Choice) -> Self {
        let Some(more) = &choice.settings else { return self };
        for (own, other) in self.axes.iter_mut().zip(&more.axes) {
            *own = other.clone().or(own.take());
        }
        macro_rules! replace {
            ($($key:ident)*) => { $(self.$key = more.$key.clone().or(self.$key);)* };
        }
        replace!(args options prefix launcher timeout pass fail abort_patterns files ledger expect samples strict rules checks);
        self.environment.extend_from_slice(&more.environment);
        self.env.extend_from_slice(&more.env);
        self.marks.extend_from_slice(&more.marks);
        self.requires.extend(&more.requires);
        self.known_defects.extend_from_slice(&more.known_defects);
        self
    }
}

/// Reads one file's settings, and knows the names that they may use.
pub(super) struct Reader<'a> {
    pub(super) tree: &'a Tree,
    /// The file's directory in the tree.
    pub(super) directory: &'a Path,
    pub(super) profilers: &'a Profilers,
    pub(super) environments: &'a Environments,
}

impl Reader<'_> {
    /// `axes` are those that may stand here, and `extra` the keys that the caller reads.
    pub(super) fn read(
        &self,
        map: &Node,
        axes: &[Axis],
        extra: &[&str],
    ) -> Result<Settings, Mistake> {
        map.only(&[KEYS, &Axis::KEYS, extra].concat())?;
        let mut settings = Settings::default();
        for (key, node) in map.entries()? {
            match Axis::KEYS.iter().position(|&axis| Some(axis) == key.as_text()) {
                Some(index) if axes.contains(&Axis::ALL[index]) => {
                    settings.axes[index] = Some(self.axis(Axis::ALL[index], node)?.into());
                }
                Some(_) => {
                    let order = Axis::KEYS.join(", ");
                    return Err(key.mistake(format!("axes nest in this order: {order}")));
                }
                None => self.set(&mut settings, key.text()?, node)?,
            }
        }
        Ok(settings)
    }

    fn set(&self, settings: &mut Settings, key: &str, node: &Node) -> Result<(), Mistake> {
        match key {
            "args" => settings.args = Some(node.words(None)?),
            "options" => settings.options = Some(node.words(None)?),
            "prefix" => settings.prefix = Some(node.words(Some(&["rank", "out"]))?),
            "launcher" => {
                let is_mpi = node.one_of("launcher", &["mpi", "shmem"])? == "mpi";
                settings.launcher = Some(if is_mpi { Launcher::Mpi } else { Launcher::Shmem });
            }
            "timeout" => {
                let seconds = crate::plan::seconds(node.text()?);
                settings.timeout = Some(seconds.map_err(|message| node.mistake(message))?);
            }
            "pass" => settings.pass = Some(node.list(pattern)?),
            "fail" => settings.fail = Some(node.list(pattern)?),
            "abort_patterns" => settings.abort_patterns = Some(node.flag()?),
            "files" => settings.files = Some(node.list(file_pattern)?),
            "ledger" => settings.ledger = Some(node.flag()?),
            "expect" => {
                let layer = |node: &Node| node.one_of("layer", LAYERS).and_then(|_| node.parse());
                settings.expect = Some(node.list(layer)?);
            }
            "samples" => settings.samples = Some(node.flag()?),
            "strict" => settings.strict = Some(node.flag()?),
            "rules" => settings.rules = Some(node.list(|file| self.rules(file))?.into()),
            "checks" => settings.checks = Some(node.list(check)?),
            "environment" => {
                let known: Vec<&str> = self.environments.names().collect();
                settings.environment = node.list(|name| name.one_of("environment", &known))?;
            }
            "env" => settings.env = node.variables(ENV_PLACEHOLDERS)?,
            "marks" => settings.marks.extend(node.strings()?),
            "requires" => settings.requires = Requires::read(node)?,
            "xfail" if node.as_text().is_some() => {
                settings.marks.extend(node.flag()?.then(|| "xfail".to_owned()));
            }
            "xfail" => settings.known_defects = node.list(|defect| self.known_defect(defect))?,
            _ => {}
        }
        Ok(())
    }

    /// One value, a list of them, or a map from each to its own settings.
    fn axis(&self, axis: Axis, node: &Node) -> Result<Vec<Choice>, Mistake> {
        let later = &Axis::ALL[axis as usize + 1..];
        let choice = |value: &Node, settings| {
            Ok(Choice { value: self.axis_value(axis, value)?, line: value.line, settings })
        };
        let own = |(value, own): &(Node, Node)| {
            choice(value, Some(Box::new(self.read(own, later, &[])?)))
        };
        let choices: Vec<Choice> = match node.is_map() {
            true => node.entries()?.iter().map(own).collect::<Result<_, _>>()?,
            false => node.list(|value| choice(value, None))?,
        };
        if choices.is_empty() {
            return Err(
                node.mistake("an axis without a value gives no case; add one, or remove it")
            );
        }
        Ok(choices)
    }

    fn axis_value(&self, axis: Axis, node: &Node) -> Result<String, Mistake> {
        match axis {
            Axis::Workload | Axis::Backend => node.string(),
            Axis::Profiler => {
                node.one_of("profiler", &self.profilers.names().chain([OTHERS]).collect::<Vec<_>>())
            }
            Axis::Mode => node.one_of("mode", &self.profilers.modes().collect::<Vec<_>>()),
            Axis::Ranks | Axis::Threads => match node.positive()? {
                count @ ..=MOST_RANKS => Ok(count.to_string()),
                _ => Err(node.mistake(format!("the limit is {MOST_RANKS}"))),
            },
        }
    }

    fn rules(&self, node: &Node) -> Result<String, Mistake> {
        let text = self.tree.read(self.directory.join(node.text()?));
        let unreadable =
            |error| node.mistake(format!("{error}; give a path from this file's directory"));
        Ok(text.map_err(unreadable)?.into_owned())
    }

    fn known_defect(&self, node: &Node) -> Result<KnownDefect, Mistake> {
        node.only(&["profiler", "versions", "finding", "name", "says", "min_ranks", "sometimes"])?;
        let profilers: Vec<&str> = self.profilers.names().collect();
        Ok(KnownDefect {
            profiler: node.required("profiler")?.one_of("profiler", &profilers)?,
            versions: node.required("versions")?.parse()?,
            min_ranks: node.optional("min_ranks", Node::positive)?.unwrap_or(1),
            sometimes: node.optional("sometimes", sometimes)?.flatten(),
            defect: Defect {
                optional: false,
                finding: node.required("finding")?.one_of("finding", Finding::KINDS)?,
                name: node.optional("name", Node::string)?,
                says: node.optional("says", Node::string)?,
            },
        })
    }
}

/// `true`, `false`, or requirements.
fn sometimes(node: &Node) -> Result<Option<Requires>, Mistake> {
    match node.flag() {
        Ok(flag) => Ok(flag.then(Requires::default)),
        Err(_) => Requires::read(node).map(Some),
    }
}

fn pattern(node: &Node) -> Result<String, Mistake> {
    let invalid = |error| {
        node.mistake(format!("{error}\nwrite `\\` before a character that stands for itself"))
    };
    regex_syntax::parse(node.text()?).map_err(invalid)?;
    node.string()
}

fn file_pattern(node: &Node) -> Result<String, Mistake> {
    node.template(&["rank", "workload"])
}

fn check(node: &Node) -> Result<Check, Mistake> {
    node.only(&["file", "checker"])?;
    let command = node.required("checker")?;
    let checker = command.words(Some(&["file"]))?;
    if !crate::template::uses(&checker, "file") {
        return Err(command.mistake("this command must use \"{file}\""));
    }
    Ok(Check { file: file_pattern(node.required("file")?)?, checker })
}

//! The keys of a case. They may stand at the top of the file, or below a value of an axis.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use strum::{EnumCount, VariantArray, VariantNames};
use tracewitness_ledger::Layer;
use tracewitness_profile::{Version, Versions};

use super::tree::Tree;
use super::{Environments, Requires};
use crate::base::error::Mistake;
use crate::base::platform::LauncherKind;
use crate::base::template::ENV_PLACEHOLDERS;
use crate::base::yaml::Node;
use crate::profiler::Profilers;
use crate::stored::{Check, Contents, Defect};

/// As a profiler: every one that the case does not name and that traces the expected layers.
pub(super) const OTHERS: &str = "others";
pub(crate) const MOST_RANKS: u32 = 100_000;

/// In the order in which their settings apply. A value may narrow the axes after its own.
#[derive(Clone, Copy, Debug, PartialEq, EnumCount, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Axis {
    Workload,
    Backend,
    Profiler,
    Mode,
    Ranks,
    Threads,
}

impl Axis {
    pub(super) const ALL: &[Self] = <Self as VariantArray>::VARIANTS;
    const KEYS: &[&str] = <Self as VariantNames>::VARIANTS;
}

/// A value on an axis, and what differs there.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub(super) value: String,
    pub(super) line: usize,
    pub(super) settings: Option<Box<Settings>>,
}

/// An entry of `provokes`.
#[derive(Clone, Debug)]
pub(crate) struct Provocation {
    pub(crate) profiler: String,
    /// Its id in that profiler's file.
    pub(crate) defect: String,
    /// Elsewhere the case does not provoke it.
    pub(crate) only_if: Requires,
    /// Where this is met, it shows in some runs only.
    pub(crate) sometimes: Option<Requires>,
}

/// An entry of `xfail`.
#[derive(Clone, Debug)]
pub(crate) enum ExpectedFailure {
    Any,
    Defect(Box<KnownDefect>),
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

/// How the value of a key below an axis meets the one that was set before.
trait Merge {
    fn merge(&mut self, later: &Self);
}

/// The later value replaces the earlier one.
impl<T: Clone> Merge for Option<T> {
    fn merge(&mut self, later: &Self) {
        if later.is_some() {
            self.clone_from(later);
        }
    }
}

/// The later values are added.
impl<T: Clone> Merge for Vec<T> {
    fn merge(&mut self, later: &Self) {
        self.extend_from_slice(later);
    }
}

/// Declares each key once: its name, its type, and how the two named arguments give its value.
macro_rules! settings {
    (|$reader:ident, $node:ident| $($(#[$doc:meta])* $key:ident: $type:ty = $read:expr,)*) => {
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Settings {
            pub(super) axes: [Option<Arc<[Choice]>>; Axis::COUNT],
            $($(#[$doc])* pub(crate) $key: $type,)*
        }

        impl Settings {
            const KEYS: &[&str] = &[$(stringify!($key)),*];

            fn read_keys($reader: &Reader<'_>, map: &Node) -> Result<Self, Mistake> {
                let mut settings = Self::default();
                $(if let Some($node) = map.get(stringify!($key)) {
                    settings.$key = $read?.into();
                })*
                Ok(settings)
            }

            fn merge(&mut self, later: &Self) {
                self.axes.iter_mut().zip(&later.axes).for_each(|(own, later)| own.merge(later));
                $(self.$key.merge(&later.$key);)*
            }
        }
    };
}

settings! { |reader, node|
    /// The name that the scorecard gives to a series of files.
    scenario: Option<String> = node.string(),
    args: Option<Vec<String>> = node.words(None),
    options: Option<Vec<String>> = node.words(None),
    prefix: Option<Vec<String>> = node.words(Some(&["rank", "out"])),
    /// The witness's options, or `Some(None)` where the key turns it off again.
    witness: Option<Option<Vec<String>>> = witness(node).map(Some),
    /// Paths from the file's directory.
    inputs: Option<Vec<String>> = inputs(node),
    launcher: Option<LauncherKind> = node.variant::<LauncherKind>("launcher"),
    timeout: Option<f64> = crate::base::seconds(node.text()?).map_err(|why| node.mistake(why)),
    /// The signal by which the workload means to end.
    ends_by: Option<i32> = signal(node),
    pass: Option<Vec<String>> = node.list(pattern),
    fail: Option<Vec<String>> = node.list(pattern),
    abort_patterns: Option<bool> = node.flag(),
    files: Option<Vec<String>> = node.list(file_pattern),
    contains: Option<Vec<Contents>> = node.list(contents),
    ledger: Option<bool> = node.flag(),
    expect: Option<Vec<Layer>> = node.list(layer),
    /// Whether samples are held against planted time.
    samples: Option<bool> = node.flag(),
    strict: Option<bool> = node.flag(),
    /// The text of each rules file.
    rules: Option<Arc<[String]>> = node.list(|file| reader.rules(file)).map(Arc::<[String]>::from),
    checks: Option<Vec<Check>> = node.list(check),
    environment: Vec<String> = node.list(|name| reader.environment(name)),
    env: Vec<(String, String)> = node.variables(ENV_PLACEHOLDERS),
    marks: Vec<String> = node.strings(),
    requires: Requires = Requires::read(node),
    xfail: Vec<ExpectedFailure> = reader.expected_failures(node),
    provokes: Vec<Provocation> = node.list(|entry| reader.provocation(entry)),
    /// Keys that hold only for some versions of the profiler. They apply after all others.
    for_versions: Vec<(Versions, Settings)> = reader.for_versions(node),
}

impl Merge for Requires {
    fn merge(&mut self, later: &Self) {
        self.0.merge(&later.0);
    }
}

impl Settings {
    pub(super) fn axis(&self, axis: Axis) -> Option<&[Choice]> {
        self.axes[axis as usize].as_deref()
    }

    pub(crate) fn expected(&self) -> &[Layer] {
        self.expect.as_deref().unwrap_or_default()
    }

    /// `None` if the program runs without the witness.
    pub(crate) fn witness_options(&self) -> Option<&[String]> {
        self.witness.as_ref()?.as_deref()
    }

    pub(super) fn checks_something(&self) -> bool {
        [&self.pass, &self.fail, &self.files].into_iter().flatten().any(|list| !list.is_empty())
            || !self.expected().is_empty()
            || self.contains.as_ref().is_some_and(|contents| !contents.is_empty())
            || self.rules.as_ref().is_some_and(|rules| !rules.is_empty())
            || self.checks.as_ref().is_some_and(|checks| !checks.is_empty())
    }

    pub(crate) fn known_defects(&self) -> impl Iterator<Item = &KnownDefect> {
        self.xfail.iter().filter_map(|failure| match failure {
            ExpectedFailure::Any => None,
            ExpectedFailure::Defect(defect) => Some(&**defect),
        })
    }

    /// With the keys for one version of the profiler. One that is unknown is taken for the newest.
    pub(crate) fn for_version(&self, version: Option<&Version>) -> Cow<'_, Self> {
        let mut settings = Cow::Borrowed(self);
        for (range, later) in &self.for_versions {
            if version.map_or(matches!(range, Versions::From(_)), |own| range.contains(own)) {
                settings.to_mut().merge(later);
            }
        }
        settings
    }

    pub(super) fn with(mut self, choice: &Choice) -> Self {
        choice.settings.iter().for_each(|later| self.merge(later));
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
        map.only(&[Settings::KEYS, Axis::KEYS, &["about"], extra].concat())?;
        let mut settings = Settings::read_keys(self, map)?;
        for (key, node) in map.entries()? {
            let Some(index) = Axis::KEYS.iter().position(|&axis| Some(axis) == key.as_text())
            else {
                continue;
            };
            if !axes.contains(&Axis::ALL[index]) {
                let order = Axis::KEYS.join(", ");
                return Err(key.mistake(format!("axes nest in this order: {order}")));
            }
            settings.axes[index] = Some(self.axis(Axis::ALL[index], node)?.into());
        }
        Ok(settings)
    }

    fn environment(&self, node: &Node) -> Result<String, Mistake> {
        node.one_of("environment", &self.environments.names().collect::<Vec<_>>())
    }

    fn for_versions(&self, node: &Node) -> Result<Vec<(Versions, Settings)>, Mistake> {
        // A case's marks and scenario are settled before any version is known.
        let settled = ["marks", "scenario", "xfail", "for_versions", "witness"];
        let keys: Vec<&str> =
            Settings::KEYS.iter().copied().filter(|key| !settled.contains(key)).collect();
        let read = |(range, own): &(Node, Node)| {
            Ok((range.parse()?, Settings::read_keys(self, own.only(&keys)?)?))
        };
        node.entries()?.iter().map(read).collect()
    }

    /// `PROFILER/ID`, or a map with that as its `defect`.
    fn provocation(&self, node: &Node) -> Result<Provocation, Mistake> {
        let name = match node.is_map() {
            true => node.only(&["defect", "only_if", "sometimes"])?.required("defect")?,
            false => node,
        };
        let known = self.profilers.defects();
        let id = name.one_of("defect", &known.iter().map(String::as_str).collect::<Vec<_>>())?;
        let (profiler, defect) = id.split_once('/').unwrap_or_default();
        Ok(Provocation {
            profiler: profiler.to_owned(),
            defect: defect.to_owned(),
            only_if: node.optional("only_if", Requires::read)?.unwrap_or_default(),
            sometimes: node.optional("sometimes", sometimes)?.flatten(),
        })
    }

    /// `true`, `false`, or defects.
    fn expected_failures(&self, node: &Node) -> Result<Vec<ExpectedFailure>, Mistake> {
        if node.as_text().is_some() {
            return Ok(Vec::from_iter(node.flag()?.then_some(ExpectedFailure::Any)));
        }
        node.list(|entry| Ok(ExpectedFailure::Defect(self.known_defect(entry)?.into())))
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
                finding: node.required("finding")?.variant("finding")?,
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

/// `true`, `false`, or options.
fn witness(node: &Node) -> Result<Option<Vec<String>>, Mistake> {
    match node.as_text() {
        Some(word) if !word.starts_with('-') => Ok(node.flag()?.then(Vec::new)),
        _ => node.words(None).map(Some),
    }
}

/// Each is copied under the last name of its path.
fn inputs(node: &Node) -> Result<Vec<String>, Mistake> {
    let mut names = HashSet::new();
    node.list(|input| match Path::new(input.text()?).file_name() {
        Some(name) if names.insert(name.to_owned()) => input.string(),
        Some(name) => Err(input.mistake(format!("two inputs have the name {}", name.display()))),
        None => Err(input.mistake("give a path that ends in the name of a file or a directory")),
    })
}

fn pattern(node: &Node) -> Result<String, Mistake> {
    let invalid = |error| {
        node.mistake(format!("{error}\nwrite `\\` before a character that stands for itself"))
    };
    regex_syntax::parse(node.text()?).map_err(invalid)?;
    node.string()
}

fn signal(node: &Node) -> Result<i32, Mistake> {
    let name = node.one_of("signal", &["SIGINT", "SIGTERM"])?;
    Ok(if name == "SIGINT" { libc::SIGINT } else { libc::SIGTERM })
}

fn layer(node: &Node) -> Result<Layer, Mistake> {
    let names: Vec<&str> = Layer::ALL.iter().map(|layer| layer.as_str()).collect();
    node.one_of("layer", &names).and_then(|_| node.parse())
}

fn file_pattern(node: &Node) -> Result<String, Mistake> {
    node.template(&["rank", "workload", "work"])
}

fn contents(node: &Node) -> Result<Contents, Mistake> {
    node.only(&["file", "pattern"])?;
    Ok(Contents {
        file: file_pattern(node.required("file")?)?,
        pattern: pattern(node.required("pattern")?)?,
    })
}

fn check(node: &Node) -> Result<Check, Mistake> {
    node.only(&["file", "checker"])?;
    let command = node.required("checker")?;
    let checker = command.words(Some(&["file"]))?;
    if !crate::base::template::uses(&checker, "file") {
        return Err(command.mistake("this command must use \"{file}\""));
    }
    Ok(Check { file: file_pattern(node.required("file")?)?, checker })
}

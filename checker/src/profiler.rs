//! What is known about each profiler, as data. `docs/profilers.md` describes the files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tracewitness_ledger::Layer;
use wildmatch::WildMatch;

use crate::error::Error;
use crate::model::Trace;
use crate::read::Format;
use crate::report::{Finding, Kind};

const VERSION: u64 = 1;
const GENERIC: &str = "generic";
/// The text of each built-in profiler file.
pub const PROFILER_FILES: &[&str] = &[
    include_str!("../profilers/rocprofv3.toml"),
    include_str!("../profilers/rocprof-sys.toml"),
    include_str!("../profilers/uftrace.toml"),
    include_str!("../profilers/eztrace.toml"),
    include_str!("../profilers/nsys.toml"),
    include_str!("../profilers/perf.toml"),
    include_str!("../profilers/score-p.toml"),
    include_str!("../profilers/generic.toml"),
];

/// Patterns with `*` and `?`.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
struct Patterns(Vec<WildMatch>);

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }
}

impl Patterns {
    fn any(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }

    /// As a condition: one that is left out holds for everything.
    fn allow(&self, text: &str) -> bool {
        self.0.is_empty() || self.any(text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Clock {
    Boottime,
    Monotonic,
    Offset,
    Drifting,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profiler {
    #[serde(rename = "profiler")]
    _version: u64,
    pub(crate) name: String,
    pub(crate) clock: Clock,
    #[serde(default)]
    host_tolerance_ns: u32,
    #[serde(default)]
    device_tolerance_ns: u32,
    /// Its thread ids are not the kernel's.
    #[serde(default)]
    pub(crate) anonymous_threads: bool,
    /// Layers that it records without being asked.
    #[serde(default)]
    pub(crate) always: Vec<Layer>,
    /// Layers in which a message without its arguments is a fault.
    #[serde(default)]
    pub(crate) arguments_required: Vec<Layer>,
    /// Why it may have written nothing.
    pub(crate) advice: Option<String>,
    formats: BTreeMap<Format, Output>,
    /// Its command lines, which `launch` reads and validates.
    #[serde(default, rename = "launch")]
    _launch: serde::de::IgnoredAny,
    #[serde(default)]
    classify: Vec<Classify>,
    #[serde(default)]
    unrecorded: Vec<Exclusion>,
    #[serde(default)]
    self_emitted: Vec<Exclusion>,
    #[serde(default)]
    alias: Vec<Alias>,
    #[serde(default)]
    arguments: Vec<ArgumentRule>,
    #[serde(default)]
    defects: Vec<Defect>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Output {
    layers: Vec<Layer>,
    #[serde(default)]
    signs: Patterns,
    /// Categories whose counts are no counts of calls.
    #[serde(default)]
    statistics: Patterns,
    /// Categories in which each occurrence of a function is one sample.
    #[serde(default)]
    samples: Patterns,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Classify {
    layer: Option<Layer>,
    #[serde(default)]
    categories: Patterns,
    #[serde(default)]
    names: Patterns,
}

/// Limits a rule to one of a profiler's modes, which the names in a trace give away.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Mode {
    has: Patterns,
    lacks: Patterns,
}

impl Mode {
    fn is_that_of(&self, trace: &Trace) -> bool {
        let shows = |patterns: &Patterns| trace.labels().any(|(_, name)| patterns.any(name));
        (self.has.0.is_empty() || shows(&self.has))
            && (self.lacks.0.is_empty() || !shows(&self.lacks))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Exclusion {
    layer: Layer,
    #[serde(default)]
    names: Patterns,
    #[serde(default)]
    formats: Vec<Format>,
    #[serde(default)]
    instants: bool,
    /// Only the event that opens its layer, as OpenMP's initial task does.
    #[serde(default)]
    first: bool,
    /// Only events that end before the ledger's first of their name.
    #[serde(default)]
    early: bool,
    /// Only events inside the ledger's calls of this name.
    during: Option<String>,
    #[serde(default)]
    when: Mode,
    reason: Option<String>,
}

impl Exclusion {
    fn covers(&self, format: Format, trace: &Trace, (layer, name): (Layer, &str)) -> bool {
        self.layer == layer
            && (self.formats.is_empty() || self.formats.contains(&format))
            && self.names.allow(name)
            && self.when.is_that_of(trace)
    }
}

/// Which events of a witnessed name may be the profiler's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OwnEvents {
    None,
    /// The one that opens its layer.
    First,
    /// Those before the ledger's first.
    Early,
    /// Those inside the calls of one of the ledger's names.
    During(u32),
    Any,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Alias {
    layer: Layer,
    trace: String,
    ledger: String,
    /// The trace has only a mark within the call.
    #[serde(default)]
    instant: bool,
    #[serde(default)]
    when: Mode,
}

/// Which of a call's arguments stand for the ledger's; by default those of the same name.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ArgumentRule {
    names: Patterns,
    pub(crate) peer: Option<Vec<String>>,
    pub(crate) root: Option<Vec<String>>,
    pub(crate) tag: Option<Vec<String>>,
    pub(crate) bytes: Option<Vec<String>>,
    pub(crate) bytes_times_ranks: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Defect {
    kind: Kind,
    layer: Option<Layer>,
    #[serde(default)]
    names: Patterns,
    #[serde(default)]
    formats: Vec<Format>,
    /// A pattern for the finding's message.
    says: Option<String>,
    versions: String,
    text: String,
}

pub(crate) fn is_on_device(layer: Layer) -> bool {
    matches!(layer, Layer::Kernel | Layer::Copy)
}

/// One name for a kernel: some formats keep the suffix of its descriptor's symbol.
pub(crate) fn plain_name(layer: Option<Layer>, name: &str) -> &str {
    let stripped = name.strip_suffix(" [clone .kd]").or(name.strip_suffix(".kd"));
    stripped.filter(|_| layer == Some(Layer::Kernel)).unwrap_or(name)
}

impl Profiler {
    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            profiler: u64,
        }

        match toml::from_str::<Version>(text).map_err(|error| error.to_string())?.profiler {
            ..=VERSION => toml::from_str(text).map_err(|error| error.to_string()),
            newer => Err(format!("profiler file version {newer} is newer than this release reads")),
        }
    }

    pub(crate) fn writes(&self, format: Format) -> bool {
        self.formats.contains_key(&format)
    }

    pub(crate) fn layers(&self, format: Format) -> &[Layer] {
        self.formats.get(&format).map_or(&[], |output| &output.layers)
    }

    pub(crate) fn can_record(&self, layer: Layer) -> bool {
        self.formats.values().any(|output| output.layers.contains(&layer))
    }

    /// Each label's layer, in the order of their ids.
    pub(crate) fn classify(&self, trace: &Trace) -> Vec<Option<Layer>> {
        let layer = |(category, name): (&str, &str)| {
            let rule =
                self.classify.iter().find(|r| r.categories.allow(category) && r.names.allow(name));
            rule?.layer
        };
        trace.labels().map(layer).collect()
    }

    pub(crate) fn is_sample(&self, format: Format, category: &str) -> bool {
        self.formats.get(&format).is_some_and(|output| output.samples.any(category))
    }

    /// Whether it is a profile of samples alone, which says nothing of calls.
    pub(crate) fn has_only_samples(&self, format: Format, trace: &Trace) -> bool {
        let mut categories = trace.labels().map(|(category, _)| category).peekable();
        categories.peek().is_some() && categories.all(|category| self.is_sample(format, category))
    }

    /// Why the trace's counts cannot be held against a ledger, if they cannot.
    pub(crate) fn unjudgeable(&self, format: Format, trace: &Trace) -> Option<&'static str> {
        let statistic =
            |category| self.formats.get(&format).is_some_and(|o| o.statistics.any(category));
        let all = trace.labels().next().is_some()
            && trace.labels().all(|(category, _)| statistic(category));
        trace.unjudgeable.or(all.then_some("it holds samples or statistics, not calls"))
    }

    pub(crate) fn tolerance(&self, layer: Layer) -> i64 {
        if is_on_device(layer) { self.device_tolerance_ns } else { self.host_tolerance_ns }.into()
    }

    /// Why it does not record such an event, if that is by design.
    pub(crate) fn unrecorded(
        &self,
        format: Format,
        trace: &Trace,
        name: (Layer, &str),
        instant: bool,
    ) -> Option<String> {
        let mut rules = self.unrecorded.iter().filter(|rule| instant || !rule.instants);
        let rule = rules.find(|rule| rule.covers(format, trace, name))?;
        Some(
            rule.reason
                .clone()
                .unwrap_or_else(|| format!("{} does not record it, by design", self.name)),
        )
    }

    pub(crate) fn own_events(
        &self,
        format: Format,
        trace: &Trace,
        name: (Layer, &str),
        in_ledger: impl Fn(&str) -> Option<u32>,
    ) -> OwnEvents {
        match self.self_emitted.iter().find(|rule| rule.covers(format, trace, name)) {
            None => OwnEvents::None,
            Some(rule) if rule.first => OwnEvents::First,
            Some(rule) if rule.early => OwnEvents::Early,
            Some(Exclusion { during: Some(call), .. }) => {
                in_ledger(call).map_or(OwnEvents::None, OwnEvents::During)
            }
            Some(_) => OwnEvents::Any,
        }
    }

    /// Other names under which a ledger may know an event of the trace, each with whether the event
    /// is then only a mark within the call.
    pub(crate) fn aliases(
        &self,
        trace: &Trace,
        (layer, name): (Layer, &str),
    ) -> impl Iterator<Item = (String, bool)> {
        self.alias.iter().filter(move |alias| alias.layer == layer).filter_map(move |alias| {
            let middle = match alias.trace.split_once('*') {
                Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after)?,
                None => (alias.trace == name).then_some("*")?,
            };
            let known_as = (alias.ledger.replacen('*', middle, 1), alias.instant);
            alias.when.is_that_of(trace).then_some(known_as)
        })
    }

    pub(crate) fn argument_rule(&self, name: &str) -> Option<&ArgumentRule> {
        self.arguments.iter().find(|rule| rule.names.allow(name))
    }

    /// Notes the format and any known defect in a finding. The verdict stays as it is.
    pub(crate) fn annotate(&self, format: Format, finding: &mut Finding) {
        let known = self.defects.iter().find(|defect| {
            defect.kind == finding.kind
                && (defect.layer.is_none() || defect.layer == finding.layer)
                && (defect.formats.is_empty() || defect.formats.contains(&format))
                && defect.names.allow(finding.name.as_deref().unwrap_or_default())
                && defect
                    .says
                    .as_ref()
                    .is_none_or(|says| WildMatch::new(says).matches(&finding.message))
        });
        finding.format = Some(format);
        finding.known_defect =
            known.map(|defect| format!("{} {}: {}", self.name, defect.versions, defect.text));
    }
}

/// All profilers, the user's before the built-in ones.
pub(crate) struct Profilers {
    all: Vec<Profiler>,
    /// The one named by `--profiler`.
    chosen: Option<usize>,
}

impl Profilers {
    /// `files` are data files or directories of them; `chosen` is a name or a file.
    pub(crate) fn load(files: &[PathBuf], chosen: Option<&str>) -> Result<Self, Error> {
        let chosen_file = chosen.filter(|word| word.ends_with(".toml") || word.contains('/'));
        let mut all = Vec::new();
        for path in chosen_file.map(Path::new).into_iter().chain(files.iter().map(PathBuf::as_path))
        {
            for file in data_files(path)? {
                let text = std::fs::read_to_string(&file).map_err(Error::io(&file))?;
                all.push(Profiler::parse(&text).map_err(|reason| Error::file(&file, reason))?);
            }
        }
        for text in PROFILER_FILES {
            let profiler = Profiler::parse(text).expect("a built-in profiler file is valid");
            if all.iter().all(|own| own.name != profiler.name) {
                all.push(profiler);
            }
        }
        let position = |name: &str| {
            all.iter()
                .position(|profiler| chosen_file.is_some() || profiler.name == name)
                .ok_or_else(|| {
                    let names: Vec<&str> =
                        all.iter().map(|profiler| profiler.name.as_str()).collect();
                    Error::Usage(format!(
                        "unknown profiler {name:?}: give a .toml file or one of {}",
                        names.join(", ")
                    ))
                })
        };
        Ok(Self { chosen: chosen.map(position).transpose()?, all })
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Profiler> {
        self.all.iter().find(|profiler| profiler.name == name)
    }

    pub(crate) fn chosen(&self) -> Option<&Profiler> {
        self.chosen.map(|index| &self.all[index])
    }

    /// The profiler that wrote a trace: the chosen one, else the one that the content shows, else
    /// the one that a ledger saw attached, else the format's usual writer.
    pub(crate) fn recognise(
        &self,
        format: Format,
        trace: &Trace,
        attached: Option<&str>,
    ) -> &Profiler {
        const MOST_LABELS: usize = 10_000;
        let labels = trace.labels().take(MOST_LABELS);
        let words = labels
            .flat_map(|(category, name)| [format!("category:{category}"), format!("name:{name}")]);
        let signs: Vec<String> = trace.signs.iter().cloned().chain(words).collect();
        let writers = || self.all.iter().filter_map(|p| Some((p, &p.formats.get(&format)?.signs)));
        let shown = || writers().find(|(_, patterns)| signs.iter().any(|sign| patterns.any(sign)));
        let seen = || writers().find(|(profiler, _)| Some(profiler.name.as_str()) == attached);
        let usual = || writers().find(|(_, patterns)| patterns.0.is_empty());
        let found = shown().or_else(seen).or_else(usual).map(|(profiler, _)| profiler);
        let chosen = self.chosen().filter(|profiler| profiler.writes(format));
        chosen.or(found).or(self.named(GENERIC)).expect("the generic profiler is built in")
    }
}

fn data_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(|dir| dir.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::io(path))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    Ok(files)
}

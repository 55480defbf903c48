//! Which cases a command is about.

mod program;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::base::error::Error;
use crate::base::expression::Expression;
use crate::base::text;
use crate::case::{Case, MOST_RANKS, Mark, Suite};
use crate::machine::{self, Machine};
use crate::plan::{Planner, Resolved, Unmet};
use crate::profiler::{BASELINE, Profilers};

/// Where profilers are described, as for the checker.
#[derive(clap::Args)]
pub(crate) struct ProfilerData {
    /// Profiler data files, or directories of them, that add to and replace the built-in ones
    #[arg(long, value_name = "PATH", value_delimiter = ':', env = "TRACEWITNESS_PROFILERS")]
    profiler_data: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[group(id = "selection")]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// A tree of case files, or of Tensile's configurations [default: the built-in cases]
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// Only cases whose marks fit, as in pytest: 'mpi and not slow'
    #[arg(short = 'm', value_name = "EXPR")]
    marks: Option<Expression>,
    /// Only cases whose id or marks hold these words, as in pytest: 'allreduce or bcast'
    #[arg(short = 'k', value_name = "EXPR")]
    keywords: Option<Expression>,
    /// Only cases under these profilers, which must then be there; `baseline` is none
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) profiler: Vec<String>,
    /// These numbers of ranks, in place of the cases' own
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RANKS)))]
    ranks: Vec<u32>,
    /// Only part I of N, from 1; a case stays with those that it depends on
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    machine: machine::Options,
    #[command(flatten)]
    data: ProfilerData,
}

#[derive(Clone, Copy)]
struct Shard {
    index: u64,
    count: u64,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|s| (1..=s.count).contains(&s.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

impl Shard {
    /// FNV-1a, which gives every release and every machine the same answer.
    fn holds(self, id: &str) -> bool {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = id.bytes().fold(0xcbf2_9ce4_8422_2325, step);
        (hash ^ hash >> 32) % self.count + 1 == self.index
    }
}

/// All that is read before anything is chosen.
pub(crate) struct Context {
    pub(crate) machine: Machine,
    pub(crate) profilers: Profilers,
    pub(crate) suite: Suite,
}

impl Context {
    /// `cases` is a tree in place of the built-in one, and `ranks` replace the cases' own.
    pub(crate) fn load(
        machine: &machine::Options,
        data: &ProfilerData,
        cases: Option<&Path>,
        ranks: &[u32],
    ) -> Result<Self, Error> {
        let machine = Machine::new(machine, None)?;
        let profilers = Profilers::load(&data.profiler_data)?;
        let suite = Suite::load(cases, &profilers, || &machine.gpus().archs, ranks)?;
        Ok(Self { machine, profilers, suite })
    }

    pub(crate) fn planner(&self) -> Planner<'_> {
        let Self { machine, profilers, suite } = self;
        Planner {
            machine,
            profilers,
            environments: &suite.environments,
            timeout: None,
            overrides: &[],
            command: None,
            qualifying: None,
        }
    }
}

/// A selected case, and whether it can run.
pub(crate) struct Selected<'a> {
    pub(crate) case: &'a Case,
    pub(crate) resolved: Resolved<'a>,
    pub(crate) unmet: Vec<Unmet>,
}

impl Selected<'_> {
    pub(crate) fn skip(&self) -> Option<&str> {
        Some(&self.unmet.first()?.reason)
    }

    pub(crate) fn can_run(&self) -> bool {
        self.unmet.is_empty()
    }
}

impl Selection {
    pub(crate) fn load(&self) -> Result<Context, Error> {
        let Context { machine, profilers, suite } =
            Context::load(&self.machine, &self.data, self.cases.as_deref(), &self.ranks())?;
        for mark in self.marks.iter().flat_map(Expression::words) {
            suite.check_mark(mark, &profilers).map_err(Error::Usage)?;
        }
        self.check_profilers(&profilers)?;
        Ok(Context { machine, profilers, suite })
    }

    fn ranks(&self) -> Vec<u32> {
        let mut seen = HashSet::new();
        self.ranks.iter().copied().filter(|&ranks| seen.insert(ranks)).collect()
    }

    fn check_profilers(&self, profilers: &Profilers) -> Result<(), Error> {
        let known = || profilers.names().chain([BASELINE]);
        match self.profiler.iter().find(|name| known().all(|own| own != *name)) {
            Some(name) => Err(Error::Usage(text::unknown("profiler", name, known()))),
            None => Ok(()),
        }
    }

    pub(crate) fn shard(&self) -> Option<(u64, u64)> {
        self.shard.map(|shard| (shard.index, shard.count))
    }

    /// For each chosen profiler, the scenarios of `launch qualify` that have no case for it.
    pub(crate) fn untried(&self, suite: &Suite) -> BTreeMap<String, Vec<String>> {
        let scenarios = |profiler: Option<&String>| -> BTreeSet<&str> {
            let cases = suite.cases.iter().filter(|case| case.is(Mark::Qualify));
            let cases =
                cases.filter(|case| profiler.is_none() || case.point.profiler.as_ref() == profiler);
            cases.map(Case::scenario).collect()
        };
        let untried = |name| {
            scenarios(None).difference(&scenarios(Some(name))).map(|&own| own.into()).collect()
        };
        self.profiler.iter().map(|name| (name.clone(), untried(name))).collect()
    }

    fn wants(&self, case: &Case) -> bool {
        let profiler = case.point.profiler.as_deref().unwrap_or(BASELINE);
        let has_word = |word: &str| {
            let word = word.to_lowercase();
            case.marks.iter().chain([&case.id]).any(|name| name.to_lowercase().contains(&word))
        };
        (self.profiler.is_empty() || self.profiler.iter().any(|name| name == profiler))
            && self.marks.as_ref().is_none_or(|marks| marks.holds(&|mark| case.has(mark)))
            && self.keywords.as_ref().is_none_or(|keywords| keywords.holds(&has_word))
    }

    /// The cases that fit the options and `also`, and those that they depend on.
    pub(crate) fn select<'a>(
        &self,
        suite: &'a Suite,
        planner: &Planner<'a>,
        also: impl Fn(&Case) -> bool,
    ) -> Result<Vec<Selected<'a>>, Error> {
        let mut needed = HashSet::new();
        let mut cases = Vec::new();
        for case in suite.cases.iter().rev() {
            if needed.contains(&case.id) || self.wants(case) && also(case) {
                needed.extend(&case.depends_on);
                cases.push(case);
            }
        }
        cases.reverse();
        if cases.is_empty() {
            return Err(Error::Usage(match suite.cases.len() {
                0 => "there is no case: --cases needs a tree with .yaml files".into(),
                all => format!(
                    "no case is selected, of {all}; `launch list` shows them with their marks"
                ),
            }));
        }
        if let Some(shard) = self.shard {
            let groups = groups(&suite.cases);
            cases.retain(|case| shard.holds(groups(&case.id)));
        }
        Ok(resolve_all(&cases, planner))
    }
}

/// Gives each id the least id among all the cases that dependencies tie it to.
fn groups<'a>(cases: &'a [Case]) -> impl Fn(&'a str) -> &'a str {
    fn least<'a>(smaller: &HashMap<&str, &'a str>, id: &'a str) -> &'a str {
        smaller.get(id).map_or(id, |next| least(smaller, next))
    }
    let mut smaller = HashMap::new();
    for case in cases {
        for parent in &case.depends_on {
            let (a, b) = (least(&smaller, &case.id), least(&smaller, parent));
            smaller.extend((a != b).then(|| (a.max(b), a.min(b))));
        }
    }
    move |id| least(&smaller, id)
}

/// A case cannot run if one that it depends on cannot.
fn resolve_all<'a>(cases: &[&'a Case], planner: &Planner<'a>) -> Vec<Selected<'a>> {
    let mut unmet_of: HashMap<&str, Vec<Unmet>> = HashMap::new();
    let select = |&case: &&'a Case| {
        let inherited = case.depends_on.iter().flat_map(|parent| {
            let unmet = unmet_of.get(parent.as_str()).into_iter().flatten();
            unmet.map(move |reason| match reason.capability {
                Some(_) => reason.clone(),
                None => Unmet::other(format!("it depends on {parent}: {}", reason.reason)),
            })
        });
        let (resolved, own) = planner.resolve(case);
        let unmet: Vec<Unmet> = inherited.filter(|_| !case.is(Mark::Skip)).chain(own).collect();
        unmet_of.insert(&case.id, unmet.clone());
        Selected { case, resolved, unmet }
    };
    cases.iter().map(select).collect()
}

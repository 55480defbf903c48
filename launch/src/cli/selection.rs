//! Which cases a command is about.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::str::FromStr;

use super::ProfilerData;
use crate::case::{Case, Lack, MOST_RANKS, Suite};
use crate::error::Error;
use crate::expression::Expression;
use crate::machine::{self, Machine};
use crate::plan::{Placed, Planner};
use crate::profiler::{BASELINE, Profilers};
use crate::text;

#[derive(clap::Args)]
#[group(id = "selection")]
#[command(next_help_heading = "Selection")]
pub(super) struct Args {
    /// A tree of case files, or of Tensile's configurations [default: the built-in cases]
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// Only cases whose marks fit, as in pytest: 'mpi and not slow'
    #[arg(short = 'm', value_name = "EXPR")]
    marks: Option<Expression>,
    /// Only cases whose id or marks hold these words, as in pytest: 'allreduce or bcast'
    #[arg(short = 'k', value_name = "EXPR")]
    keywords: Option<Expression>,
    /// Only cases under these profilers; `baseline` is none
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) profiler: Vec<String>,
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
pub(super) struct World {
    pub(super) machine: Machine,
    pub(super) profilers: Profilers,
    pub(super) suite: Suite,
}

impl World {
    pub(super) fn planner(&self) -> Planner<'_> {
        let Self { machine, profilers, suite } = self;
        Planner {
            machine,
            profilers,
            environments: &suite.environments,
            timeout: None,
            command: None,
            qualifying: None,
        }
    }
}

/// A selected case, and whether it can run.
pub(super) struct Selected<'a> {
    pub(super) case: &'a Case,
    pub(super) placed: Placed<'a>,
    pub(super) lacks: Vec<Lack>,
}

impl Selected<'_> {
    pub(super) fn skip(&self) -> Option<&str> {
        Some(&self.lacks.first()?.reason)
    }

    pub(super) fn can_run(&self) -> bool {
        self.lacks.is_empty()
    }
}

impl Args {
    pub(super) fn load(&self) -> Result<World, Error> {
        let machine = Machine::new(&self.machine)?;
        let profilers = Profilers::load(&self.data.profiler_data)?;
        let mut seen = HashSet::new();
        let ranks: Vec<u32> =
            self.ranks.iter().copied().filter(|&ranks| seen.insert(ranks)).collect();
        let suite = Suite::load(self.cases.as_deref(), &profilers, &machine, &ranks)?;
        suite.warnings.iter().for_each(|warning| super::complain("warning", warning));
        for mark in self.marks.iter().flat_map(Expression::words) {
            suite.check_mark(mark, &profilers).map_err(Error::Usage)?;
        }
        if let Some(name) =
            self.profiler.iter().find(|name| *name != BASELINE && profilers.named(name).is_none())
        {
            return Err(Error::Usage(text::unknown(
                "profiler",
                name,
                profilers.names().chain([BASELINE]),
            )));
        }
        Ok(World { machine, profilers, suite })
    }

    pub(super) fn shard(&self) -> Option<(u64, u64)> {
        self.shard.map(|shard| (shard.index, shard.count))
    }

    /// For each chosen profiler, the files of `launch qualify` that have no case for it.
    pub(super) fn untried(&self, suite: &Suite) -> BTreeMap<String, Vec<String>> {
        let files = |profiler: Option<&String>| -> BTreeSet<&str> {
            let cases = suite.cases.iter().filter(|case| case.has("qualify"));
            let cases =
                cases.filter(|case| profiler.is_none() || case.point.profiler.as_ref() == profiler);
            // The steps of one series are one scenario.
            let files = cases.filter_map(|case| Some(case.id.rsplit_once('/')?.0));
            files.map(|file| file.split("/step-").next().unwrap_or(file)).collect()
        };
        let untried =
            |name| files(None).difference(&files(Some(name))).map(|&f| f.into()).collect();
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
    pub(super) fn select<'a>(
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
        Ok(place(&cases, planner))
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

/// A case also lacks whatever its dependencies lack.
fn place<'a>(cases: &[&'a Case], planner: &Planner<'a>) -> Vec<Selected<'a>> {
    let mut lacking: HashMap<&str, Vec<Lack>> = HashMap::new();
    let select = |&case: &&'a Case| {
        let inherited = case.depends_on.iter().flat_map(|parent| {
            let lacks = lacking.get(parent.as_str()).into_iter().flatten();
            lacks.map(move |lack| match lack.capability {
                Some(_) => lack.clone(),
                None => Lack::other(format!("it depends on {parent}: {}", lack.reason)),
            })
        });
        let (placed, own) = planner.place(case);
        let lacks: Vec<Lack> = inherited.filter(|_| !case.has("skip")).chain(own).collect();
        lacking.insert(&case.id, lacks.clone());
        Selected { case, placed, lacks }
    };
    cases.iter().map(select).collect()
}

//! What must hold after a job. It is stored with the case, so that it can be judged again.

use serde::{Deserialize, Serialize};

use super::{Placed, Planner};
use crate::case::{Check, Defect, Kind, Requires};
use crate::machine::Gpu;
use crate::version::Version;

/// Those of rocprofiler-systems' tests.
const ABORT_PATTERNS: [&str; 7] = [
    "### ERROR ###",
    "unknown-hash=",
    "address of faulting memory reference",
    "exiting with non-zero exit code",
    "terminate called after throwing an instance",
    r"calling abort\.\. in ",
    "Exit code: [1-9]",
];
const PROFILER_FILE: &str = "profiler.toml";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Expectations {
    pub(crate) profiler: Option<String>,
    /// Whether exit code 77 means that a runtime is absent.
    pub(crate) may_skip: bool,
    pub(crate) pass: Vec<String>,
    pub(crate) fail: Vec<String>,
    /// Patterns below the output directory, as are all paths here.
    pub(crate) files: Vec<String>,
    /// Each rank's.
    pub(crate) ledgers: Vec<String>,
    /// The least size of a team that a ledger shows.
    pub(crate) threads: u32,
    pub(crate) verify: Option<Verify>,
    pub(crate) checks: Vec<Check>,
    pub(crate) xfail: Option<Xfail>,
    /// Why known defects that the case lists are not expected here.
    pub(crate) not_excused: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verify {
    /// For `checker verify`. `{case}` is the case's directory.
    pub(crate) args: Vec<String>,
    pub(crate) strict: bool,
    /// Whether "unverified" is a failure.
    pub(crate) must_compare: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Xfail {
    AnyFailure,
    Defects(Vec<Defect>),
}

fn rules_file(index: usize) -> String {
    format!("rules.{index}.json")
}

impl Placed<'_> {
    fn rules(&self) -> &[String] {
        self.settings.rules.as_deref().unwrap_or_default()
    }

    pub(super) fn attachments(&self) -> Vec<(String, String)> {
        let rules =
            self.rules().iter().enumerate().map(|(index, text)| (rules_file(index), text.clone()));
        let own = self.profiler.and_then(|profiler| profiler.own_file.clone());
        rules.chain(own.map(|text| (PROFILER_FILE.to_owned(), text))).collect()
    }

    /// One path for each rank if the template has `{rank}`, else one.
    fn for_each_rank(&self, template: &str) -> Vec<String> {
        let mut paths: Vec<String> =
            (0..self.ranks).map(|rank| self.for_rank(template, rank)).collect();
        paths.dedup();
        paths
    }
}

impl Planner<'_> {
    pub(super) fn expectations(&self, placed: &Placed<'_>) -> Expectations {
        let (settings, runs) = (placed.settings, placed.case.kind == Kind::Run);
        let aborts = ABORT_PATTERNS.iter().filter(|_| settings.abort_patterns.unwrap_or(runs));
        let converted = placed.mode().and_then(|mode| mode.convert.as_ref()?.stdout.as_ref());
        let files = settings.files.iter().flatten().chain(converted);
        let ledgers = if runs && settings.ledger != Some(false) { placed.ranks } else { 0 };
        let checks = settings.checks.iter().flatten().flat_map(|check| {
            placed
                .for_each_rank(&check.file)
                .into_iter()
                .map(|file| Check { file, ..check.clone() })
        });
        let (xfail, not_excused) = self.xfail(placed);
        Expectations {
            profiler: placed.profiler.map(|profiler| profiler.name.clone()),
            may_skip: runs,
            pass: settings.pass.clone().unwrap_or_default(),
            fail: settings
                .fail
                .iter()
                .flatten()
                .cloned()
                .chain(aborts.map(|&p| p.to_owned()))
                .collect(),
            files: files.flat_map(|template| placed.for_each_rank(template)).collect(),
            ledgers: (0..ledgers).map(|rank| placed.rank_dir(rank) + "/ledger.jsonl").collect(),
            threads: placed.threads(),
            verify: self.verify(placed),
            checks: checks.collect(),
            xfail,
            not_excused,
        }
    }

    fn verify(&self, placed: &Placed<'_>) -> Option<Verify> {
        let samples = placed.settings.samples == Some(true);
        let profiler = placed.profiler.filter(|profiler| profiler.is_readable || samples)?;
        let (settings, runs) = (placed.settings, placed.case.kind == Kind::Run);
        let layers: Vec<&str> = settings.expected().iter().map(|layer| layer.as_str()).collect();
        if !runs && layers.is_empty() && placed.rules().is_empty() {
            return None;
        }
        let own = profiler.own_file.as_ref().map(|_| format!("{{case}}/{PROFILER_FILE}"));
        let mut args = vec![".".into(), "--profiler".into(), own.unwrap_or(profiler.name.clone())];
        let has_ledger = settings.ledger != Some(false) && (runs || !layers.is_empty());
        let must_compare = has_ledger && !layers.is_empty();
        args.extend(must_compare.then(|| format!("--expect={}", layers.join(","))));
        args.extend((!has_ledger).then(|| "--no-ledger".into()));
        let strict = settings.strict == Some(true);
        args.extend(strict.then(|| "--strict".into()));
        if !placed.rules().is_empty() {
            args.extend(
                (0..placed.rules().len()).map(|i| format!("--rules={{case}}/{}", rules_file(i))),
            );
            let categories = self.machine.gpus().of(None).filter_map(Gpu::category);
            args.extend(categories.map(|category| format!("--gpu-category-to-skip={category}")));
        }
        Some(Verify { args, strict, must_compare: must_compare || samples })
    }

    fn xfail(&self, placed: &Placed<'_>) -> (Option<Xfail>, Option<String>) {
        let is_baseline_of_another =
            placed.profiler.is_none() && placed.case.point.profiler.is_some();
        if placed.case.has("xfail") && !is_baseline_of_another {
            return (Some(Xfail::AnyFailure), None);
        }
        let Some(profiler) = placed.profiler.filter(|_| self.qualifying.is_none()) else {
            return (None, None);
        };
        let listed = placed.settings.known_defects.iter();
        let listed: Vec<_> =
            listed.filter(|d| d.profiler == profiler.name && d.min_ranks <= placed.ranks).collect();
        if listed.is_empty() {
            return (None, None);
        }
        let version = self.machine.ask(&profiler.version).version();
        let known =
            listed.iter().filter(|d| version.as_ref().is_some_and(|v| d.versions.contains(v)));
        let is_met = |needs: &Requires| needs.lacks(self.machine, placed.ranks, None).is_empty();
        let defects = known.map(|known| Defect {
            optional: known.sometimes.as_ref().is_some_and(is_met),
            ..known.defect.clone()
        });
        let defects: Vec<Defect> = defects.collect();
        let version = version.as_ref().map_or("of an unknown version".into(), Version::to_string);
        let not_excused = (defects.len() < listed.len()).then(|| {
            format!(
                "the case lists known defects of other versions than {} {version}",
                profiler.name
            )
        });
        ((!defects.is_empty()).then_some(Xfail::Defects(defects)), not_excused)
    }
}

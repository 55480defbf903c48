//! Marks: those that change how a case is run, and those that come from its path and the machine.

use std::collections::BTreeSet;

use strum::{EnumString, IntoStaticStr};

/// The marks that do more than select a case.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Mark {
    Xfail,
    Skip,
    /// It runs alone.
    Serialize,
    /// `launch qualify` runs it.
    Qualify,
    /// `launch qualify` measures the profiler's overhead on it.
    Cost,
    /// Its rate of events tells where loss begins.
    Burst,
    /// `launch doctor` may run it, to try the set-up.
    Smoke,
}

/// Marks that `-m` may name even when no case has them.
pub(super) const STANDARD: &[&str] = &[
    "xfail",
    "skip",
    "wip",
    "disabled",
    "known_defect",
    "syntax_error",
    "validate",
    "validateAll",
    "serialize",
    "slow",
    "pre_checkin",
    "nightly",
    "weekly",
    "extended",
    "mpi",
    "shmem",
    "gpu",
    "GEMM",
    "Assembly",
    "Source",
];

fn directories(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit('/').skip(1)
}

/// A case's directories select it, and never change how it is run or judged.
pub(super) fn of_case_path(name: &str) -> BTreeSet<String> {
    let only_selects = |mark: &&str| {
        matches!(mark.parse(), Ok(Mark::Qualify) | Err(_)) && conditional(mark).is_none()
    };
    directories(name).filter(only_selects).map(str::to_owned).collect()
}

/// Tensile looks for substrings, so it expects `swipe.yaml` to fail.
pub(super) fn of_tensile_path(name: &str) -> BTreeSet<String> {
    let mut marks: BTreeSet<String> = directories(name).map(str::to_owned).collect();
    for (part, mark) in [("xfail", "xfail"), ("wip", "xfail"), ("disabled", "skip")] {
        if name.contains(part) {
            marks.insert(mark.to_owned());
        }
    }
    marks
}

/// Whether a mark is `xfail-ARCH` or `skip-ARCH`, and its two parts.
pub(super) fn conditional(mark: &str) -> Option<(&str, &str)> {
    mark.split_once('-').filter(|(effect, _)| ["xfail", "skip"].contains(effect))
}

/// `archs` is called only if a mark names an architecture.
pub(super) fn add_for_archs<'a>(marks: &mut BTreeSet<String>, archs: impl Fn() -> &'a [String]) {
    let present = marks.iter().filter_map(|mark| conditional(mark));
    let present = present.filter(|(_, arch)| archs().iter().any(|own| own == arch));
    let effects: Vec<String> = present.map(|(effect, _)| effect.to_owned()).collect();
    marks.extend(effects);
}

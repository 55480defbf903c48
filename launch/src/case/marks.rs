//! Marks that come from a file's path and from the machine, by Tensile's rules.

use std::collections::BTreeSet;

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

/// These are substrings, so `swipe.yaml` is expected to fail.
pub(super) fn of_path(name: &str) -> BTreeSet<String> {
    let mut marks: BTreeSet<String> = name.rsplit('/').skip(1).map(str::to_owned).collect();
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

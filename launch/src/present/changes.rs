//! The text of `launch compare`.

use tracewitness_report::safe;
use tracewitness_report::words::counted;

use crate::compare::{Change, Comparison, Kind};
use crate::stored::Run;

pub(crate) fn text(old: &Run, new: &Run, comparison: &Comparison) -> String {
    let version = |(name, before): (&String, &Option<String>)| {
        let after = new.conditions.profilers.get(name)?;
        let [before, after] = [before, after].map(|v| v.as_deref().unwrap_or("an unknown version"));
        Some(format!("{name}: {before}, then {after}"))
    };
    let versions = old.conditions.profilers.iter().filter_map(version);
    let heading = versions.chain(comparison.differences.iter().cloned());
    let heading: String = heading.map(|line| safe::lines(&line) + "\n").collect();
    let regressions = comparison.regressions();
    format!(
        "{heading}\n{}{}: {}; {} ran both times\n",
        list(&comparison.changes),
        if regressions > 0 { "FAIL" } else { "PASS" },
        counted(regressions, "regression"),
        counted(comparison.common, "case")
    )
}

fn list(changes: &[Change]) -> String {
    let mut text = String::new();
    for group in changes.chunk_by(|a, b| a.kind == b.kind) {
        text += match group[0].kind {
            Kind::Broke => "Broke:\n",
            Kind::Slowed => "Costs more:\n",
            Kind::Skipped => "No longer run:\n",
            Kind::Intermittent => "Comes and goes, in one version:\n",
            Kind::Fixed => "Fixed:\n",
            Kind::Cheaper => "Costs less:\n",
            Kind::New => "Judged for the first time:\n",
        };
        for case in group.chunk_by(|a, b| a.id == b.id) {
            text += &format!("  {}\n", safe::lines(&case[0].id));
            let line = |change: &Change| {
                format!("    {}\n", safe::lines(&change.detail).replace('\n', " "))
            };
            text.extend(case.iter().map(line));
        }
        text += "\n";
    }
    text
}

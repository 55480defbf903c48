//! `launch run --dry-run`.

use std::path::Path;

use serde_json::json;

use super::selection::Selected;
use crate::error::Error;
use crate::plan::{Planner, Trial};
use crate::{run, text};

pub(super) fn print<'a>(
    selected: &[Selected<'a>],
    planner: &Planner<'a>,
    run_dir: &Path,
    run_id: &str,
    as_json: bool,
) -> Result<(), Error> {
    let trials = selected.iter().enumerate().map(|(index, selected)| {
        let dir = run_dir.join(run::case_dir(&selected.case.id, 1));
        (selected, planner.plan(&selected.placed, &dir, &format!("{run_id}-{index}")).trial)
    });
    if !as_json {
        return super::print(
            &trials.map(|(selected, trial)| script(selected, &trial)).collect::<String>(),
        );
    }
    let row = |(selected, trial): (&Selected<'_>, Trial)| json!({"id": selected.case.id, "skip": selected.skip(), "job": trial.job, "expectations": trial.expectations});
    super::print_json(&json!({"plan": 1, "cases": trials.map(row).collect::<Vec<_>>()}))
}

/// The commands of a case that cannot run here are commented out.
fn script(selected: &Selected<'_>, trial: &Trial) -> String {
    let comment = |text: &str| {
        text::printable(text).lines().map(|line| format!("# {line}\n")).collect::<String>()
    };
    let commands = if trial.job.steps.is_empty() {
        comment("It checks another case's run.")
    } else {
        trial.job.script()
    };
    let id = &selected.case.id;
    match selected.skip() {
        None => comment(id) + &commands,
        Some(reason) => comment(&format!("{id} is skipped: {reason}\n{commands}")),
    }
}

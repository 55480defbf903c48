//! `launch run --dry-run`.

use serde_json::json;
use tracewitness_report::safe;

use crate::base::error::Error;
use crate::plan::Planner;
use crate::schedule::Destination;
use crate::select::Selected;
use crate::stored::{JobSpec, layout};

pub(super) fn print<'a>(
    selected: &[Selected<'a>],
    planner: &Planner<'a>,
    destination: &Destination,
    as_json: bool,
) -> Result<(), Error> {
    let specs = selected.iter().enumerate().map(|(index, selected)| {
        let dir = destination.dir.join(layout::case_dir(&selected.case.id, 1));
        (
            selected,
            planner.plan(&selected.resolved, &dir, &format!("{}-{index}", destination.id)).first,
        )
    });
    if !as_json {
        return super::print(
            &specs.map(|(selected, spec)| script(selected, &spec)).collect::<String>(),
        );
    }
    let row = |(selected, spec): (&Selected<'_>, JobSpec)| json!({"id": selected.case.id, "skip": selected.skip(), "job": spec.job, "expectations": spec.expectations});
    super::print_json(&json!({"plan": 1, "cases": specs.map(row).collect::<Vec<_>>()}))
}

/// The commands of a case that cannot run here are commented out.
fn script(selected: &Selected<'_>, spec: &JobSpec) -> String {
    let comment = |text: &str| {
        safe::lines(text).lines().map(|line| format!("# {line}\n")).collect::<String>()
    };
    let commands = if spec.job.steps.is_empty() {
        comment("It checks another case's run.")
    } else {
        spec.job.script()
    };
    let id = &selected.case.id;
    match selected.skip() {
        None => comment(id) + &commands,
        Some(reason) => comment(&format!("{id} is skipped: {reason}\n{commands}")),
    }
}

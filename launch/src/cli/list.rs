//! `launch list`.

use serde_json::json;
use tracewitness_report::safe;
use tracewitness_report::words::counted;

use crate::base::error::Error;
use crate::select::{Selected, Selection};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        let context = super::load(&self.selection)?;
        let selected = self.selection.select(&context.suite, &context.planner(), |_| true)?;
        if self.json {
            let row = |selected: &Selected<'_>| {
                let case = selected.case;
                json!({
                    "id": case.id,
                    "file": case.file.to_string_lossy(),
                    "marks": case.marks,
                    "skip": selected.skip(),
                    "depends_on": case.depends_on,
                })
            };
            super::print_json(
                &json!({"list": 1, "cases": selected.iter().map(row).collect::<Vec<_>>()}),
            )?;
            return Ok(0);
        }
        let line = |selected: &Selected<'_>| {
            let marks: Vec<&str> = selected.case.marks.iter().map(String::as_str).collect();
            let skip =
                selected.skip().map(|reason| format!("  SKIP: {reason}")).unwrap_or_default();
            format!("{}  [{}]{skip}\n", selected.case.id, marks.join(" "))
        };
        let runnable = selected.iter().filter(|selected| selected.can_run()).count();
        let total =
            format!("{}, of which {runnable} can run here\n", counted(selected.len(), "case"));
        super::print(&safe::lines(&selected.iter().map(line).chain([total]).collect::<String>()))?;
        Ok(0)
    }
}

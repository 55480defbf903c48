//! `checker timemory`, for validate-timemory-json.py.

use std::path::PathBuf;

use indicatif::ProgressBar;

use super::Validation;
use super::rows::{self, Row};
use crate::read::{input, timemory};
use tracewitness_trace::Trace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The timemory JSON file
    #[arg(short, long, value_name = "FILE")]
    pub(crate) input: PathBuf,
    /// The metric, such as wall_clock
    #[arg(short, long)]
    metric: String,
    /// The labels of the first rows
    #[arg(short, long, num_args = 1..)]
    labels: Vec<String>,
    /// Their call counts
    #[arg(short, long, num_args = 1..)]
    counts: Vec<u64>,
    /// Their depths
    #[arg(short, long, num_args = 1..)]
    depths: Vec<u64>,
    /// Print the rows
    #[arg(short, long)]
    print: bool,
}

pub(crate) fn validate(args: &Args) -> Result<Validation, String> {
    let expected = rows::expected(&args.labels, &args.counts, &args.depths)?;
    let (mut trace, mut result) = (Trace::default(), Validation::default());
    let input =
        input::text(&args.input, &ProgressBar::hidden()).map_err(|error| error.to_string())?;
    let metrics = timemory::metrics(input, &mut trace);
    result.note_damage(&trace);
    if !result.failures.is_empty() {
        return Ok(result);
    }
    let metric = metrics.iter().find(|metric| metric.name == args.metric).ok_or_else(|| {
        let names: Vec<&str> = metrics.iter().map(|metric| metric.name.as_str()).collect();
        format!("the file has no metric {:?}; it has: {}", args.metric, names.join(", "))
    })?;
    let graph = metric
        .lists
        .first()
        .filter(|graph| !graph.is_empty())
        .ok_or("the first rank's graph is empty or absent")?;
    let row = |row| unindent(row).ok_or("a row lacks its count or its depth");
    let actual = graph.iter().map(row).collect::<Result<Vec<_>, _>>()?;
    result.lines.extend(actual.iter().filter(|_| args.print).map(Row::line));
    result.failures = rows::compare(&actual, &expected, |actual, expected| actual == expected);
    Ok(result)
}

/// A label that is not indented as its depth demands keeps its indentation, and so will not match.
fn unindent(row: &timemory::Row) -> Option<Row<'_>> {
    let (text, depth) = (row.indented(), row.depth?);
    let spaces = (text.len() - text.trim_start_matches(' ').len()) as u64;
    let nested = text
        .trim_start_matches(' ')
        .strip_prefix("|_")
        .filter(|_| depth > 0 && spaces == (depth - 1).saturating_mul(2));
    Some(Row { label: nested.unwrap_or(text), count: row.calls?, depth })
}

//! `checker perfetto`, for validate-perfetto-proto.py.

use std::path::PathBuf;

use indicatif::ProgressBar;
use wildmatch::WildMatchPattern;

use super::Validation;
use super::rows::{self, Row};
use crate::read::perfetto::{self, Track, Tracks};
use crate::read::{input, sniff};
use tracewitness_report::words::name;
use tracewitness_trace::collections::{IndexMap, List};
use tracewitness_trace::{Format, Trace};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The Perfetto trace
    #[arg(short, long, value_name = "FILE")]
    pub(crate) input: PathBuf,
    /// Count only slices of these categories
    #[arg(short = 'm', long, num_args = 1..)]
    categories: Vec<String>,
    /// The expected names
    #[arg(short, long, num_args = 1..)]
    labels: Vec<String>,
    /// Parts of the expected names, instead of --labels
    #[arg(short = 's', long, num_args = 1..)]
    label_substrings: Vec<String>,
    /// The number of slices of each
    #[arg(short, long, num_args = 1..)]
    counts: Vec<u64>,
    /// The depth of each; with this, the rows must come in the given order
    #[arg(short, long, num_args = 1..)]
    depths: Vec<u64>,
    /// Names of slice arguments
    #[arg(long, num_args = 0..)]
    key_names: Vec<String>,
    /// How often each of them must occur
    #[arg(long, num_args = 0..)]
    key_counts: Vec<u64>,
    /// Parts of the names of counter tracks, whose values must add up to more than 0
    #[arg(long, num_args = 0..)]
    counter_names: Vec<String>,
    /// Each of those tracks must have an even number of samples, the last being 0
    #[arg(long)]
    check_counter_pairing: bool,
    /// Those tracks need only exist
    #[arg(long)]
    counter_names_presence_only: bool,
    /// Print the rows
    #[arg(short, long)]
    print: bool,
    /// Accepted and ignored: no trace_processor is needed
    #[arg(short, long = "trace_processor_shell", value_name = "PATH")]
    trace_processor_shell: Option<PathBuf>,
}

pub(crate) fn validate(args: &Args) -> Result<Validation, String> {
    if !args.labels.is_empty() && !args.label_substrings.is_empty() {
        return Err("give either --labels or --label-substrings, not both".into());
    }
    if args.key_names.len() != args.key_counts.len() {
        return Err("the same number of key names and key counts must be given".into());
    }
    if let Some(reason) =
        sniff::is_not(&args.input, Format::Perfetto).map_err(|error| error.to_string())?
    {
        return Err(format!("malformed: {reason}"));
    }
    let (mut trace, mut result) = (Trace::default(), Validation::default());
    let input =
        input::bytes(&args.input, &ProgressBar::hidden()).map_err(|error| error.to_string())?;
    let tracks = perfetto::tracks(input, &mut trace);
    result.note_damage(&trace);

    let actual = tally(&trace, &tracks, &args.categories);
    result.lines.extend(actual.iter().filter(|_| args.print).map(Row::line));
    result.failures.extend(slices(args, &actual)?);
    for (key, &expected) in args.key_names.iter().zip(&args.key_counts) {
        let count = trace.texts.find(key).map_or(0, |key| tracks.annotations.count(key));
        let line = format!("Number of entries with {key} = {count} (expected: {expected})");
        if count == expected { &mut result.lines } else { &mut result.failures }.push(line);
    }
    result
        .failures
        .extend(args.counter_names.iter().flat_map(|part| counters(args, &tracks, part)));
    Ok(result)
}

/// Slices by name and depth, in order of the name's first appearance, then of the depth's.
fn tally<'t>(trace: &'t Trace, tracks: &Tracks, categories: &[String]) -> Vec<Row<'t>> {
    let slices = tracks.by_uuid.values().flat_map(|track| &track.slices);
    let mut slices: List<_> = slices.map(|slice| (slice.start, slice.depth, slice.label)).collect();
    slices.sort_by_key(|&(start, depth, _)| (start, depth));
    let mut names: IndexMap<&str, IndexMap<u32, u64>> = IndexMap::default();
    for (_, depth, label) in &slices {
        let (category, name) = (trace.category(label), trace.name(label));
        if categories.is_empty() || categories.iter().any(|wanted| wanted == category) {
            *names.entry(name).or_default().entry(depth).or_default() += 1;
        }
    }
    let rows = |(label, depths): (&'t str, IndexMap<u32, u64>)| {
        depths.into_iter().map(move |(depth, count)| Row { label, count, depth: depth.into() })
    };
    names.into_iter().flat_map(rows).collect()
}

fn slices(args: &Args, actual: &[Row<'_>]) -> Result<Vec<String>, String> {
    let (labels, fits): (_, fn(&str, &str) -> bool) = match args.labels.is_empty() {
        false => (&args.labels, |actual, expected| actual == expected),
        true => (&args.label_substrings, |actual, expected| actual.contains(expected)),
    };
    if !args.depths.is_empty() {
        return Ok(rows::compare(
            actual,
            &rows::expected(labels, &args.counts, &args.depths)?,
            fits,
        ));
    }
    if !args.counts.is_empty() && args.counts.len() != labels.len() {
        return Err("the same number of labels and counts must be given".into());
    }
    let mismatch =
        |(index, label): (usize, &String)| {
            let found: u64 =
                actual.iter().filter(|row| fits(row.label, label)).map(|row| row.count).sum();
            match args.counts.get(index) {
                Some(&count) => (found != count)
                    .then(|| format!("expected {count} {}, found {found}", name(label))),
                None => (found == 0)
                    .then(|| format!("expected at least one {}, found none", name(label))),
            }
        };
    Ok(labels.iter().enumerate().filter_map(mismatch).collect())
}

/// Track names are matched as by SQL's `LIKE '%part%'`.
fn counters(args: &Args, tracks: &Tracks, part: &str) -> Vec<String> {
    let like = WildMatchPattern::<'%', '_'>::new_case_insensitive(&format!("%{part}%"));
    let named = tracks
        .by_uuid
        .values()
        .filter(|track| track.is_counter)
        .filter_map(|t| Some((t.name.as_deref()?, t)));
    let matching: Vec<(&str, &Track)> = named.filter(|(name, _)| like.matches(name)).collect();
    let sum: f64 =
        matching.iter().flat_map(|(_, track)| &track.values).map(|sample| sample.1).sum();
    let mut failures = Vec::new();
    if matching.is_empty() {
        failures.push(format!("there is no counter like {}", name(part)));
    } else if !args.counter_names_presence_only && (sum.is_nan() || sum <= 0.0) {
        failures.push(format!("the counters like {} add up to {sum}", name(part)));
    }
    for (title, track) in matching.iter().filter(|_| args.check_counter_pairing) {
        let last = track.values.iter().max_by_key(|sample| sample.0).map_or(0.0, |sample| sample.1);
        if track.values.len() % 2 != 0 || last != 0.0 {
            failures.push(format!(
                "the counter {} is not paired: {} samples, the last being {last}",
                name(title),
                track.values.len()
            ));
        }
    }
    failures
}

//! `checker verify`: find ledgers and traces, pair them, judge each output, then the run.

mod alone;
mod conclude;
mod judge;
mod ledgers;
mod pairing;
mod runs;

use std::path::{Path, PathBuf};

use tracewitness_ledger::Layer;

use self::ledgers::Ledgers;
use crate::collections::HashSet;
use crate::error::Error;
use crate::profiler::Profilers;
use crate::read::{Format, Source};
use crate::report::{Evidence, Finding, Kind};
use crate::search::{Search, for_display, real_dir};
use crate::validate::rules::Rules;

/// rocprof-sys may put a dated directory below the one that it is given.
const OUTPUT_DEPTH: usize = 2;
/// EZTrace's anchor is `DIR/PROGRAM_trace/eztrace_log.otf2`.
const PARENT_DEPTH: usize = 3;

pub(crate) struct Options {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) profilers: Profilers,
    pub(crate) expect: Option<Vec<Layer>>,
    pub(crate) ignore: Vec<Format>,
    pub(crate) no_ledger: bool,
    /// Findings get their pictures.
    pub(crate) timelines: bool,
    pub(crate) rules: Option<Rules>,
    /// The caller has expectations of its own, so the lack of a ledger is no mistake.
    pub(crate) ledger_optional: bool,
}

pub(crate) fn verify(options: &Options) -> Result<Evidence, Error> {
    let mut search = Search::new(&options.ignore);
    options.paths.iter().try_for_each(|path| search.given(path))?;
    // Someone who names trace files wants those judged, and no others.
    let named_traces =
        options.paths.iter().any(|path| search.sources.iter().any(|s| s.files.contains(path)));
    let mut evidence = Evidence::default();
    let ledger_files = if options.no_ledger {
        Vec::new()
    } else {
        ledger_files(&mut search, options, named_traces)?
    };
    let judged = if ledger_files.is_empty() {
        if !(options.no_ledger
            || options.ledger_optional
            || options.expect.is_some()
            || options.rules.is_some())
        {
            let advice = "run a Tracewitness workload under the profiler, or pass --no-ledger to check the traces alone";
            return Err(Error::Usage(format!("no ledger was found in the given paths: {advice}")));
        }
        alone::check(&search, options, &mut evidence)?
    } else {
        let ledgers = Ledgers::open(&ledger_files, &options.paths, &mut evidence)?;
        evidence.workloads = ledgers.workloads();
        let given = search.sources.len();
        if !named_traces {
            search_elsewhere(&mut search, &ledgers, options);
        }
        let outputs = judge::all(&search.sources, given, &ledgers, options)?;
        let run = conclude::Run { ledgers: &ledgers, search: &search, options, named_traces };
        run.conclude(outputs, &mut evidence)?
    };
    if let Some(rules) = &options.rules {
        apply_rules(rules, &judged, &mut evidence)?;
    }
    evidence.not_checked.extend(search.not_checked());
    Ok(evidence)
}

/// A named ledger stands for its directory, and a named trace has its ledger beside it.
fn ledger_files(
    search: &mut Search<'_>,
    options: &Options,
    named_traces: bool,
) -> Result<Vec<PathBuf>, Error> {
    let mut files = search.ledgers.clone();
    for path in options.paths.iter().filter(|path| path.is_file()) {
        let beside = path.with_file_name("ledger.jsonl");
        if !files.contains(path) && beside.is_file() && !files.contains(&beside) {
            files.push(beside);
        } else if !named_traces {
            search.given(&for_display(&real_dir(path)))?;
        }
    }
    Ok(files)
}

/// Follows the headers, and looks in the parent of a rank's directory that has no trace.
fn search_elsewhere(search: &mut Search<'_>, ledgers: &Ledgers, options: &Options) {
    let given: Vec<PathBuf> =
        options.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut searched = HashSet::default();
    let mut is_new = |dir: &Path| {
        !given.iter().any(|path| dir.starts_with(path)) && searched.insert(dir.to_owned())
    };
    for dir in
        ledgers.judged().filter_map(|ledger| ledger.output_dir.as_ref()).filter(|dir| is_new(dir))
    {
        search.elsewhere(&for_display(dir), OUTPUT_DEPTH);
    }
    let readable =
        search.sources.iter().chain(&search.ignored).filter(|s| s.format.converted().is_none());
    let dirs: Vec<PathBuf> = readable.map(|source| real_dir(source.path())).collect();
    let occupied: HashSet<&Path> = dirs.iter().flat_map(|dir| dir.ancestors()).collect();
    let has_trace = |dir: &PathBuf| occupied.contains(dir.as_path());
    let bare = ledgers
        .judged()
        .filter(|l| !has_trace(&l.dir) && !l.output_dir.as_ref().is_some_and(has_trace));
    for parent in bare.filter_map(|ledger| ledger.dir.parent()).filter(|dir| is_new(dir)) {
        search.elsewhere(&for_display(parent), PARENT_DEPTH);
    }
}

/// A source that was judged, and its rank if it has just one.
type Judged = (Source, Option<u32>);

/// Every database must pass, not just one of them.
fn apply_rules(rules: &Rules, judged: &[Judged], evidence: &mut Evidence) -> Result<(), Error> {
    let databases: Vec<&Judged> =
        judged.iter().filter(|(source, _)| source.format == Format::Rocpd).collect();
    if databases.is_empty() {
        let finding =
            Finding::error(Kind::Rule, 0, "--rules needs a rocpd database, and there is none");
        evidence.findings.push(finding.advising("have the profiler write rocpd too"));
    }
    for (source, rank) in databases {
        let failures =
            rules.apply(source.path())?.into_iter().filter_map(|outcome| outcome.failure());
        evidence.findings.extend(
            failures.map(|message| Finding::error(Kind::Rule, 1, message).at(*rank, source.path())),
        );
    }
    Ok(())
}

//! What the ledgers say about the workload itself, with or without a profiler.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use tracewitness_ledger::{Header, Reader, Summary};
use tracewitness_report::words::counted;
use tracewitness_report::{Finding, Kind, safe};

use crate::base::plain;
use crate::stored::{Expectations, FinishedJob, Invocation, Problem, ProblemKind};

/// The phase that the witness begins once MPI has told it the rank.
const MPI_RUNS: &str = "run";

/// What is wrong, once for all the ranks that it concerns.
pub(super) fn problems(out: &Path, job: &FinishedJob) -> Vec<Problem> {
    let expected = &job.spec.expectations;
    let mut problems: Vec<(Problem, usize)> = Vec::new();
    for (rank, ledger) in (0..).zip(&expected.ledgers) {
        let Err(problem) = check(&out.join(ledger), rank, expected, job.ending.shards.is_some())
        else {
            continue;
        };
        match problems.iter_mut().find(|(first, _)| first.kind == problem.kind) {
            Some((_, more)) => *more += 1,
            None => problems.push((problem, 0)),
        }
    }
    let with_others = |(first, more): (Problem, usize)| match more {
        0 => first,
        _ => first.kind.because(format!(
            "{}; likewise {}",
            first.message,
            counted(more, "more rank")
        )),
    };
    problems.into_iter().map(with_others).collect()
}

/// The shards of a large case have read every line, and report those that are damaged.
fn check(path: &Path, rank: u32, expected: &Expectations, is_large: bool) -> Result<(), Problem> {
    use ProblemKind::{IncompleteLedger, NoLedger, SmallTeam, WrongPlacement, WrongResult};
    let problem = |kind: ProblemKind, text: String| kind.because(format!("rank {rank} {text}"));
    let file = plain::open(path).map_err(|_| problem(NoLedger, "wrote no ledger".into()))?;
    let damaged = |error| problem(IncompleteLedger, format!("left a damaged ledger: {error}"));
    let reader = Reader::new(file).map_err(damaged)?;
    let (header, ranks) = (reader.header(), expected.ledgers.len());
    if (header.rank, header.size as usize) != (rank, ranks) {
        return Err(problem(
            WrongPlacement,
            format!(
                "ran as rank {} of {}, but {ranks} were asked for; does the site's launcher belong to the workload's MPI?",
                header.rank, header.size
            ),
        ));
    }
    // The witness sees the arguments at the first MPI call, and a program may have cut them up.
    let asked = expected.invocation.as_ref().filter(|_| !expected.witnessed);
    if let Some(text) = asked.and_then(|asked| other_arguments(header, asked)) {
        return Err(problem(ProblemKind::WrongArguments, text));
    }

    if is_large && looks_sound(path, expected.threads).unwrap_or(false) {
        return Ok(());
    }
    let summary = Summary::of(reader);
    if expected.witnessed && summary.last_phase.as_deref() != Some(MPI_RUNS) {
        let why = summary.stopped().unwrap_or(
            "it did not see MPI_Init return, or this MPI has the ABI of neither Open MPI nor MPICH",
        );
        let message = format!("the witness could not record rank {rank}: {why}");
        return Err(ProblemKind::Setup.because(message));
    }
    if let Some(finding) = Finding::of_ledger(&summary).pop() {
        let kind = if finding.kind() == Kind::WrongResult { WrongResult } else { IncompleteLedger };
        return Err(kind.because(finding.at(Some(rank), path).message()));
    }
    let (team, threads) = (summary.team_size(), expected.threads);
    if (1..threads as usize).contains(&team) {
        return Err(problem(
            SmallTeam,
            format!("had a team of {team}, but {threads} threads were asked for"),
        ));
    }
    Ok(())
}

/// Whether a ledger's last line says that all went well, and its first lines show the whole team.
fn looks_sound(path: &Path, threads: u32) -> Option<bool> {
    const START: u64 = 1 << 20;
    const END: u64 = 256;
    let mut file = plain::open(path).ok()?;
    if threads > 1
        && Summary::of(Reader::new((&file).take(START)).ok()?).team_size() < threads as usize
    {
        return Some(false);
    }
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(END))).ok()?;
    let end = io::read_to_string(file).ok()?;
    let last: serde_json::Value = serde_json::from_str(end.lines().last()?).ok()?;
    Some(last["end"] == "ok")
}

/// A workload that is a script starts another program, whose arguments are its own affair. A
/// rewritten program has the workload's name and an extension.
fn other_arguments(header: &Header, asked: &Invocation) -> Option<String> {
    let (program, args) = header.argv.split_first()?;
    let names = [Path::new(program).file_name(), Path::new(program).file_stem()];
    (args != asked.args && names.contains(&Some(asked.program.as_ref()))).then(|| {
        format!("got the arguments `{}`, not `{}`", safe::command(args), safe::command(&asked.args))
    })
}

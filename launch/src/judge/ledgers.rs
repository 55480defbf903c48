//! What the ledgers say about the workload itself, with or without a profiler.

use std::fs::File;
use std::path::Path;

use tracewitness_ledger::{Header, Outcome, Reader, Summary};

use crate::base::text;
use crate::stored::{Expectations, Invocation, Problem, ProblemKind};

/// What is wrong, once for all the ranks that it concerns.
pub(super) fn problems(out: &Path, expected: &Expectations) -> Vec<Problem> {
    let mut problems: Vec<(Problem, Vec<usize>)> = Vec::new();
    for (rank, ledger) in expected.ledgers.iter().enumerate() {
        let Err(problem) = check(&out.join(ledger), rank, expected) else { continue };
        match problems.iter_mut().find(|(known, _)| *known == problem) {
            Some((_, ranks)) => ranks.push(rank),
            None => problems.push((problem, vec![rank])),
        }
    }
    let with_ranks = |(problem, ranks): (Problem, Vec<usize>)| {
        problem.kind.because(format!("{} {}", name(&ranks), problem.message))
    };
    problems.into_iter().map(with_ranks).collect()
}

fn name(ranks: &[usize]) -> String {
    const MOST_NAMED: usize = 4;
    let named: Vec<String> = ranks.iter().take(MOST_NAMED).map(usize::to_string).collect();
    match ranks.len() {
        1 => format!("rank {}", named[0]),
        ..=MOST_NAMED => format!("ranks {}", named.join(", ")),
        all => format!("ranks {} and {} more", named.join(", "), all - MOST_NAMED),
    }
}

fn check(path: &Path, rank: usize, expected: &Expectations) -> Result<(), Problem> {
    use ProblemKind::{IncompleteLedger, NoLedger, SmallTeam, WrongPlacement, WrongResult};
    let damaged = |why: &str| IncompleteLedger.because(format!("left a damaged ledger: {why}"));
    let file = File::open(path).map_err(|_| NoLedger.because("wrote no ledger"))?;
    let reader = Reader::new(file).map_err(|error| damaged(&error.to_string()))?;
    let (header, ranks) = (reader.header(), expected.ledgers.len());
    if (header.rank as usize, header.size as usize) != (rank, ranks) {
        return Err(WrongPlacement.because(format!(
            "ran as rank {} of {}, but {ranks} were asked for; does the site's launcher belong to the workload's MPI?",
            header.rank, header.size
        )));
    }
    expected.invocation.iter().try_for_each(|asked| check_arguments(header, asked))?;

    let summary = Summary::of(reader);
    let (team, threads) = (summary.team_size(), expected.threads);
    match (&summary.outcome, &summary.last_phase) {
        (Some(Outcome::WrongResult(message)), _) => {
            Err(WrongResult.because(format!("computed a wrong result: {message}")))
        }
        (Some(_), _) if (1..threads as usize).contains(&team) => Err(SmallTeam
            .because(format!("had a team of {team}, but {threads} threads were asked for"))),
        (Some(_), _) => summary.bad_lines.map_or(Ok(()), |bad| Err(damaged(&bad.first))),
        (None, Some(phase)) => {
            Err(IncompleteLedger.because(format!("stopped in the phase `{phase}`")))
        }
        (None, None) => Err(IncompleteLedger.because("stopped before the first phase")),
    }
}

/// A workload that is a script starts another program, whose arguments are its own affair. A
/// rewritten program has the workload's name and an extension.
fn check_arguments(header: &Header, asked: &Invocation) -> Result<(), Problem> {
    let Some((program, args)) = header.argv.split_first() else { return Ok(()) };
    let names = [Path::new(program).file_name(), Path::new(program).file_stem()];
    if args == asked.args || !names.contains(&Some(asked.program.as_ref())) {
        return Ok(());
    }
    let [got, asked] = [args, &asked.args].map(text::quote_all);
    Err(ProblemKind::WrongArguments.because(format!("got the arguments `{got}`, not `{asked}`")))
}

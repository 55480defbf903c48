//! What the ledgers say about the workload itself, with or without a profiler.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use tracewitness_ledger::{Line, Outcome, Reader};

use crate::plan::Expectations;

pub(super) const NO_LEDGER: &str = "wrote no ledger";

/// What is wrong, once for all the ranks that it concerns.
pub(super) fn problems(out: &Path, expected: &Expectations) -> Vec<String> {
    let ledgers = &expected.ledgers;
    let mut problems: Vec<(String, Vec<usize>)> = Vec::new();
    for (rank, ledger) in ledgers.iter().enumerate() {
        let Err(problem) = check(&out.join(ledger), rank, expected) else { continue };
        match problems.iter_mut().find(|(known, _)| *known == problem) {
            Some((_, ranks)) => ranks.push(rank),
            None => problems.push((problem, vec![rank])),
        }
    }
    problems.iter().map(|(problem, ranks)| format!("{} {problem}", name(ranks))).collect()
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

fn check(path: &Path, rank: usize, expected: &Expectations) -> Result<(), String> {
    let ranks = expected.ledgers.len();
    let file = File::open(path).map_err(|_| NO_LEDGER)?;
    let damaged = |error| format!("left a damaged ledger: {error}");
    let reader = Reader::new(file).map_err(damaged)?;
    let header = reader.header();
    if (header.rank as usize, header.size as usize) != (rank, ranks) {
        return Err(format!(
            "ran as rank {} of {}, but {ranks} were asked for",
            header.rank, header.size
        ));
    }
    let (mut phase, mut end, mut damage) = (None, None, None);
    let mut team = HashSet::new();
    let visit = |line: Result<Line<'_>, _>| match line {
        Ok(Line::Phase(name, _)) => phase = Some(name),
        Ok(Line::End(outcome, _)) => end = Some(outcome),
        Ok(Line::Event(event)) if event.encloses => team.extend(event.tid),
        Ok(_) => {}
        Err(error) => _ = damage.get_or_insert(error),
    };
    reader.for_each(visit).map_err(damaged)?;
    match (end, phase) {
        (Some(Outcome::WrongResult(message)), _) => {
            Err(format!("computed a wrong result: {message}"))
        }
        (Some(_), _) if (1..expected.threads as usize).contains(&team.len()) => Err(format!(
            "had a team of {}, but {} threads were asked for",
            team.len(),
            expected.threads
        )),
        (Some(_), _) => damage.map_or(Ok(()), |error| Err(damaged(error))),
        (None, Some(phase)) => Err(format!("stopped in the phase `{phase}`")),
        (None, None) => Err("stopped before the first phase".into()),
    }
}

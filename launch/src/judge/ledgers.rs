//! What the ledgers say about the workload itself, with or without a profiler.

use std::fs::File;
use std::path::Path;

use tracewitness_ledger::{Line, Outcome, Reader};

/// What is wrong, once for all the ranks that it concerns.
pub(super) fn problems(out: &Path, ledgers: &[String]) -> Vec<String> {
    let mut problems: Vec<(String, Vec<usize>)> = Vec::new();
    for (rank, ledger) in ledgers.iter().enumerate() {
        let Err(problem) = check(&out.join(ledger), rank, ledgers.len()) else { continue };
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

fn check(path: &Path, rank: usize, ranks: usize) -> Result<(), String> {
    let file = File::open(path)
        .map_err(|_| "wrote no ledger (a program that has none needs `ledger: false`)")?;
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
    let visit = |line: Result<Line<'_>, _>| match line {
        Ok(Line::Phase(name, _)) => phase = Some(name),
        Ok(Line::End(outcome, _)) => end = Some(outcome),
        Ok(_) => {}
        Err(error) => _ = damage.get_or_insert(error),
    };
    reader.for_each(visit).map_err(damaged)?;
    match (end, phase) {
        (Some(Outcome::WrongResult(message)), _) => {
            Err(format!("computed a wrong result: {message}"))
        }
        (Some(_), _) => damage.map_or(Ok(()), |error| Err(damaged(error))),
        (None, Some(phase)) => Err(format!("stopped in the phase `{phase}`")),
        (None, None) => Err("stopped before the first phase".into()),
    }
}

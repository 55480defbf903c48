//! Samples, against the processor time that the workload planted in its functions.

use super::{Comparison, Subject};
use crate::report::timeline::{Axis, Bar, Mark, Row, Timeline};
use crate::report::words::{self, counted};
use crate::report::{Finding, Kind, NotChecked};

/// The most that a right profile may fail by chance.
const FALSE_ALARM_RATE: f64 = 1.0 / 2000.0;
/// With fewer, a profile that swaps shares of 30% and 20% would pass too often.
const FEWEST_SAMPLES: u64 = 600;

/// One planted function.
struct Share<'a> {
    name: &'a str,
    /// Its part of the planted time.
    real: f64,
    samples: u64,
}

pub(super) fn compare(subject: &Subject<'_>, result: &mut Comparison) {
    let Subject { reading, process, truth, header, .. } = *subject;
    let planted = &truth.facts.planted;
    let is_sample = |category| reading.profiler.is_sample(reading.format, category);
    if planted.is_empty() || !reading.trace.labels().any(|(category, _)| is_sample(category)) {
        let reason = "the planted time: this output has no samples";
        result.not_checked.extend((!planted.is_empty()).then(|| NotChecked::new(reason)));
        return;
    }
    let time: f64 = planted.values().map(|&cpu| cpu as f64).sum();
    let mut shares: Vec<Share<'_>> = planted
        .iter()
        .map(|(name, &cpu)| Share { name, real: cpu as f64 / time, samples: 0 })
        .collect();
    let share_of =
        |(category, frame)| planted.get_index_of(symbol(frame)).filter(|_| is_sample(category));
    let share_of: Vec<Option<usize>> = reading.trace.labels().map(share_of).collect();
    for (label, count) in process.occurrences() {
        if let Some(share) = share_of[label as usize].map(|index| &mut shares[index]) {
            share.samples = share.samples.saturating_add(count);
        }
    }

    let total = shares.iter().fold(0, |sum, share| share.samples.saturating_add(sum));
    let rank = header.rank;
    if total < FEWEST_SAMPLES {
        let message = format!(
            "rank {rank}: the planted functions, which ran for {}, have {}; a verdict needs {FEWEST_SAMPLES}",
            words::duration(time as i64),
            counted(total, "sample"),
        );
        let advice = "sample more often or run for longer, and keep the program's symbols";
        result.findings.push(Finding::error(Kind::Sampling, total, message).advising(advice));
        return;
    }
    result.compared += shares.len() as u64;
    if shares.iter().any(|share| is_implausible(share, total, shares.len())) {
        let describe = |share: &Share<'_>| {
            let (given, real) = (100.0 * share.samples as f64 / total as f64, 100.0 * share.real);
            format!("{} has {given:.0}% of them and took {real:.0}%", words::name(share.name))
        };
        let shown: Vec<String> = shares.iter().take(5).map(describe).collect();
        let message = format!(
            "rank {rank}: {total} samples do not match where the time went: {}",
            words::some_of(&shown, shares.len() as u64, "; ")
        );
        let timeline = subject.with_timelines.then(|| picture(&shares, total));
        result
            .findings
            .push(Finding { timeline, ..Finding::error(Kind::Sampling, total, message) });
    }
}

/// A frame's function, without any arguments or source position after it.
fn symbol(frame: &str) -> &str {
    frame.split(['(', ' ']).next().unwrap_or(frame)
}

/// By Chernoff's bound, `n` independent samples give a share that is this far off, or further, with
/// a probability of at most 2 exp(-n D), where D is the relative entropy. A timer's samples vary
/// less than independent ones.
fn is_implausible(share: &Share<'_>, total: u64, functions: usize) -> bool {
    let given = share.samples as f64 / total as f64;
    let term = |q: f64, p: f64| if q > 0.0 { q * (q / p).ln() } else { 0.0 };
    let entropy = term(given, share.real) + term(1.0 - given, 1.0 - share.real);
    total as f64 * entropy > (2.0 * functions as f64 / FALSE_ALARM_RATE).ln()
}

fn picture(shares: &[Share<'_>], total: u64) -> Timeline {
    let row = |label: &str, part: &dyn Fn(&Share<'_>) -> (f64, Mark)| {
        let mut end = 0;
        let bar = |share: &Share<'_>| {
            let (start, (part, mark)) = (end, part(share));
            end += (1000.0 * part).round() as i64;
            Bar::new(share.name, (start, end), mark)
        };
        Row { label: label.to_owned(), bars: shares.iter().map(bar).collect() }
    };
    let sampled = |share: &Share<'_>| {
        let wrong = is_implausible(share, total, shares.len());
        (share.samples as f64 / total as f64, if wrong { Mark::Wrong } else { Mark::Right })
    };
    let rows = vec![row("ledger", &|share| (share.real, Mark::Right)), row("samples", &sampled)];
    Timeline { axis: Axis::Permille, window: (0, 1000), rows, spread: Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLANTED: [f64; 3] = [0.5, 0.3, 0.2];

    /// The exact chance that `n` independent samples of a `split` fail against the planted one.
    fn chance_of_failing(split: [f64; 3], n: u64) -> f64 {
        let logs = (0..=n).scan(0.0, |sum, k| {
            *sum += (k.max(1) as f64).ln();
            Some(*sum)
        });
        let log_factorial: Vec<f64> = logs.collect();
        let outcomes = (0..=n).flat_map(|a| (0..=n - a).map(move |b| [a, b, n - a - b]));
        let fails = |counts: &[u64; 3]| {
            let share = |i: usize| Share { name: "", real: PLANTED[i], samples: counts[i] };
            (0..3).any(|i| is_implausible(&share(i), n, 3))
        };
        let chance = |counts: [u64; 3]| {
            let term =
                |i: usize| counts[i] as f64 * split[i].ln() - log_factorial[counts[i] as usize];
            (log_factorial[n as usize] + (0..3).map(term).sum::<f64>()).exp()
        };
        outcomes.filter(fails).map(chance).sum()
    }

    #[test]
    fn a_right_split_fails_less_than_once_in_1000_and_a_wrong_one_nearly_always() {
        for n in [FEWEST_SAMPLES, 1500] {
            assert!(chance_of_failing(PLANTED, n) < 0.001);
            assert!(chance_of_failing([0.5, 0.2, 0.3], n) > 0.95);
            assert!(chance_of_failing([1.0 / 3.0; 3], n) > 0.999);
        }
    }
}

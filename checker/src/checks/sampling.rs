//! Samples, against the processor time that the workload planted in its functions.

use tracewitness_report::timeline::{Axis, Bar, Mark, Row, Timeline};
use tracewitness_report::{Cause, Finding, NotChecked, Reason, SampleShare};
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{LabelId, Time, time};

use crate::subject::Subject;

/// The most that a right profile may fail by chance.
const FALSE_ALARM_RATE: f64 = 1.0 / 2000.0;
/// With fewer, a profile that swaps shares of 30% and 20% would pass too often.
const FEWEST_SAMPLES: u64 = 600;
/// The processor time that a process may use before its ledger begins and after it ends.
const START_UP: Time = 2_000_000_000;
const SHARES_SHOWN: usize = 5;

/// One planted function.
struct Share<'a> {
    name: &'a str,
    /// Its part of the planted time.
    real: f64,
    samples: u64,
}

/// What the samples showed.
#[derive(Default)]
pub(super) struct Sampled {
    /// How many planted functions were judged.
    pub(super) compared: u64,
    pub(super) finding: Option<Finding>,
    pub(super) not_checked: Option<NotChecked>,
}

pub(super) fn check(subject: &Subject<'_>) -> Sampled {
    let planted = &subject.truth.summary.planted;
    if planted.is_empty() || !subject.reading.has_samples() {
        let not_checked = (!planted.is_empty()).then(|| NotChecked::new(Reason::NoSamples));
        return Sampled { not_checked, ..Sampled::default() };
    }
    let planted_ns = time(planted.values().fold(0, |sum: u64, &cpu| sum.saturating_add(cpu)));
    let (shares, commonest) = count(subject, planted_ns);
    let total = shares.iter().fold(0, |sum, share| share.samples.saturating_add(sum));
    let single = subject.process.samples.unwrap_or_default();
    let samples = single.total.max(commonest);
    // At the planted functions' rate, the other samples stand for this much time.
    let elsewhere = single.total.saturating_sub(total) as f64 / total as f64 * planted_ns as f64;
    let lasted = subject.truth.span().map_or(0, |(start, end)| end - start);
    let has_no_room =
        elsewhere > (2 * (lasted - planted_ns).max(0)).saturating_add(START_UP) as f64;
    let unjudged =
        |cause, count| Sampled { finding: Some(Finding::new(cause, count)), ..Sampled::default() };
    if single.repeated > single.total / 100 {
        return unjudged(Cause::SamplesRepeated { samples }, single.repeated);
    } else if samples >= FEWEST_SAMPLES
        && (total < samples / 10 && total < FEWEST_SAMPLES || has_no_room)
    {
        return unjudged(Cause::SamplesElsewhere { samples, planted_ns }, total);
    } else if total < FEWEST_SAMPLES {
        return unjudged(Cause::TooFewSamples { planted_ns, needed: FEWEST_SAMPLES }, total);
    }
    let finding =
        shares.iter().any(|share| is_implausible(share, total, shares.len())).then(|| {
            let percent = |part: f64| (100.0 * part).round() as u8;
            let shown = |share: &Share<'_>| SampleShare {
                name: share.name.to_owned(),
                expected: percent(share.real),
                actual: percent(share.samples as f64 / total as f64),
            };
            let first = shares.iter().take(SHARES_SHOWN).map(shown).collect();
            let finding = Finding::new(
                Cause::WrongSampleShares { first, functions: shares.len() as u64 },
                total,
            );
            Finding {
                timeline: subject.with_timelines.then(|| picture(&shares, total).into()),
                ..finding
            }
        });
    Sampled {
        compared: shares.len() as u64,
        finding,
        not_checked: Some(NotChecked::new(Reason::OnlySampleShares)),
    }
}

/// The samples of each planted function, and of the commonest of all functions.
fn count<'a>(subject: &Subject<'a>, planted_ns: Time) -> (Vec<Share<'a>>, u64) {
    let (reading, planted) = (subject.reading, &subject.truth.summary.planted);
    let mut samples: IdVec<LabelId, u64> = reading.layers.iter().map(|_| 0).collect();
    for (label, count) in subject.process.occurrences() {
        samples[label] = samples[label].saturating_add(count);
    }
    let share = |(name, &cpu): (&'a String, _)| Share {
        name,
        real: cpu as f64 / planted_ns as f64,
        samples: 0,
    };
    let (mut shares, mut commonest): (Vec<Share<'a>>, u64) =
        (planted.iter().map(share).collect(), 0);
    for (label, &count) in samples.iter_enumerated().filter(|(label, _)| reading.is_sample(*label))
    {
        commonest = commonest.max(count);
        if let Some(index) = planted.get_index_of(symbol(reading.trace.name(label))) {
            shares[index].samples = shares[index].samples.saturating_add(count);
        }
    }
    (shares, commonest)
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

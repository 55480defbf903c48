//! Which of a profiler's costs have changed by more than noise.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use strum::VariantArray;

use super::{Comparison, Kind};
use crate::stored::{Cost, Entry, Figure, Measure};

/// With fewer, all rounds of one run are too often above all of the other by chance.
const FEWEST_ROUNDS: usize = 3;
/// No profiler makes a program this much faster, so other work slowed the baseline of that round.
const IMPOSSIBLE_SLOWDOWN: f64 = 0.8;
/// Baselines whose speeds differ by more did not have the same machine.
const MOST_BASELINE_RATIO: f64 = 1.5;

/// One case's cost in both runs.
struct Pair<'r> {
    id: &'r str,
    old: &'r Cost,
    new: &'r Cost,
}

/// `cases` has the old and the new attempts at each case.
pub(super) fn compare(cases: &[(&[&Entry], &[&Entry])], into: &mut Comparison) {
    let mut series: BTreeMap<Option<&str>, Vec<Pair<'_>>> = BTreeMap::new();
    for &(old, new) in cases {
        let Entry { id, profiler, .. } = old[0];
        match [old, new].map(|all| all.iter().find_map(|entry| entry.verdict.cost.as_ref())) {
            [Some(_), None] => _ = into.add(Kind::Skipped, id, "its cost was not measured"),
            [Some(old), Some(new)] if old.rounds.min(new.rounds) < FEWEST_ROUNDS => {
                let why = format!("it takes {FEWEST_ROUNDS} rounds");
                into.differences.push(format!("{id}: its cost was not compared, as {why}"));
            }
            [Some(old), Some(new)] => {
                let pair = Pair { id, old, new };
                if pair.was_disturbed() {
                    let why = "the machine was not equally busy";
                    into.differences.push(format!("{id}: its times were not compared, as {why}"));
                }
                series.entry(profiler.as_deref()).or_default().push(pair);
            }
            _ => {}
        }
    }
    for pairs in series.values_mut() {
        pairs.sort_by(|a, b| a.old.events_per_second.total_cmp(&b.old.events_per_second));
        Measure::VARIANTS.iter().for_each(|&measure| compare_series(pairs, measure, into));
    }
}

/// A cost for each event shows at the highest rate, and a fixed one at most rates. A change at one
/// of the lower rates alone is chance.
fn compare_series(by_rate: &[Pair<'_>], measure: Measure, into: &mut Comparison) {
    let changes: Vec<(&Pair<'_>, Ordering)> =
        by_rate.iter().filter_map(|pair| Some((pair, pair.change(measure)?))).collect();
    for (direction, kind) in [(Ordering::Greater, Kind::Slowed), (Ordering::Less, Kind::Cheaper)] {
        let moved: Vec<_> = changes.iter().filter(|change| change.1 == direction).collect();
        let Some((pair, _)) = moved.last() else { continue };
        if by_rate.last().is_some_and(|last| last.id == pair.id) || 2 * moved.len() > by_rate.len()
        {
            let (old, new) = (measure.text(pair.old), measure.text(pair.new));
            let rates = match by_rate.len() {
                1 => String::new(),
                all => format!("; at {} of {all} rates", moved.len()),
            };
            into.add(kind, pair.id, format!("{measure}: {old} became {new}{rates}"));
        }
    }
}

impl Pair<'_> {
    fn was_disturbed(&self) -> bool {
        let ratio = self.old.events_per_second / self.new.events_per_second;
        let mut slowdowns = [self.old, self.new].into_iter().filter_map(|cost| cost.slowdown);
        ratio.max(ratio.recip()) > MOST_BASELINE_RATIO
            || slowdowns.any(|slowdown| slowdown.low < IMPOSSIBLE_SLOWDOWN)
    }

    /// The new figure against the old one. The gap between the two ranges must be wider than either
    /// range, and than the least change that matters.
    fn change(&self, measure: Measure) -> Option<Ordering> {
        let (part, amount) = match measure {
            Measure::BytesPerEvent => (0.25, 4.0),
            Measure::PeakMemory => (0.25, 10.0),
            // It is the slowdown again, in other units.
            Measure::TimePerEvent | Measure::Seconds => return None,
            // It is the bytes per event again, if the events are known.
            Measure::TraceSize if self.old.bytes_per_event.is_some() => return None,
            Measure::TraceSize => (0.25, 0.1),
            // These are not the profiler's.
            Measure::BaselineSeconds | Measure::BaselinePeakMemory => return None,
            _ if self.was_disturbed() => return None,
            Measure::Slowdown => (0.2, 0.1),
            Measure::Startup | Measure::Finalisation => (0.5, 200.0),
        };
        let rose = |less: Figure, more: Figure| {
            let spread = (less.high - less.low).max(more.high - more.low);
            more.low - less.high > spread.max(part * less.median).max(amount)
        };
        let (old, new) = (measure.of(self.old)?, measure.of(self.new)?);
        Some(rose(old, new).cmp(&rose(new, old)))
    }
}

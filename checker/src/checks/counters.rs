//! Hardware counters whose values follow from a kernel's launch.

use tracewitness_report::{Cause, CounterValue, Finding, Reason};
use tracewitness_trace::collections::{IndexMap, IndexSet};
use tracewitness_trace::{Counter, Trace};

use super::faults::EXAMPLES;

/// The counters of the waves that a kernel starts.
const WAVES: [&str; 3] = ["SQ_WAVES", "SQ_WAVES_sum", "Wavefronts"];
/// Counters of cycles, which every kernel raises.
const CYCLES: [&str; 2] = ["GRBM_COUNT", "GRBM_GUI_ACTIVE"];
/// A GPU whose waves have 32 work-items can also run kernels that were compiled for 64.
const WIDE_WAVE: u64 = 64;
const NARROW_WAVE: u64 = 32;

/// The values that a count of waves can have, the likeliest first. `None` if some group is not full.
fn waves(trace: &Trace, counter: &Counter) -> Option<Vec<u64>> {
    let (items, group) =
        counter.launch.map(|launch| (launch.items.total(), launch.group.total()))?;
    let groups = items.checked_div(group).filter(|_| items % group == 0)?;
    let sizes = match wave_size(trace, counter) {
        Some(WIDE_WAVE) => &[WIDE_WAVE][..],
        Some(_) => &[NARROW_WAVE, WIDE_WAVE],
        None => &[WIDE_WAVE, NARROW_WAVE],
    };
    Some(sizes.iter().map(|&size| groups.saturating_mul(group.div_ceil(size))).collect())
}

fn wave_size(trace: &Trace, counter: &Counter) -> Option<u64> {
    trace.devices.get(counter.device?)?.wave_size
}

/// One finding for each counter that has wrong values, and what was not checked.
pub(crate) fn check(trace: &Trace) -> (Vec<Finding>, Vec<Reason>) {
    let (mut wrong, mut unchecked) = (IndexMap::<&str, Vec<_>>::default(), IndexSet::default());
    let mut lacks_wave_size = false;
    for counter in &trace.counters {
        let name = &trace.texts[counter.name];
        let is_of_waves = WAVES.contains(&name);
        let possible = is_of_waves.then(|| waves(trace, counter)).flatten();
        let is_right = match &possible {
            Some(possible) => possible.iter().any(|&value| value as f64 == counter.value),
            None if is_of_waves || CYCLES.contains(&name) => counter.value > 0.0,
            None => true,
        };
        lacks_wave_size |= possible.is_some() && wave_size(trace, counter).is_none();
        unchecked.extend(possible.is_none().then_some(name));
        if !is_right {
            wrong.entry(name).or_default().push(CounterValue {
                kernel: trace.texts[counter.kernel].to_owned(),
                actual: counter.value as u64,
                expected: possible.map(|possible| possible[0]),
            });
        }
    }
    let finding = |(name, mut first): (&str, Vec<CounterValue>)| {
        let count = first.len() as u64;
        first.truncate(EXAMPLES);
        Finding::new(Cause::WrongCounter { counter: name.to_owned(), first }, count)
    };
    let names = unchecked.into_iter().map(|name| Reason::CounterValue { counter: name.to_owned() });
    let not_checked = names.chain(lacks_wave_size.then_some(Reason::WaveSizeUnknown));
    (wrong.into_iter().map(finding).collect(), not_checked.collect())
}

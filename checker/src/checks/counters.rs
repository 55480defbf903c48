//! Hardware counters whose values follow from a kernel's launch.

use tracewitness_report::{Cause, CounterValue, Finding, Reason};
use tracewitness_trace::collections::{HashMap, HashSet, IndexMap, IndexSet, TextId};
use tracewitness_trace::{Counter, Launch, Size, Trace};

use super::faults::EXAMPLES;

/// The counters of the waves that a kernel starts.
const WAVES: [&str; 3] = ["SQ_WAVES", "SQ_WAVES_sum", "Wavefronts"];
/// Counters of cycles, which every kernel raises.
const CYCLES: [&str; 2] = ["GRBM_COUNT", "GRBM_GUI_ACTIVE"];
/// A GPU whose waves have 32 work-items can also run kernels that were compiled for 64.
const WIDE_WAVE: u64 = 64;
const NARROW_WAVE: u64 = 32;

/// The waves of a launch; `None` if some group is not full.
fn waves(counter: &Counter, wave_size: u64) -> Option<u64> {
    let (items, group) = totals(counter.launch?);
    let groups = items.checked_div(group).filter(|_| items % group == 0)?;
    Some(groups.saturating_mul(group.div_ceil(wave_size)))
}

/// For each kernel, how many more of its counts of waves fit wide waves than narrow ones.
fn votes(trace: &Trace) -> HashMap<(TextId, Option<u64>), i64> {
    let mut votes = HashMap::default();
    for counter in trace.counters.iter().filter(|c| WAVES.contains(&&trace.texts[c.name])) {
        let fits = |size| waves(&counter, size).is_some_and(|waves| waves as f64 == counter.value);
        *votes.entry((counter.kernel, counter.device)).or_default() +=
            i64::from(fits(WIDE_WAVE)) - i64::from(fits(NARROW_WAVE));
    }
    votes
}

fn totals(launch: Launch) -> (u64, u64) {
    (launch.items.total(), launch.group.total())
}

/// The totals of the launches that have a partial group on some axis, which the totals may hide.
fn ragged(trace: &Trace) -> HashSet<(u64, u64)> {
    let of_kernels =
        trace.processes.iter().flat_map(|p| p.work.pairs()).map(|(_, work)| work.launch);
    let launches = of_kernels.chain(trace.counters.iter().map(|counter| counter.launch)).flatten();
    let is_ragged = |launch: &Launch| match (launch.items, launch.group) {
        (Size::Each(items), Size::Each(group)) => {
            items.into_iter().zip(group).any(|(items, group)| items.checked_rem(group) != Some(0))
        }
        _ => false,
    };
    launches.filter(is_ragged).map(totals).collect()
}

fn wave_size(trace: &Trace, counter: &Counter) -> Option<u64> {
    trace.devices.get(counter.device?)?.wave_size
}

/// One finding for each counter that has wrong values, and what was not checked.
pub(crate) fn check(trace: &Trace) -> (Vec<Finding>, Vec<Reason>) {
    let (mut wrong, mut unchecked) =
        (IndexMap::<&str, (u64, Vec<_>)>::default(), IndexSet::default());
    if trace.counters.is_empty() {
        return Default::default();
    }
    let (votes, ragged, mut lacks_wave_size) = (votes(trace), ragged(trace), false);
    for counter in &trace.counters {
        let counter = &counter;
        let (name, stated) = (&trace.texts[counter.name], wave_size(trace, counter));
        let is_of_waves = WAVES.contains(&name);
        let is_wide = match (stated, votes.get(&(counter.kernel, counter.device)).unwrap_or(&0)) {
            (Some(NARROW_WAVE), votes) => *votes > 0,
            (Some(_), _) => true,
            (None, votes) => *votes >= 0,
        };
        let size = if is_wide { WIDE_WAVE } else { NARROW_WAVE };
        let expected = waves(counter, size).filter(|_| {
            is_of_waves && !counter.launch.is_some_and(|own| ragged.contains(&totals(own)))
        });
        let is_right = match expected {
            Some(expected) => expected as f64 == counter.value,
            None => counter.value > 0.0 || !is_of_waves && !CYCLES.contains(&name),
        };
        lacks_wave_size |= expected.is_some() && stated.is_none();
        unchecked.extend(expected.is_none().then_some(name));
        if !is_right {
            let (kernel, actual) = (trace.texts[counter.kernel].to_owned(), counter.value as u64);
            let (count, first) = wrong.entry(name).or_default();
            *count += 1;
            first.extend((first.len() < EXAMPLES).then_some(CounterValue {
                kernel,
                actual,
                expected,
            }));
        }
    }
    let finding = |(name, (count, first)): (&str, _)| {
        Finding::new(Cause::WrongCounter { counter: name.to_owned(), first }, count)
    };
    let names = unchecked.into_iter().map(|name| Reason::CounterValue { counter: name.to_owned() });
    let not_checked = names.chain(lacks_wave_size.then_some(Reason::WaveSizeUnknown));
    (wrong.into_iter().map(finding).collect(), not_checked.collect())
}

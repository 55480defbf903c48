//! Which events of the ledger and of the output can be compared at all.

use tracewitness_ledger::Layer;

use super::{Comparison, Subject};
use crate::collections::{HashSet, IndexSet};
use crate::profiler::{OwnEvents, plain_name};
use crate::report::NotChecked;
use crate::truth::{NONE, Truth};

/// How many names that the ledger never uses are listed for one output.
const UNWITNESSED_LISTED: usize = 50;
const UNWITNESSED: &str = "the ledger does not witness it";

pub(super) struct Scope {
    /// For each label of the trace, its name in the ledger, or [`NONE`].
    pub(super) names: Vec<u32>,
    /// For each lane of the ledger, whether the output must hold its events.
    pub(super) lanes: Vec<bool>,
    /// The labels whose events are only marks within the calls that they stand for.
    pub(super) marks: HashSet<u32>,
    /// For each of the ledger's names.
    pub(super) own_events: Vec<OwnEvents>,
}

impl Scope {
    pub(super) fn new(subject: &Subject<'_>, result: &mut Comparison) -> Self {
        let Subject { reading, process, truth, .. } = *subject;
        let mut used = vec![false; reading.layers.len()];
        process.occurrences().for_each(|(label, _)| used[label as usize] = true);
        let shown =
            reading.layers.iter().zip(&used).filter_map(|(layer, &used)| layer.filter(|_| used));
        // A profile without times cannot tell layers apart beyond those that its data lists.
        let carried = reading.profiler.layers(reading.format);
        let shown =
            shown.filter(|layer| !reading.format.has_counts_only() || carried.contains(layer));
        result.shown = shown.collect::<IndexSet<Layer>>().into_iter().collect();

        let lanes = lanes_in_scope(subject, result);
        let (mut unwitnessed, mut marks) = (IndexSet::default(), HashSet::default());
        let mut name_of = |label: u32| {
            let layer = reading.layers[label as usize];
            let text = plain_name(layer, reading.trace.words(label).1);
            let name = layer.and_then(|layer| {
                let aliased = || {
                    let (name, is_mark) =
                        reading.profiler.aliases(reading.trace, (layer, text)).find_map(
                            |(alias, is_mark)| Some((truth.find_name(layer, &alias)?, is_mark)),
                        )?;
                    marks.extend(is_mark.then_some(label));
                    Some(name)
                };
                truth.find_name(layer, text).or_else(aliased)
            });
            let is_sample =
                || reading.profiler.is_sample(reading.format, reading.trace.words(label).0);
            if name.is_none() && !is_sample() {
                unwitnessed.insert((layer, text));
            }
            name.filter(|&name| {
                truth.lanes_by_name[name as usize].iter().any(|&lane| lanes[lane as usize])
            })
        };
        let names =
            used.iter().zip(0..).map(|(&used, label)| used.then(|| name_of(label)).flatten());
        let names = names.map(|name| name.unwrap_or(NONE)).collect();

        let listed = unwitnessed.iter().take(UNWITNESSED_LISTED);
        result.not_checked.extend(
            listed.map(|&(layer, name)| NotChecked::new(UNWITNESSED).about(layer, Some(name))),
        );
        if unwitnessed.len() > UNWITNESSED_LISTED {
            let more = unwitnessed.len() - UNWITNESSED_LISTED;
            result.not_checked.push(NotChecked::new(format!(
                "{more} more names that the ledger does not witness"
            )));
        }
        let own_events = (0..truth.names.len() as u32).map(|name| {
            let name = truth.name(name);
            let in_ledger = |call: &str| truth.find_name(name.0, call);
            reading.profiler.own_events(reading.format, reading.trace, name, in_ledger)
        });
        Self { names, lanes, marks, own_events: own_events.collect() }
    }

    /// Whether an event without a partner lies where the runtime makes such events itself.
    pub(super) fn is_the_runtimes_own(
        &self,
        truth: &Truth,
        name: u32,
        (start, end): super::Span,
    ) -> bool {
        let brackets = |name: u32| {
            let lanes = truth.lanes_by_name[name as usize].iter();
            lanes.flat_map(|&lane| &truth.entries[truth.range(lane)])
        };
        match self.own_events[name as usize] {
            OwnEvents::Early => brackets(name).all(|entry| end < entry.t0),
            OwnEvents::During(call) => {
                brackets(call).any(|entry| entry.t0 <= start && end <= entry.t1)
            }
            OwnEvents::None | OwnEvents::First | OwnEvents::Any => false,
        }
    }
}

fn lanes_in_scope(subject: &Subject<'_>, result: &mut Comparison) -> Vec<bool> {
    let Subject { reading, truth, .. } = *subject;
    let (profiler, format) = (reading.profiler, reading.format);
    let mut left_out = IndexSet::default();
    let mut in_scope = |id: u32| {
        let lane = truth.lanes[id];
        let (layer, name) = truth.name(lane.name);
        let shown = result.shown.contains(&layer);
        if !shown && !profiler.layers(format).contains(&layer) {
            let only_here =
                if profiler.can_record(layer) { format!(" in {format}") } else { String::new() };
            left_out.insert((
                layer,
                None,
                format!("{} does not record it{only_here}", profiler.name),
            ));
        } else if let Some(reason) =
            profiler.unrecorded(format, reading.trace, (layer, name), lane.instant)
        {
            left_out.insert((layer, Some(name), reason));
        } else if shown {
            return true;
        } else {
            let count = truth.range(id).len() as u64;
            match result.absent.iter_mut().find(|absent| absent.0 == layer) {
                Some(absent) => absent.1 += count,
                None => result.absent.push((layer, count)),
            }
        }
        false
    };
    let lanes = (0..truth.lanes.len() as u32).map(&mut in_scope).collect();
    let entries = left_out
        .into_iter()
        .map(|(layer, name, why)| NotChecked::new(why).about(Some(layer), name));
    result.not_checked.extend(entries);
    lanes
}

//! Comparing a profile that has calls by name, and no times.

use super::scope::Scope;
use super::{Comparison, Subject};
use crate::profiler::OwnEvents;
use crate::report::{Finding, Kind, NotChecked, words};
use crate::truth::NONE;

pub(super) fn compare(subject: &Subject<'_>, scope: &Scope, result: &mut Comparison) {
    let Subject { truth, process, header, excusable, .. } = *subject;
    result
        .not_checked
        .push(NotChecked::new("it has counts only, so times, threads and arguments are unknown"));
    let mut counted = vec![0_u64; truth.names.len()];
    for (label, count) in
        process.occurrences().filter(|(label, _)| scope.names[*label as usize] != NONE)
    {
        let total = &mut counted[scope.names[label as usize] as usize];
        *total = total.saturating_add(count);
    }
    for ((lanes, given), id) in truth.lanes_by_name.iter().zip(counted).zip(0..) {
        let lanes = lanes.iter().filter(|&&lane| scope.lanes[lane as usize]);
        let real: u64 = lanes.map(|&lane| truth.range(lane).len() as u64).sum();
        let ((layer, name), difference) = (truth.name(id), real.abs_diff(given));
        result.compared += real.min(given);
        let is_surplus = || {
            truth.facts.is_whole()
                && match scope.own_events[id as usize] {
                    OwnEvents::None => true,
                    OwnEvents::First | OwnEvents::Early | OwnEvents::During(_) => difference > 1,
                    OwnEvents::Any => false,
                }
        };
        let (kind, claim) = if given < real && excusable == u64::MAX {
            result.excused += difference;
            continue;
        } else if given < real {
            (Kind::Missing, format!("of {real} {} missing", words::name(name)))
        } else if given > real && is_surplus() {
            (Kind::Surplus, format!("{} beyond the ledger's {real}", words::name(name)))
        } else {
            continue;
        };
        let message =
            format!("rank {}: {difference} {claim}: the profile counts {given}", header.rank);
        result
            .findings
            .push(Finding::error(kind, difference, message).about(Some(layer), Some(name)));
    }
}

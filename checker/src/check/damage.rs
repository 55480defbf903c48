//! A file's damage, as findings.

use crate::model::{Damage, Harm, Trace};
use crate::report::words::counted;
use crate::report::{Finding, Kind};

/// How many lost events the damage can account for.
pub(crate) fn excusable(trace: &Trace) -> u64 {
    let events = |damage: &Damage| match damage.harm {
        Harm::Unknown => u64::MAX,
        Harm::OneEvent => damage.count,
        Harm::None | Harm::StrayEnd => 0,
    };
    trace.damage.iter().map(events).fold(0, u64::saturating_add)
}

fn describe(damage: &Damage) -> String {
    match (damage.count, damage.at.as_str()) {
        (1, "") => damage.what.clone(),
        (1, at) => format!("{} (at {at})", damage.what),
        (count, at) => format!("{} ({count} times, first at {at})", damage.what),
    }
}

/// One error for all that may have cost events, of which `lost` are known to be gone; else a
/// warning for each irregularity. Stray ends are left out if missing events `explain` them.
pub(crate) fn findings(trace: &Trace, lost: u64, explained: bool) -> Vec<Finding> {
    let (serious, harmless): (Vec<&Damage>, Vec<&Damage>) = trace
        .damage
        .iter()
        .partition(|damage| matches!(damage.harm, Harm::Unknown | Harm::OneEvent));
    let harmless =
        harmless.iter().filter(|d| d.harm == Harm::None || serious.is_empty() && !explained);
    let mut findings: Vec<Finding> = harmless
        .map(|damage| Finding::warning(Kind::Malformed, damage.count, describe(damage)))
        .collect();
    if !serious.is_empty() {
        let spoilt = serious
            .iter()
            .filter(|damage| damage.harm == Harm::OneEvent)
            .map(|damage| damage.count);
        let mut message =
            serious.iter().map(|damage| describe(damage)).collect::<Vec<_>>().join("; ");
        if lost > 0 {
            message += &format!("; this took {}", counted(lost, "witnessed event"));
        }
        findings.push(Finding::error(Kind::Malformed, lost.max(spoilt.sum()), message));
    }
    findings
}

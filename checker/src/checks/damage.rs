//! A file's damage, as findings.

use tracewitness_report::{Cause, Finding};
use tracewitness_trace::{Damage, DamageKind, Harm, Trace};

/// One error for all that may have cost events, of which `lost` are known to be gone; and a warning
/// for each irregularity. Stray ends are left out if missing events have `explained` them.
pub(crate) fn findings(trace: &Trace, lost: u64, explained: bool) -> Vec<Finding> {
    let (harmless, serious): (Vec<Damage>, Vec<Damage>) =
        trace.damage.iter().cloned().partition(|damage| damage.kind.harm() == Harm::None);
    let finding = |damage: Vec<Damage>, count| Finding {
        damage: damage.clone(),
        ..Finding::new(Cause::Damaged(damage[0].kind.clone()), count)
    };
    let is_news =
        |damage: &Damage| damage.kind != DamageKind::StrayEnd || serious.is_empty() && !explained;
    let mut findings: Vec<Finding> = harmless
        .into_iter()
        .filter(is_news)
        .map(|damage| finding(vec![damage.clone()], damage.count))
        .collect();
    if !serious.is_empty() {
        let spoilt = serious
            .iter()
            .filter(|damage| damage.kind.harm() == Harm::OneEvent)
            .map(|damage| damage.count)
            .sum();
        findings.push(Finding { expected: lost, ..finding(serious, lost.max(spoilt)) });
    }
    findings.extend(trace.crossed.map(|(first, count)| {
        Finding::new(Cause::CrossedRanges { first: trace.name(first).to_owned() }, count)
    }));
    findings
}

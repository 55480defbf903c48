//! How fast a workload made its events, from the first rank's ledger.

use std::collections::HashMap;

use tracewitness_ledger::{Line, Reader, Summary};

use crate::base::plain;
use crate::stored::layout::OUT;
use crate::stored::{JobSpec, Pace};

const PHASE: &str = "run";

pub(crate) fn pace(spec: &JobSpec) -> Option<Pace> {
    Timing::of(spec).map(|timing| timing.pace)
}

/// The mean over a job's ledgers, if they are all whole.
pub(super) fn events_per_rank(spec: &JobSpec) -> Option<f64> {
    let events = |ledger: &String| {
        let file = plain::open(&spec.job.dir.join(OUT).join(ledger)).ok()?;
        Some(Summary::of(Reader::new(file).ok()?)).filter(Summary::is_whole).map(|own| own.events())
    };
    let ledgers = &spec.expectations.ledgers;
    Some(ledgers.iter().map(events).sum::<Option<u64>>()? as f64 / ledgers.len() as f64)
}

pub(super) struct Timing {
    pub(super) pace: Pace,
    /// When the phase began, in milliseconds since 1970, if the header ties its clock to that.
    pub(super) began_ms: Option<f64>,
}

impl Timing {
    pub(super) fn of(spec: &JobSpec) -> Option<Self> {
        let path = spec.job.dir.join(OUT).join(spec.expectations.ledgers.first()?);
        let reader = Reader::new(plain::open(&path).ok()?).ok()?;
        let opened_ms = reader.header().started_ms;
        let (mut first, mut from, mut to, mut layers) = (None, None, None, HashMap::new());
        // A phase's line comes after all earlier events, and before all later ones.
        let visit = |line: Result<Line<'_>, _>| match line {
            Ok(Line::Phase(name, at)) if from.is_none() => {
                first.get_or_insert(at);
                from = (name == PHASE).then_some(at);
            }
            Ok(Line::Phase(_, at) | Line::End(_, at)) => to = to.or(Some(at)),
            Ok(Line::Event(event)) if from.is_some() && to.is_none() => {
                *layers.entry(event.layer).or_default() += 1;
            }
            _ => {}
        };
        reader.for_each(visit).ok()?;
        let lasted = to?.checked_sub(from?).filter(|&lasted| lasted > 0)?;
        let pace = Pace { events: layers.into_values().max()?, seconds: lasted as f64 / 1e9 };
        let waited_ms = from?.saturating_sub(first?) as f64 / 1e6;
        Some(Self { pace, began_ms: opened_ms.map(|opened| opened as f64 + waited_ms) })
    }
}

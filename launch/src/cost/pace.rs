//! How fast a workload made its events, from the first rank's ledger.

use std::collections::HashMap;
use std::fs::File;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{Line, Reader};

use crate::plan::{OUT, Trial};

const PHASE: &str = "run";

/// The phase `run`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// Of the layer that has the most: a call and the range around it are one event.
    pub(crate) events: u64,
    pub(crate) seconds: f64,
}

impl Pace {
    pub(crate) fn of(trial: &Trial) -> Option<Self> {
        Timing::of(trial).map(|timing| timing.pace)
    }

    pub(crate) fn per_second(self) -> f64 {
        self.events as f64 / self.seconds
    }
}

pub(super) struct Timing {
    pub(super) pace: Pace,
    /// When the phase began, in milliseconds since 1970.
    pub(super) began_ms: f64,
}

impl Timing {
    pub(super) fn of(trial: &Trial) -> Option<Self> {
        let path = trial.job.dir.join(OUT).join(trial.expectations.ledgers.first()?);
        let reader = Reader::new(File::open(path).ok()?).ok()?;
        let opened_ms = reader.header().started_ms? as f64;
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
        Some(Self { pace, began_ms: opened_ms + from?.saturating_sub(first?) as f64 / 1e6 })
    }
}

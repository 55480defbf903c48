//! A finding's picture: a few events of the ledger above those of the trace.

use serde::{Deserialize, Serialize};

use super::words;
use crate::model::Time;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Timeline {
    pub(crate) axis: Axis,
    /// Bars may reach beyond it.
    pub(crate) window: (Time, Time),
    pub(crate) rows: Vec<Row>,
    /// How many of the finding's events fall into each equal part of the whole run; may be empty.
    pub(crate) spread: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Axis {
    /// Since the run began.
    Nanoseconds,
    Permille,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) label: String,
    pub(crate) bars: Vec<Bar>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bar {
    pub(crate) name: String,
    pub(crate) start: Time,
    pub(crate) end: Time,
    pub(crate) mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mark {
    Right,
    /// The ledger has it and the trace does not.
    Lost,
    /// The trace has it and the ledger does not.
    Invented,
    /// Its time, thread, place or arguments are wrong.
    Wrong,
}

impl Bar {
    pub(crate) fn new(name: &str, (start, end): (Time, Time), mark: Mark) -> Self {
        Self { name: words::shortened(name).into_owned(), start, end, mark }
    }
}

impl Timeline {
    /// For a finding that is about a whole output: everything in the ledger, above nothing.
    pub(crate) fn of_absence(events: u64, duration: Time) -> Self {
        let all = Bar::new(&words::counted(events, "event"), (0, duration), Mark::Lost);
        let rows = [("ledger", vec![all]), ("trace", Vec::new())];
        let rows = rows.map(|(label, bars)| Row { label: label.to_owned(), bars }).into();
        Self { axis: Axis::Nanoseconds, window: (0, duration), rows, spread: Vec::new() }
    }
}

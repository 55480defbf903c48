//! A finding's picture: a few events of the ledger above those of the trace.

use serde::{Deserialize, Serialize};
use strum::Display;
use tracewitness_trace::{Span, Time};

use crate::words;

/// Rows of bars on one axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The unit of its numbers.
    pub axis: Axis,
    /// The part that is shown. Bars may reach beyond it.
    pub window: Span,
    /// From top to bottom.
    pub rows: Vec<Row>,
    /// How many of the finding's events fall into each equal part of the whole run; may be empty.
    pub spread: Vec<u64>,
}

/// The unit of a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// Since the run began.
    Nanoseconds,
    /// Thousandths of a whole.
    Permille,
}

/// One thread of the ledger or of the trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// What stands to its left.
    pub label: String,
    /// Its events.
    pub bars: Vec<Bar>,
}

/// One event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    /// Its name, cut if it is very long.
    pub name: String,
    /// Its left edge.
    pub start: Time,
    /// Its right edge.
    pub end: Time,
    /// Its colour.
    pub mark: Mark,
}

/// What became of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Ledger and trace agree.
    Right,
    /// The ledger has it and the trace does not.
    Lost,
    /// The trace has it and the ledger does not.
    Invented,
    /// Its time, thread, place or arguments are wrong.
    Wrong,
}

impl Bar {
    /// A bar over a span.
    pub fn new(name: &str, (start, end): Span, mark: Mark) -> Self {
        Self { name: words::shortened(name).into_owned(), start, end, mark }
    }
}

impl Timeline {
    /// For a finding that is about a whole output: everything in the ledger, above nothing.
    pub fn of_absence(events: u64, duration: Time) -> Self {
        let all = Bar::new(&words::counted(events, "event"), (0, duration), Mark::Lost);
        let rows = [("ledger", vec![all]), ("trace", Vec::new())];
        let rows = rows.map(|(label, bars)| Row { label: label.to_owned(), bars }).into();
        Self { axis: Axis::Nanoseconds, window: (0, duration), rows, spread: Vec::new() }
    }
}

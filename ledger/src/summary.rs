//! What a ledger says about its process as a whole, without the events.

use std::collections::BTreeSet;
use std::io::Read;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::reader::Found;
use crate::{Event, Layer, Line, Outcome, ReadError, Reader, Unknown};

/// The sum of the lines after the header. Feed it with [`add`](Self::add), or use
/// [`of`](Self::of).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The earliest time in the ledger and the latest.
    pub span: Option<(u64, u64)>,
    /// `None` without an end line. A later end line cannot take back a wrong result.
    pub outcome: Option<Outcome>,
    /// The phase that began last.
    pub last_phase: Option<String>,
    /// The lines that could not be used, if there are any.
    pub bad_lines: Option<BadLines>,
    /// The process returned from `MPI_Finalize`, and so waited for all other ranks.
    pub finalized: bool,
    /// Nanoseconds of processor time by function, for those that used any.
    pub planted: IndexMap<String, u64>,
    /// The number of lines of each unknown layer and kind.
    #[serde(with = "indexmap::map::serde_seq")]
    pub passed_over: IndexMap<Unknown, u64>,
    /// The number of events, in the order of [`Layer::ALL`].
    events: [u64; Layer::ALL.len()],
    /// The threads that have events with `encloses`.
    team: BTreeSet<u64>,
}

/// The lines of a ledger that break the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadLines {
    /// The number of the first, counted from 1. `None` if reading itself failed.
    pub first_line: Option<u64>,
    /// What is wrong with the first, as its [`ReadError`] says it.
    pub first: String,
    /// How many there are.
    pub count: u64,
}

impl Summary {
    /// Reads the rest of a ledger. A failure to read counts as a bad line.
    pub fn of(reader: Reader<impl Read>) -> Self {
        Self::with_events(reader, |_| {})
    }

    /// The same, and hands each event to `visit`. It is the quickest way through a ledger.
    #[inline]
    pub fn with_events(reader: Reader<impl Read>, mut visit: impl FnMut(&Event<'_>)) -> Self {
        let mut summary = Self::default();
        let read = reader.visit(
            #[inline(always)]
            |found| {
                let event = match &found {
                    Found::Event(event) => event,
                    Found::Line(line) => match &**line {
                        Ok(Line::Event(event)) => event,
                        other => return summary.add_other(other),
                    },
                };
                summary.add_event(event);
                visit(event);
            },
        );
        if let Err(error) = read {
            summary.add(&Err(error));
        }
        summary
    }

    /// Takes in one line, as [`Reader::for_each`] gives it.
    #[inline]
    pub fn add(&mut self, line: &Result<Line<'_>, ReadError>) {
        match line {
            Ok(Line::Event(event)) => self.add_event(event),
            other => self.add_other(other),
        }
    }

    /// The ledger has all of its process's events. Only then can any event of a trace be surplus.
    pub fn is_whole(&self) -> bool {
        self.outcome.is_some() && self.bad_lines.is_none() && self.stopped().is_none()
    }

    /// Why recording stopped while the process went on, if the ledger is whole up to there.
    pub fn stopped(&self) -> Option<&str> {
        match &self.outcome {
            Some(Outcome::Stopped(reason)) if self.bad_lines.is_none() => Some(reason),
            _ => None,
        }
    }

    /// The number of events in all known layers.
    pub fn events(&self) -> u64 {
        self.events.iter().sum()
    }

    /// The number of events in one layer.
    pub fn events_in(&self, layer: Layer) -> u64 {
        self.events[layer as usize]
    }

    /// The layers that have events, and how many.
    pub fn layers(&self) -> impl Iterator<Item = (Layer, u64)> + use<> {
        Layer::ALL.iter().copied().zip(self.events).filter(|&(_, count)| count > 0)
    }

    /// The number of threads that have events with `encloses`: those that ran OpenMP implicit tasks.
    pub fn team_size(&self) -> usize {
        self.team.len()
    }

    #[inline(always)]
    fn add_event(&mut self, event: &Event<'_>) {
        self.events[event.layer as usize] += 1;
        self.cover(event.t0, event.t1);
        self.finalized |= event.layer == Layer::Mpi && event.name == "MPI_Finalize";
        if event.encloses {
            self.team.extend(event.tid);
        }
    }

    #[cold]
    fn add_other(&mut self, line: &Result<Line<'_>, ReadError>) {
        match line {
            Ok(Line::Event(_) | Line::Planted(_, 0)) => {}
            Ok(Line::Phase(name, at)) => {
                self.last_phase = Some(name.clone());
                self.cover(*at, *at);
            }
            Ok(Line::End(outcome, at)) => {
                if matches!(self.outcome, None | Some(Outcome::Ok)) {
                    self.outcome = Some(outcome.clone());
                }
                self.cover(*at, *at);
            }
            Ok(Line::Planted(function, cpu)) => {
                let sum = self.planted.entry(function.clone()).or_default();
                *sum = sum.saturating_add(*cpu);
            }
            Ok(Line::Unknown(unknown)) => {
                *self.passed_over.entry(unknown.clone()).or_default() += 1;
            }
            Err(error) => {
                let first_line = match error {
                    ReadError::BadLine { line, .. } => Some(*line),
                    _ => None,
                };
                let first = || BadLines { first_line, first: error.to_string(), count: 0 };
                self.bad_lines.get_or_insert_with(first).count += 1;
            }
        }
    }

    #[inline(always)]
    fn cover(&mut self, from: u64, to: u64) {
        let span = self.span.get_or_insert((from, to));
        *span = (span.0.min(from), span.1.max(to));
    }
}

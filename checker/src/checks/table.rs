//! The answers of all checks for one output, name by name.

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;
use tracewitness_report::{Answer, Answers};

use super::pool::{Pool, Shared};

/// A layer's further names share one row. MPI has fewer, but a program may name every range anew.
const MOST_NAMES: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) layer: Layer,
    /// `None` for the rest of the layer.
    pub(crate) name: Option<String>,
    /// How many the ledger has.
    pub(crate) events: u64,
    pub(crate) answers: Shared<Answers>,
}

/// The rows of each layer.
pub(super) type Rows = [Vec<Row>; Layer::ALL.len()];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Table(Shared<Rows>);

impl Table {
    /// Makes room for a name's events, and gives the place for their answers.
    pub(super) fn row(&mut self, (layer, name): (Layer, &str), events: u64) -> &mut Answers {
        let rows = &mut self.0[layer as usize];
        if rows.len() <= MOST_NAMES {
            let name = (rows.len() < MOST_NAMES).then(|| name.to_owned());
            rows.push(Row { layer, name, events: 0, answers: Shared::default() });
        }
        let last = rows.len() - 1;
        rows[last].events += events;
        &mut rows[last].answers
    }

    /// Makes it small enough to be kept for every rank of a run.
    pub(crate) fn share(&mut self, pool: &Pool) {
        if !self.0.is_shared() {
            self.0.iter_mut().for_each(Vec::shrink_to_fit);
            self.rows_mut().for_each(|row| pool.answers.share(&mut row.answers));
            pool.tables.share(&mut self.0);
        }
    }

    /// Whether anything about a layer was verified or found faulty.
    pub(crate) fn has_checked(&self, layer: Layer) -> bool {
        let mut answers = self.0[layer as usize].iter().flat_map(|row| row.answers.iter());
        answers.any(|(_, answer)| !matches!(answer, Answer::Skipped(_)))
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> + Clone {
        self.0.iter().flatten()
    }

    pub(crate) fn rows_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        self.0.iter_mut().flatten()
    }
}

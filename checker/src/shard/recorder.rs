//! A shard's results as they come, with paths in place of the ids that only its inventory knows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tracewitness_ledger::Summary;
use tracewitness_trace::collections::IndexSet;

use super::part::{self, Piece, Record, Records};
use crate::digest::Examined;
use crate::discover::{Inventory, LedgerId, LedgerIndex, SourceId};
use crate::examine::{Share, Take};

pub(super) struct Recorder<'a> {
    inventory: &'a Inventory,
    share: &'a Share,
    index: LedgerIndex<'a>,
    first_judged: Option<LedgerId>,
    records: Records,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(inventory: &'a Inventory, share: &'a Share) -> Self {
        let (index, first_judged) =
            (LedgerIndex::new(&inventory.ledgers), inventory.first_judged());
        Self { inventory, share, index, first_judged, records: Records::new() }
    }

    fn path(&self, id: LedgerId) -> PathBuf {
        self.inventory.ledgers[id].path.clone()
    }

    pub(super) fn source(&self, id: SourceId, mut examined: Examined) {
        let (located, mut owners) = (&self.inventory.sources[id], IndexSet::default());
        for process in &mut examined.processes {
            process.owner = process.owner.map(|owner| owners.insert_full(owner).0.into());
        }
        let informant = self.index.informant(located).or(self.first_judged);
        self.records.add(&Record::Piece(Box::new(Piece {
            path: located.path().to_owned(),
            files: located.source.files.len() + located.source.companions.len(),
            is_whole: self.share.sources[id] == Take::Whole,
            home: located.home.map(|id| self.path(id)),
            attached: informant.and_then(|id| part::attached(&self.inventory.ledgers[id])),
            owners: owners.into_iter().map(|id| self.path(id)).collect(),
            examined,
        })));
    }

    pub(super) fn finish(self, summaries: BTreeMap<LedgerId, Summary>) -> Vec<u8> {
        for (id, summary) in summaries {
            self.records.add(&Record::Ledger { path: self.path(id), summary: Box::new(summary) });
        }
        self.records.finish()
    }
}

//! The ledgers' events, which stay in memory only while somebody needs them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use indicatif::ProgressBar;
use tracewitness_ledger::Summary;
use tracewitness_trace::collections::IdVec;

use crate::discover::{Inventory, Ledger, LedgerId, LedgerIndex};
use crate::error::Error;
use crate::truth::Truth;

pub(super) struct Truths<'a> {
    pub(super) ledgers: &'a IdVec<LedgerId, Ledger>,
    pub(super) index: LedgerIndex,
    progress: &'a ProgressBar,
    loaded: IdVec<LedgerId, (Mutex<Weak<Truth>>, OnceLock<Summary>)>,
}

impl<'a> Truths<'a> {
    pub(super) fn new(inventory: &'a Inventory, progress: &'a ProgressBar) -> Self {
        let ledgers = &inventory.ledgers;
        Self {
            ledgers,
            index: LedgerIndex::new(ledgers),
            progress,
            loaded: ledgers.iter().map(|_| Default::default()).collect(),
        }
    }

    pub(super) fn get(&self, ledger: LedgerId) -> Result<Arc<Truth>, Error> {
        let (cached, summary) = &self.loaded[ledger];
        let mut cached = cached.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(truth) = cached.upgrade() {
            return Ok(truth);
        }
        let hidden = ProgressBar::hidden();
        let progress = if summary.get().is_some() { &hidden } else { self.progress };
        let truth = Arc::new(Truth::load(&self.ledgers[ledger].path, progress)?);
        summary.get_or_init(|| truth.summary.clone());
        *cached = Arc::downgrade(&truth);
        Ok(truth)
    }

    pub(super) fn summary(&self, ledger: LedgerId) -> Result<&Summary, Error> {
        let summary = &self.loaded[ledger].1;
        summary.get().map_or_else(
            || self.get(ledger).map(|truth| summary.get_or_init(|| truth.summary.clone())),
            Ok,
        )
    }

    /// The rank whose child a ledger is.
    pub(super) fn parent(&self, child: LedgerId) -> Option<LedgerId> {
        let child = Some(&self.ledgers[child]).filter(|ledger| ledger.is_child)?;
        self.index
            .with_rank(child.header.rank.into())
            .iter()
            .copied()
            .find(|&rank| self.ledgers[rank].dir == child.dir)
    }
}

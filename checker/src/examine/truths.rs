//! The ledgers' events, which stay in memory only while somebody needs them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use indicatif::ProgressBar;
use tracewitness_ledger::Summary;
use tracewitness_trace::collections::{HashMap, IdVec};

use super::Share;
use crate::discover::{Inventory, Ledger, LedgerId, LedgerIndex, Role};
use crate::error::Error;
use crate::truth::Truth;

/// A `Weak` keeps its allocation, which without the box would be 3 KB for each rank.
type Loaded = Box<Truth>;

pub(super) struct Truths<'a> {
    pub(super) ledgers: &'a IdVec<LedgerId, Ledger>,
    pub(super) index: LedgerIndex<'a>,
    pub(super) share: &'a Share,
    progress: &'a ProgressBar,
    loaded: IdVec<LedgerId, (Mutex<Weak<Loaded>>, OnceLock<Summary>)>,
    /// The judged ledgers that have a thread, once somebody has asked.
    by_thread: Mutex<Option<HashMap<u64, Vec<LedgerId>>>>,
    lacks_others: AtomicBool,
}

impl<'a> Truths<'a> {
    pub(super) fn new(
        inventory: &'a Inventory,
        share: &'a Share,
        progress: &'a ProgressBar,
    ) -> Self {
        let ledgers = &inventory.ledgers;
        Self {
            ledgers,
            index: LedgerIndex::new(ledgers),
            share,
            progress,
            by_thread: Mutex::default(),
            lacks_others: AtomicBool::default(),
            loaded: ledgers.iter().map(|_| Default::default()).collect(),
        }
    }

    pub(super) fn get(&self, ledger: LedgerId) -> Result<Arc<Loaded>, Error> {
        let (cached, summary) = &self.loaded[ledger];
        let mut cached = cached.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(truth) = cached.upgrade() {
            return Ok(truth);
        }
        let hidden = ProgressBar::hidden();
        let progress = if summary.get().is_some() { &hidden } else { self.progress };
        let truth = Arc::new(Box::new(Truth::load(&self.ledgers[ledger].path, progress)?));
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

    /// Of all ledgers that were read.
    pub(super) fn into_summaries(self) -> impl Iterator<Item = (LedgerId, Summary)> {
        self.loaded.into_iter_enumerated().filter_map(|(id, own)| Some((id, own.1.into_inner()?)))
    }

    /// The judged ledgers that have any of these threads. The first call reads them all.
    pub(super) fn with_threads(&self, tids: &[u64]) -> Result<Vec<LedgerId>, Error> {
        let mut index = self.by_thread.lock().unwrap_or_else(PoisonError::into_inner);
        if index.is_none() {
            let mut by_thread: HashMap<u64, Vec<LedgerId>> = HashMap::default();
            for id in self.ledgers.keys().filter(|&id| self.ledgers[id].role == Role::Judged) {
                for (_, &tid) in self.get(id)?.threads.iter() {
                    by_thread.entry(tid).or_default().push(id);
                }
            }
            *index = Some(by_thread);
        }
        let found = tids.iter().filter_map(|tid| index.as_ref()?.get(tid));
        let mut found: Vec<LedgerId> = found.flatten().copied().collect();
        found.sort();
        found.dedup();
        Ok(found)
    }

    pub(super) fn is_anothers_pid(&self, tid: u64, own: LedgerId) -> bool {
        let is_anothers = self.index.with_pid(tid).iter().any(|&other| other != own);
        if !is_anothers {
            self.need_all();
        }
        is_anothers
    }

    /// Notes that an answer holds only if these ledgers are all that the run has.
    pub(super) fn need_all(&self) {
        self.lacks_others.fetch_or(self.share.is_partial, Ordering::Relaxed);
    }

    /// Whether any answer has needed ledgers that are not here.
    pub(super) fn lack_others(&self) -> bool {
        self.lacks_others.load(Ordering::Relaxed)
    }
}

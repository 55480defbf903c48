//! What examining leaves for concluding. It holds no events, and what it has on each source can be
//! stored, so the work on a run can be divided.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{Layer, Summary};
use tracewitness_report::{Finding, NotChecked, Reason};
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{Capabilities, Span};

use crate::checks::messages::{Early, Ends};
use crate::checks::{Comparison, Pool, Shared};
use crate::discover::{Inventory, LedgerId, SourceId};
use crate::profilers::Writer;

/// The result of examining an inventory.
pub(crate) struct Digest {
    pub(crate) inventory: Inventory,
    /// Of the judged ledgers.
    pub(crate) summaries: BTreeMap<LedgerId, Summary>,
    pub(crate) sources: IdVec<SourceId, Examined>,
    /// The kind and name of each processor in the inventory's lists.
    pub(crate) agents: Vec<(String, String)>,
    pub(crate) pool: Pool,
}

/// One source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Examined {
    /// `None` if it was not read.
    pub(crate) writer: Option<Writer>,
    pub(crate) capabilities: Capabilities,
    /// Empty if it is not judged, for a reason in `not_checked`.
    pub(crate) processes: Vec<ProcessDigest>,
    /// Findings about the file as a whole. They count if it turns out to belong to the run.
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<Reason>,
    /// It may have lost events through damage.
    pub(crate) damaged: bool,
    /// The layers that it says its profiler was asked for.
    pub(crate) asked: Option<Vec<Layer>>,
    pub(crate) has_samples: bool,
    pub(crate) has_counters: bool,
    /// Its counts are no counts of calls.
    pub(crate) is_statistics: bool,
    /// If there was a sampler, its frames are in this profile's counts.
    pub(crate) shares_with_sampler: bool,
    /// Its name ends in its rank, or in its pid.
    pub(crate) is_numbered: bool,
    /// Its name says that it merges the files of all ranks.
    pub(crate) is_named_merged: bool,
    /// Records by type, where a format has more than events.
    pub(crate) records: Vec<(String, u64)>,
    /// The messages that arrive before they are sent, if it has all ranks on one clock.
    pub(crate) early: Vec<Early>,
}

impl Examined {
    pub(crate) fn unread(reason: Option<Reason>) -> Self {
        Self { not_checked: Vec::from_iter(reason), ..Self::default() }
    }

    /// Leaves only what must be kept until all ranks are done.
    pub(crate) fn compact(&mut self, inventory: &Inventory, pool: &Pool) {
        let tighten = |findings: &mut Vec<Finding>| {
            findings.shrink_to_fit();
            for finding in findings {
                finding.examples.shrink_to_fit();
                finding.timeline.take_if(|_| !inventory.request.timelines);
            }
        };
        tighten(&mut self.findings);
        self.processes.shrink_to_fit();
        for process in &mut self.processes {
            let Some(comparison) = &mut process.comparison else {
                continue;
            };
            tighten(&mut comparison.findings);
            comparison.excused_timeline.take_if(|_| !inventory.request.timelines);
            let mut not_checked = std::mem::take(&mut comparison.not_checked).into();
            pool.not_checked.share(&mut not_checked);
            process.not_checked = Some(not_checked);
            comparison.table.share(pool);
        }
    }
}

/// Whose events a process's part of a trace holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Owner {
    /// The file names the process.
    Proven(LedgerId),
    /// Only a rank or a directory ties the two together.
    Presumed(LedgerId),
    /// It is some other process's.
    Stranger,
    /// Nothing in or about the file says whose it is.
    #[default]
    Unknown,
}

impl Owner {
    pub(crate) fn map(self, renumber: impl FnOnce(LedgerId) -> LedgerId) -> Self {
        match self {
            Self::Proven(ledger) => Self::Proven(renumber(ledger)),
            Self::Presumed(ledger) => Self::Presumed(renumber(ledger)),
            Self::Stranger | Self::Unknown => self,
        }
    }
}

/// One process in a source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ProcessDigest {
    pub(crate) owner: Owner,
    pub(crate) pid: Option<u64>,
    /// Present if the owner is a judged ledger, until that is credited with it.
    pub(crate) comparison: Option<Box<Comparison>>,
    #[serde(skip)]
    pub(crate) is_credited: bool,
    /// What that left unchecked, once it is [compact](Examined::compact).
    #[serde(skip)]
    pub(crate) not_checked: Option<Shared<Vec<NotChecked>>>,
    /// The file was written before its owner's run began.
    pub(crate) predates_owner: bool,
    /// For another process's part: how many of its events are in layers of the ledger that it lies
    /// with, and whether they are from the time of that run.
    pub(crate) intruding: u64,
    pub(crate) concurrent: bool,
    /// Present if there are no ledgers.
    pub(crate) contents: Option<Box<Contents>>,
}

impl ProcessDigest {
    pub(crate) fn ledger(&self) -> Option<LedgerId> {
        match self.owner {
            Owner::Proven(ledger) | Owner::Presumed(ledger) => Some(ledger),
            Owner::Stranger | Owner::Unknown => None,
        }
    }

    /// The ledger that it was held against.
    pub(crate) fn compared_with(&self) -> Option<LedgerId> {
        self.ledger().filter(|_| self.comparison.is_some() || self.is_credited)
    }
}

/// What a process's part of a trace holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    /// In a format without one, the lowest thread id: that of the main thread, if it has events.
    pub(crate) pid: Option<u64>,
    pub(crate) host: Option<String>,
    pub(crate) rank: Option<u32>,
    pub(crate) extent: Option<Span>,
    pub(crate) messages: Option<Vec<Ends>>,
    /// How often it made each collective call on the world; `None` if the trace cannot tell.
    pub(crate) collectives: Option<BTreeMap<String, u64>>,
    pub(crate) labels: Vec<LabelContents>,
}

impl Contents {
    pub(crate) fn shows(&self, layer: Layer) -> bool {
        self.labels.iter().any(|label| label.layer == Some(layer))
    }
}

/// The events of one category and name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LabelContents {
    pub(crate) layer: Option<Layer>,
    pub(crate) category: String,
    pub(crate) name: String,
    pub(crate) ranges: Sum,
    pub(crate) instants: Sum,
    /// The sum of their lengths; in a profile, the least and the most that it states for that.
    pub(crate) time: Option<Span>,
    /// The names of the arguments that any of them has.
    pub(crate) arguments: BTreeSet<String>,
}

/// A count of events, and a hash of their times that does not depend on their order.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    pub(crate) count: u64,
    pub(crate) times: u64,
}

impl std::ops::Add for Sum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            times: self.times.wrapping_add(other.times),
        }
    }
}

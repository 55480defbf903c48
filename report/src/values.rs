//! Compound values that causes carry.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words::name;

/// A process whose events lie where they do not belong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intruder {
    /// Another rank of the run.
    Rank(u32),
    /// A process without a ledger, and its pid if the file has one.
    Process(Option<u64>),
}

impl fmt::Display for Intruder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rank(rank) => write!(f, "rank {rank}"),
            Self::Process(Some(pid)) => write!(f, "process {pid}, which has no ledger"),
            Self::Process(None) => f.write_str("a process that has no ledger"),
        }
    }
}

/// The messages from one rank to another with one tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are MPI's words")]
pub struct Imbalance {
    pub from: u32,
    pub to: u32,
    pub tag: i64,
    pub sent: u64,
    pub received: u64,
}

impl fmt::Display for Imbalance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, tag, sent, received } = self;
        write!(f, "rank {from} to {to}, tag {tag}: {sent} sent, {received} received")
    }
}

/// A name on which two outputs of one process differ; in their times, if not in their counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CountPair {
    /// The events' name.
    pub name: String,
    /// How many the blamed output has.
    pub here: u64,
    /// How many the other has.
    pub there: u64,
}

impl fmt::Display for CountPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.here == self.there {
            write!(f, "{} has other times", name(&self.name))
        } else {
            write!(f, "{} {} here and {} there", self.here, name(&self.name), self.there)
        }
    }
}

/// A planted function's part of the time and of the samples, in per cent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SampleShare {
    /// The function.
    pub name: String,
    /// Its part of the planted time.
    pub expected: u8,
    /// Its part of the samples.
    pub actual: u8,
}

impl fmt::Display for SampleShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has {}% of them and took {}%", name(&self.name), self.actual, self.expected)
    }
}

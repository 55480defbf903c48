//! What can go wrong with a ledger.

use std::io;
use std::path::PathBuf;

/// The ledger could not be written, so the run cannot be verified.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The file system refused.
    #[error("cannot write the ledger {path}: {source}")]
    Io {
        /// The ledger, or its directory.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A live process holds the file.
    #[error(
        "another process is writing the ledger {path}: give each rank a directory of its own \
         (put %rank% in the path), and start simultaneous runs in different directories"
    )]
    InUse {
        /// The ledger.
        path: PathBuf,
    },
    /// The file is another rank's ledger.
    #[error(
        "{path} is the ledger of rank {rank}: give each rank a directory of its own \
         (put %rank% in the path), or remove the file"
    )]
    OtherRank {
        /// The ledger.
        path: PathBuf,
        /// Its rank.
        rank: u32,
    },
    /// Some other file has the ledger's name.
    #[error("{path} is no ledger, and is left as it is: move it, or choose another directory")]
    NotALedger {
        /// The file.
        path: PathBuf,
    },
}

/// A ledger, or one line of it, could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The first line is not a ledger's header.
    #[error("the first line is not a ledger header")]
    NotALedger,
    /// The ledger was written by a later release.
    #[error(
        "the ledger has format version {0}, and this release reads versions up to {max}: upgrade Tracewitness",
        max = crate::VERSION
    )]
    Newer(u64),
    /// One line breaks the format. Reading can go on with the next.
    #[error("line {line}: {reason}")]
    BadLine {
        /// Counted from 1.
        line: u64,
        /// What is wrong with it.
        reason: String,
    },
}

//! How a command or a job ended.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Interrupted,
    /// It could not be started, or the queue lost it. That says nothing about the case.
    Broken(String),
}

impl Default for Exit {
    fn default() -> Self {
        Self::Code(0)
    }
}

impl Exit {
    pub(crate) fn is_success(&self) -> bool {
        *self == Self::Code(0)
    }

    /// It ended by itself, and not well.
    pub(crate) fn is_crash(&self) -> bool {
        matches!(self, Self::Signal(_) | Self::Code(1..))
    }

    /// Whether a program that dies of this signal can look so. A profiler or a launcher that has
    /// watched it die gives any exit code that it likes, but not that of another signal.
    pub(crate) fn may_be_from(&self, signal: i32) -> bool {
        match *self {
            Self::Signal(own) => own == signal,
            Self::Code(code) => code == 128 + signal || !(129..=192).contains(&code),
            _ => false,
        }
    }

    /// `limit` is the time limit in seconds.
    pub(crate) fn describe(&self, limit: f64) -> String {
        let name = signal_hook::low_level::signal_name;
        match self {
            // Shells and launchers report a signal as 128 more than its number.
            Self::Code(code) => match name(code - 128) {
                Some(signal) => format!("exit code {code} ({signal})"),
                None => format!("exit code {code}"),
            },
            Self::Signal(signal) => match name(*signal) {
                Some(signal) => format!("killed by {signal}"),
                None => format!("killed by signal {signal}"),
            },
            Self::TimedOut => format!("no end after {limit} s"),
            Self::Interrupted => "interrupted".into(),
            Self::Broken(reason) => reason.clone(),
        }
    }
}

/// How a job ended: with its last step, or with the first that failed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) exit: Exit,
    /// That step's index.
    pub(crate) step: usize,
    /// Where that step's output begins in the log, if it failed.
    #[serde(default)]
    pub(crate) log_offset: u64,
    /// Without the time in a queue.
    pub(crate) seconds: f64,
    pub(crate) queued_seconds: f64,
    /// Processes that outlived their step, and that `launch` ended.
    pub(crate) left_behind: usize,
    /// The files below the output directory that those processes were writing. `None` if that was
    /// not recorded.
    pub(crate) being_written: Option<Vec<PathBuf>>,
    /// When the step that runs the workload began and ended, in milliseconds since 1970.
    #[serde(skip)]
    pub(crate) launched_ms: f64,
    #[serde(skip)]
    pub(crate) ended_ms: f64,
    #[serde(skip)]
    pub(crate) peak_bytes: Option<u64>,
    /// Not stored, so that no later verdict rests on their parts.
    #[serde(skip)]
    pub(crate) shards: Option<Shards>,
}

/// The checker's shards, after they have run on the job's nodes.
#[derive(Clone, Debug)]
pub(crate) struct Shards {
    pub(crate) count: u32,
    pub(crate) exit: Exit,
    /// Holds their parts.
    pub(crate) dir: Arc<ScratchDir>,
}

/// A directory that is removed with this value.
#[derive(Debug)]
pub(crate) struct ScratchDir(pub(crate) PathBuf);

impl Drop for ScratchDir {
    fn drop(&mut self) {
        // What stays behind is never read again.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

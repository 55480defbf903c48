//! What ledger files are called.

use std::ffi::OsStr;

/// The name of a rank's ledger.
pub const FILE_NAME: &str = "ledger.jsonl";

/// The name of the ledger of a rank's child process, which lies beside the rank's own.
pub fn child_file_name(pid: u64) -> String {
    format!("ledger.{pid}.jsonl")
}

/// The process id in a name that [`child_file_name`] could have given.
pub fn child_pid(name: impl AsRef<OsStr>) -> Option<u64> {
    let name = name.as_ref().to_str()?;
    let pid = name.strip_prefix("ledger.")?.strip_suffix(".jsonl")?.parse().ok()?;
    (child_file_name(pid) == name).then_some(pid)
}

/// Whether a rank's ledger, or a child's, could have this name.
pub fn is_file_name(name: impl AsRef<OsStr>) -> bool {
    name.as_ref() == FILE_NAME || child_pid(name).is_some()
}

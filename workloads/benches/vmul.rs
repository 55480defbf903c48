//! The bandwidth of vmul on large arrays, beside that of the device's own copy.

use std::error::Error;
use std::process::Command;

/// Arrays of 512 MiB and more, far beyond any GPU's cache.
const ELEMENTS: &str = "134217728";

fn main() -> Result<(), Box<dyn Error>> {
    let status = Command::new(env!("CARGO_BIN_EXE_openmp-target"))
        .args(["--no-ledger", "--no-markers", "--bandwidth", "--elements", ELEMENTS])
        .status()?;
    match status.code() {
        Some(0) => println!("vmul: the target is a ratio of at least 0.95"),
        Some(77) => println!("SKIPPED: vmul's bandwidth, because there is no GPU"),
        _ => return Err(format!("openmp-target ended with {status}").into()),
    }
    Ok(())
}

//! The `[detect]` table: how a program can tell that it runs under a profiler.

use serde::Deserialize;

/// What gives a profiler away.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Detect {}

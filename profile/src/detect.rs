//! The `[detect]` table: how a program can tell that it runs under a profiler.
//!
//! The program's side evaluates it, so the schema is defined there.

pub use tracewitness_session::detect::Detect;

//! The library that `witness` preloads. It brackets each MPI call with two readings of the clock,
//! and hands a record to the scribe through the [`channel`].
//!
//! It is a guest in somebody else's program. It starts no thread, handles no signal, keeps no file
//! open and never ends the process. It uses the standard library alone; see `build.rs`.
//!
//! Each module uses only those before it: `sys`, `entry`, `channel`, `objects`, `callers`, `mpi`,
//! `arguments`, `wildcards`, `describe`, `recorder`, `call`.

mod arguments;
mod call;
mod callers;
pub mod channel;
mod describe;
mod entry;
mod mpi;
mod objects;
mod recorder;
mod sys;
mod wildcards;

pub use sys::warn;

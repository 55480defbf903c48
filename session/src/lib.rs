//! What a process does before its first event: it finds its rank, notices the profiler that is
//! attached to it, and opens its ledger in the right place.
//!
//! This code may run inside somebody else's program. So it needs no MPI, prints nothing, never ends
//! the process, and leaves every error to its caller.
//!
//! ```
//! use tracewitness_ledger::Outcome;
//! use tracewitness_session::{Destination, Environment, Placement};
//!
//! # let dir = tempfile::tempdir()?;
//! # let out = dir.path().to_str();
//! let env = Environment::current();
//! let header = Placement::of(&env)?.header("example");
//! let ledger = Destination::new(&env, header, out).open()?;
//! ledger.finish(&Outcome::Ok)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attached;
mod destination;
pub mod detect;
mod environment;
mod placement;

pub use attached::Profiler;
pub use destination::Destination;
pub use environment::Environment;
pub use placement::{Placement, PlacementError, local_rank};

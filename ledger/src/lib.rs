//! The ledger: one JSON Lines file per process that says what the process really did.
//!
//! `docs/ledger.md` defines the format. [`Writer`] writes it and [`Reader`] reads it.
//!
//! ```
//! use tracewitness_ledger::{Event, Header, Layer, Outcome, Writer, now};
//!
//! # let dir = tempfile::tempdir()?;
//! let ledger = Writer::create(dir.path(), &Header::new("example", 0, 1))?;
//! let t0 = now();
//! // The call that a profiler should see goes here.
//! let t1 = now();
//! ledger.record(&Event::new(Layer::Mpi, "MPI_Barrier", t0, t1))?;
//! ledger.finish(&Outcome::Ok)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod directory;
mod encode;
mod error;
mod event;
mod file_name;
mod header;
mod reader;
#[doc(hidden)]
pub mod scan;
mod summary;
mod system;
pub mod text;
mod writer;

pub use error::{ReadError, WriteError};
pub use event::{Event, Layer, Line, Outcome, Shape, Unknown};
pub use file_name::{FILE_NAME, child_file_name, child_pid, is_file_name};
pub use header::{Attached, Header, Relation};
pub use reader::Reader;
pub use summary::{BadLines, Summary};
pub use system::now;
pub use writer::Writer;

/// The format version that this crate writes, and the highest that it reads.
const VERSION: u64 = 1;

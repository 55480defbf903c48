//! The one event model. Readers fill it, checks read it, and neither knows the other.

mod arguments;
pub mod collections;
mod damage;
mod device;
mod format;
mod process;
mod time;
mod trace;

pub use arguments::Argument;
pub use damage::{Damage, DamageKind, Harm, Position};
pub use device::{Counter, Devices, Gpu, Launch, Numbering, Size, Work};
pub use format::{Capabilities, Format};
pub use process::{Event, EventId, LabelId, Message, Process, Samples, Track, TrackId};
pub use time::{Span, TIME_LIMIT, Time, time};
pub use trace::{Statistic, Totals, Trace};

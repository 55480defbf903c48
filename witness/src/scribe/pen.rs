//! From the channel's records to the ledger's lines.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::atomic::Ordering::SeqCst;

use preload::channel::{Channel, News, Record};
use preload::warn;
use tracewitness_ledger::{Event, Layer, Outcome, Relation, WriteError, Writer, now};
use tracewitness_session::Destination;

use super::guest::Guest;
use crate::FUNCTIONS;
use crate::options::Options;

/// No event's line is longer.
const LONGEST_LINE: u64 = 320;
/// Nor is the end line, with its message.
const LONGEST_END: u64 = 512;

/// Why a ledger ends before its program does.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error(
        "no MPI call was seen: the program made none, or has MPI linked statically, or was started \
         in a way that drops LD_PRELOAD"
    )]
    NoCall,
    #[error("the ledger has reached its limit of {0} bytes; see --max-size and --leave-out")]
    Full(u64),
    #[error(
        "MPI says that this is rank {} of {}, and the launcher's variables say {} of {}: use the \
         mpirun of the program's MPI, with witness after it, or set TRACEWITNESS_SIZE and \
         TRACEWITNESS_RANK_VARIABLE",
        by_mpi.0, by_mpi.1, by_launcher.0, by_launcher.1
    )]
    Misplaced { by_mpi: (u32, u32), by_launcher: (u32, u32) },
    #[error(
        "the profiler hooks this program's C calls from outside, and may hook its Fortran calls \
         from inside; one ledger cannot say both"
    )]
    TwoRelations,
    #[error(
        "a profiler's wrappers were loaded before witness, which then cannot tell that profiler's \
         calls from the program's: put witness after the profiler, directly before the program"
    )]
    Overtaken,
    #[error(transparent)]
    Failed(#[from] WriteError),
}

pub struct Pen {
    channel: &'static Channel,
    ledger: Writer,
    /// The header's rank and size.
    place: (u32, u32),
    relation: Relation,
    /// The start of MPI showed no profiler on either side, so each hooked call says so itself. Under
    /// one that stands inside, a thread that it wraps and that ends in a tail call only looks hooked.
    marks_hooks: bool,
    /// `MPI_Init` has returned.
    is_running: bool,
    max_size: u64,
    /// So many more lines are sure to fit.
    spare_lines: u64,
    /// Receives with a wildcard by their numbers, until a status tells what they matched.
    pending: BTreeMap<u64, Record>,
    /// Every call that ended before this has been taken.
    covered: u64,
    /// The last communicator's number and name.
    comm: (u32, String),
}

impl Pen {
    pub fn open(
        guest: &Guest,
        options: &Options,
        channel: &'static Channel,
    ) -> Result<Self, Box<dyn Error>> {
        let mut header = guest.header()?;
        let relation =
            if channel.says(News::Hooked) { Relation::Outside } else { Relation::Inside };
        (header.relation, header.no_plt) = (Some(relation), channel.says(News::NoPlt));
        header.interposed = true;
        let place = (header.rank, header.size);
        let ledger = Destination::new(&guest.env, header, options.out.as_deref()).open()?;
        ledger.phase("init")?;
        Ok(Self {
            channel,
            place,
            ledger,
            relation,
            marks_hooks: relation == Relation::Inside && !channel.says(News::Wrapped),
            is_running: false,
            max_size: options.max_size,
            spare_lines: 0,
            pending: BTreeMap::new(),
            covered: 0,
            comm: (Record::WORLD, "world".into()),
        })
    }

    /// Writes what the channel holds.
    pub fn catch_up(&mut self, at_end: bool) -> Result<(), Stop> {
        if self.channel.says(News::Overtaken) {
            return Err(Stop::Overtaken);
        }
        let size = self.channel.size.load(SeqCst);
        let by_mpi = (self.channel.rank.load(SeqCst), size);
        if size > 0 && by_mpi != self.place {
            return Err(Stop::Misplaced { by_mpi, by_launcher: self.place });
        }
        if size > 0 && !std::mem::replace(&mut self.is_running, true) {
            self.ledger.phase("run")?;
        }
        self.channel.take(at_end, |number, record| self.take(number, record))?;
        Ok(self.ledger.flush()?)
    }

    /// Only a program that has come to an orderly end gets an end line.
    pub fn finish(&mut self, is_orderly: bool) -> Result<(), Box<dyn Error>> {
        self.write_pending()?;
        Ok(if is_orderly { self.ledger.finish(&Outcome::Ok) } else { self.ledger.flush() }?)
    }

    pub fn stop(&mut self, reason: Stop) -> Result<(), Box<dyn Error>> {
        if let Stop::Failed(error) = reason {
            return Err(error.into());
        }
        self.write_pending()?;
        let covered = if self.covered > 0 { self.covered } else { now() };
        self.ledger.finish_at(&Outcome::Stopped(reason.to_string()), covered)?;
        warn(format_args!("rank {}: {reason}", self.place.0));
        Ok(())
    }

    #[inline]
    fn take(&mut self, number: u64, record: Record) -> Result<(), Stop> {
        if record.has(Record::SETTLES) {
            let Some(mut receive) = self.pending.remove(&record.bytes) else { return Ok(()) };
            if record.has(Record::ENVELOPE) {
                (receive.peer, receive.tag) = (record.peer, record.tag);
            }
            return Ok(self.write(&receive)?);
        }
        if self.relation == Relation::Outside
            && record.has(Record::FORTRAN)
            && !record.has(Record::HOOKED)
            && !self.channel.says(News::Fortran)
        {
            return Err(Stop::TwoRelations);
        }
        self.reserve_line()?;
        self.covered = self.covered.max(record.t0);
        if record.has(Record::PENDING) {
            self.pending.insert(number, record);
            return Ok(());
        }
        Ok(self.write(&record)?)
    }

    #[inline]
    fn reserve_line(&mut self) -> Result<(), Stop> {
        if self.spare_lines == 0 {
            let free = self.max_size.saturating_sub(self.ledger.size()? + LONGEST_END);
            self.spare_lines = (free / LONGEST_LINE).saturating_sub(self.pending.len() as u64);
        }
        self.spare_lines = self.spare_lines.checked_sub(1).ok_or(Stop::Full(self.max_size))?;
        Ok(())
    }

    fn write_pending(&mut self) -> Result<(), WriteError> {
        std::mem::take(&mut self.pending).values().try_for_each(|record| self.write(record))
    }

    #[inline]
    fn write(&mut self, record: &Record) -> Result<(), WriteError> {
        // A program that writes over the channel has worse things to come.
        let Some(&name) = FUNCTIONS.get(usize::from(record.function)) else { return Ok(()) };
        let mut event = Event::new(Layer::Mpi, name, record.t0, record.t1);
        event.tid = Some(record.tid.into());
        event.encloses = record.has(Record::HOOKED) && self.marks_hooks;
        if record.has(Record::COMM) && record.comm == Record::WORLD {
            event.comm = Some("world".into());
        } else if record.has(Record::COMM) {
            if self.comm.0 != record.comm {
                self.comm = (record.comm, format!("comm{}", record.comm));
            }
            event.comm = Some(self.comm.1.as_str().into());
            event.ranks = Some(record.ranks).filter(|&ranks| ranks > 0);
        }
        if record.has(Record::ENVELOPE) {
            (event.peer, event.tag) = (Some(record.peer.into()), Some(record.tag.into()));
        }
        event.root = record.has(Record::ROOT).then_some(record.root.into());
        event.bytes = record.has(Record::BYTES).then_some(record.bytes);
        (event.at_most, event.wildcard) =
            (record.has(Record::AT_MOST), record.has(Record::WILDCARD));
        self.ledger.record(&event)
    }
}

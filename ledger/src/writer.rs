//! Writing a ledger from any number of threads.
//!
//! Each thread fills a buffer of its own and appends it to the file, whole lines at a time, when
//! it is full or the thread ends. All writing happens inside the writer's methods, which a caller
//! uses after reading `t1`: an innermost bracket never holds I/O.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::directory::{self, io_error};
use crate::encode::{self, Encoder, Lines};
use crate::{Event, Header, Outcome, WriteError, now, system};

/// A thread's buffer is written out once it holds this much, which leaves room for one more line
/// in 64 KiB.
const FLUSH_BYTES: usize = 63 * 1024;

/// An open ledger. Share it between threads by reference.
///
/// Dropping it without [`finish`](Self::finish) writes what was recorded and leaves the ledger
/// incomplete. After a failed write every later write fails, so a ledger with a hole never gets
/// an end line.
pub struct Writer {
    shared: Arc<Shared>,
}

struct Shared {
    path: PathBuf,
    /// A forked child inherits the buffers, and must not write them a second time.
    pid: u32,
    /// The file, or why writing to it failed.
    file: Mutex<io::Result<File>>,
    /// The buffers of the live threads, by thread id.
    buffers: Mutex<HashMap<u64, Arc<Mutex<Buffer>>>>,
}

struct Buffer {
    lines: Lines,
    encoder: Encoder,
}

/// A thread's hold on its buffer for one ledger.
struct Lease {
    ledger: Weak<Shared>,
    tid: u64,
    buffer: Arc<Mutex<Buffer>>,
}

thread_local! {
    static LEASES: RefCell<Vec<Lease>> = const { RefCell::new(Vec::new()) };
}

/// A ledger matters most when a thread has panicked, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Writer {
    /// Starts `dir/ledger.jsonl`, replacing the ledgers that this rank left there in an earlier run.
    pub fn create(dir: &Path, header: &Header) -> Result<Self, WriteError> {
        Self::start(directory::claim_rank(dir, header)?, header)
    }

    /// Starts `dir/ledger.<pid>.jsonl`, for a child of the process that wrote `dir/ledger.jsonl`.
    pub fn create_child(dir: &Path, header: &Header) -> Result<Self, WriteError> {
        Self::start(directory::claim_child(dir, header)?, header)
    }

    fn start((path, file): (PathBuf, File), header: &Header) -> Result<Self, WriteError> {
        let mut line = serde_json::to_vec(header).map_err(|e| io_error(&path)(e.into()))?;
        line.push(b'\n');
        let shared = Shared {
            path,
            pid: std::process::id(),
            file: Mutex::new(Ok(file)),
            buffers: Mutex::default(),
        };
        shared.append(&line)?;
        Ok(Self { shared: Arc::new(shared) })
    }

    /// Adds an event to the calling thread's buffer.
    #[inline]
    pub fn record(&self, event: &Event<'_>) -> Result<(), WriteError> {
        let buffered = LEASES.try_with(|leases| {
            let mut leases = leases.borrow_mut();
            let ours = |lease: &Lease| lease.ledger.as_ptr() == Arc::as_ptr(&self.shared);
            let index = match leases.iter().position(ours) {
                Some(index) => index,
                None => self.lease(&mut leases),
            };
            let buffer = &mut *lock(&leases[index].buffer);
            buffer.encoder.event(&mut buffer.lines, event);
            if buffer.lines.as_bytes().len() < FLUSH_BYTES {
                Ok(())
            } else {
                self.shared.drain(buffer)
            }
        });
        buffered.unwrap_or_else(|_| self.record_unbuffered(event))
    }

    #[cold]
    fn lease(&self, leases: &mut Vec<Lease>) -> usize {
        leases.retain(|lease| lease.ledger.strong_count() > 0);
        let tid = system::thread_id();
        let buffer =
            Arc::new(Mutex::new(Buffer { lines: Lines::default(), encoder: Encoder::new(tid) }));
        lock(&self.shared.buffers).insert(tid, Arc::clone(&buffer));
        leases.push(Lease { ledger: Arc::downgrade(&self.shared), tid, buffer });
        leases.len() - 1
    }

    /// For a thread that is so far into its exit that its buffer is gone.
    #[cold]
    fn record_unbuffered(&self, event: &Event<'_>) -> Result<(), WriteError> {
        let mut line = Lines::default();
        Encoder::new(system::thread_id()).event(&mut line, event);
        self.shared.append(line.as_bytes())
    }

    /// Writes every thread's events, then notes that a phase begins.
    pub fn phase(&self, name: &str) -> Result<(), WriteError> {
        self.flush()?;
        self.shared.append(encode::phase(name, now()).as_bytes())
    }

    /// Notes that a function, named by its symbol, used so many nanoseconds of processor time.
    pub fn planted(&self, function: &str, cpu: u64) -> Result<(), WriteError> {
        self.shared.append(encode::planted(function, cpu).as_bytes())
    }

    /// Writes every thread's events, then the end line.
    pub fn finish(&self, outcome: &Outcome) -> Result<(), WriteError> {
        self.flush()?;
        self.finish_at(outcome, now())
    }

    /// Like [`finish`](Self::finish), for a ledger that has the events only up to an earlier time.
    pub fn finish_at(&self, outcome: &Outcome, time: u64) -> Result<(), WriteError> {
        self.flush()?;
        self.shared.append(encode::end(outcome, time).as_bytes())
    }

    /// Writes every thread's events, and gives the file's size in bytes.
    pub fn size(&self) -> Result<u64, WriteError> {
        self.flush()?;
        let file = lock(&self.shared.file);
        let metadata = file.as_ref().map_err(|first| first.kind().into()).and_then(File::metadata);
        Ok(metadata.map_err(io_error(&self.shared.path))?.len())
    }

    /// Writes every thread's events.
    pub fn flush(&self) -> Result<(), WriteError> {
        self.shared.check_process()?;
        let buffers = lock(&self.shared.buffers);
        buffers.values().try_for_each(|buffer| self.shared.drain(&mut lock(buffer)))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // Nobody is left to tell, and a ledger without its end line is incomplete anyway.
        let _ = self.flush();
    }
}

impl Shared {
    fn check_process(&self) -> Result<(), WriteError> {
        if std::process::id() == self.pid {
            return Ok(());
        }
        let reason = "it belongs to the parent process; a child needs a ledger of its own";
        Err(io_error(&self.path)(io::Error::other(reason)))
    }

    fn drain(&self, buffer: &mut Buffer) -> Result<(), WriteError> {
        let written = self.append(buffer.lines.as_bytes());
        buffer.lines.clear();
        written
    }

    fn append(&self, lines: &[u8]) -> Result<(), WriteError> {
        self.check_process()?;
        let mut state = lock(&self.file);
        if let Ok(file) = &mut *state
            && let Err(error) = file.write_all(lines)
        {
            *state = Err(error);
        }
        match &*state {
            Ok(_) => Ok(()),
            Err(first) => {
                Err(io_error(&self.path)(io::Error::new(first.kind(), first.to_string())))
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(ledger) = self.ledger.upgrade()
            && ledger.check_process().is_ok()
        {
            // A failure is kept in the ledger, and the next write reports it.
            let _ = ledger.drain(&mut lock(&self.buffer));
            lock(&ledger.buffers).remove(&self.tid);
        }
    }
}

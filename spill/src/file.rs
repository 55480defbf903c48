//! The temporary file that all columns share. It has no name, so it cannot be left behind.

use std::fs::File;
use std::io;
use std::num::NonZeroU64;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use rustix::fs::{Advice, fadvise};

/// A column's chunks double in size from the first of these powers of two to the second.
const SMALLEST_CHUNK: u32 = 9;
const LARGEST_CHUNK: u32 = 20;
const PREPARED_BYTES: u64 = 64 << 20;

/// Why a column could not go on. No caller could recover from that, so it unwinds to [`catch`].
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The temporary file cannot be made, written or read.
    #[error(
        "cannot keep the events that do not fit in memory in the temporary directory {}: \
         {source}; set TMPDIR to one with more room, or raise --memory",
        dir.display()
    )]
    Disk {
        /// Where the file is.
        dir: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Ids take four bytes.
    #[error("one process has more than {} events or arguments", u32::MAX - 1)]
    TooMany,
}

impl Failure {
    #[cold]
    pub(crate) fn raise(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Runs work that uses columns. Threads that it starts must pass their unwinding on.
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Failure> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| *payload.downcast().unwrap_or_else(|panic| resume_unwind(panic)))
}

pub(crate) fn checked<R>(result: io::Result<R>) -> R {
    result.unwrap_or_else(|source| Failure::Disk { dir: std::env::temp_dir(), source }.raise())
}

static FILE: OnceLock<File> = OnceLock::new();

/// Whether any column has been on disk. Threads that read the same one there wait for each other.
pub fn has_spilled() -> bool {
    FILE.get().is_some()
}

fn file() -> &'static File {
    FILE.get_or_init(|| checked(tempfile::tempfile()))
}

struct Space {
    end: u64,
    /// The offsets of unused chunks, for each power of two.
    free: [Vec<u64>; usize::BITS as usize],
}

fn space() -> MutexGuard<'static, Space> {
    static SPACE: Mutex<Space> = Mutex::new(Space { end: 0, free: [const { Vec::new() }; _] });
    SPACE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Finding and clearing pages for its cache takes the kernel as long as the writes that fill them,
/// and in a virtual machine much longer. So another thread asks for those of the file's next part.
/// If any of this fails, the writes are only slower.
fn prepare(space: &Space) {
    const ADVISED_BYTES: u64 = 1 << 20;
    let next = space.end.next_multiple_of(PREPARED_BYTES);
    let advise = move || {
        for offset in (next..next + PREPARED_BYTES).step_by(ADVISED_BYTES as usize) {
            _ = fadvise(file(), offset, NonZeroU64::new(ADVISED_BYTES), Advice::WillNeed);
        }
    };
    // Nothing can be written beyond the end of the space, which is locked, so this cuts nothing off.
    _ = file().set_len(next + PREPARED_BYTES).and_then(|()| thread::Builder::new().spawn(advise));
}

/// Where one page is stored.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    offset: u64,
    len: u32,
    room: u32,
}

impl Place {
    pub(crate) fn is_written(self) -> bool {
        self.len > 0
    }

    pub(crate) fn read(self, bytes: &mut Vec<u8>) {
        bytes.resize(self.len as usize, 0);
        checked(file().read_exact_at(bytes, self.offset));
    }
}

/// One column's part of the file. Whole chunks keep its pages together, which suits a real disk.
#[derive(Default)]
pub(crate) struct Chunks {
    /// Each one's offset and power of two.
    owned: Vec<(u64, u32)>,
    /// What is unused of the last.
    rest: std::ops::Range<u64>,
}

impl Chunks {
    /// Stores a page where it was, if it still fits there.
    pub(crate) fn write(&mut self, place: &mut Place, bytes: &[u8]) {
        place.len = bytes.len() as u32;
        if place.len > place.room {
            // A page that has grown once will grow again.
            place.room = place.len.max(2 * place.room);
            place.offset = self.take(place.room.into());
        }
        checked(file().write_all_at(bytes, place.offset));
    }

    fn take(&mut self, bytes: u64) -> u64 {
        if self.rest.end - self.rest.start < bytes {
            let doubled = self.owned.last().map_or(SMALLEST_CHUNK, |last| last.1 + 1);
            let power = doubled.min(LARGEST_CHUNK).max(bytes.next_power_of_two().ilog2());
            let space = &mut *space();
            let offset = space.free[power as usize].pop().unwrap_or_else(|| {
                let start = space.end;
                space.end += 1 << power;
                if start / PREPARED_BYTES < space.end / PREPARED_BYTES {
                    prepare(space);
                }
                start
            });
            self.owned.push((offset, power));
            self.rest = offset..offset + (1 << power);
        }
        self.rest.start += bytes;
        self.rest.start - bytes
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        let mut space = space();
        for &(offset, power) in self.owned.iter().rev() {
            space.free[power as usize].push(offset);
        }
    }
}

//! Opening files, compressed or not, within stated limits.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZeroU64;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;
use rustix::fs::{Advice, fadvise};
use tracewitness_ledger::text::{BLOCK_BYTES, decoder};
use tracewitness_trace::DamageKind;

use crate::error::Error;

/// The longest line, string or packet.
pub(super) const MAX_ITEM_BYTES: usize = 16 << 20;
/// Compressed data may grow to this size, or by [`MAX_RATIO`] if that is more. Real traces grow
/// about 20 times; a decompression bomb grows 1,000 times.
const FREE_INFLATED_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;

pub(crate) type Input = Box<dyn Read + Send>;

pub(super) fn inflation_limit(compressed: u64) -> u64 {
    FREE_INFLATED_BYTES.max(compressed.saturating_mul(MAX_RATIO))
}

pub(super) fn too_long(item: &str) -> DamageKind {
    DamageKind::BeyondLimit { item: item.into(), limit: format!("{} MiB", MAX_ITEM_BYTES >> 20) }
}

pub(super) fn read_failed(error: &io::Error) -> DamageKind {
    DamageKind::ReadFailed { error: error.to_string() }
}

pub(super) fn is_gzip(file: &mut File) -> io::Result<bool> {
    let mut magic = Vec::new();
    file.take(2).read_to_end(&mut magic)?;
    file.rewind()?;
    Ok(magic == [0x1f, 0x8b])
}

/// Opens a regular file. A FIFO would wait for its writer, and a device may never end.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// A file's bytes, decompressed if it is gzip.
pub(crate) fn bytes(path: &Path, progress: &ProgressBar) -> Result<Input, Error> {
    let open = || -> io::Result<Input> {
        let mut file = self::open(path)?;
        let (gzip, limit) = (is_gzip(&mut file)?, inflation_limit(file.metadata()?.len()));
        let file = progress.wrap_read(Streamed::new(file)?);
        if !gzip {
            return Ok(Box::new(file));
        }
        Ok(Box::new(Limited { input: MultiGzDecoder::new(file), read: 0, limit }))
    };
    open().map_err(Error::io(path))
}

/// A file's text without a byte order mark; UTF-16 becomes UTF-8.
pub(crate) fn text(path: &Path, progress: &ProgressBar) -> Result<Input, Error> {
    Ok(Box::new(decoder(bytes(path, progress)?)))
}

/// A file that is read once. If it takes much of the machine's memory, it is dropped from the page
/// cache behind the reader, or it would push out the temporary file, which is read many times.
struct Streamed {
    file: File,
    read: u64,
    /// Up to where it has been dropped. `None` for a file that may stay.
    dropped: Option<u64>,
}

impl Streamed {
    fn new(file: File) -> io::Result<Self> {
        static MEMORY: LazyLock<u64> = LazyLock::new(|| {
            let machine = rustix::system::sysinfo();
            machine.totalram * u64::from(machine.mem_unit)
        });
        let is_large = file.metadata()?.len() > *MEMORY / 8;
        Ok(Self { file, read: 0, dropped: is_large.then_some(0) })
    }
}

impl Read for Streamed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const STEP: u64 = 32 << 20;
        if let Some(from) = self.dropped.filter(|from| from + STEP <= self.read) {
            // A file system that does not take this advice is only slower.
            _ = fadvise(&self.file, from, NonZeroU64::new(STEP), Advice::DontNeed);
            self.dropped = Some(from + STEP);
        }
        self.file.read(buffer).inspect(|&count| self.read += count as u64)
    }
}

struct Limited<R> {
    input: R,
    read: u64,
    limit: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.read += count as u64;
        if self.read > self.limit {
            let limit = self.limit >> 20;
            return Err(io::Error::other(format!(
                "it decompresses to more than the limit of {limit} MiB; unpack it first if it is real"
            )));
        }
        Ok(count)
    }
}

/// A sliding view of a stream, for parsers that want to see a whole item at once.
pub(super) struct Window {
    input: Input,
    buffer: Vec<u8>,
    start: usize,
    /// The stream's offset of `buffer[0]`.
    base: u64,
    /// Set once the stream has ended, with the reason if it ended badly.
    ended: Option<Option<DamageKind>>,
}

impl Window {
    pub(super) fn new(input: Input) -> Self {
        Self { input, buffer: Vec::new(), start: 0, base: 0, ended: None }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Consumes `count` bytes and gives them.
    #[inline(always)]
    pub(super) fn take(&mut self, count: usize) -> &[u8] {
        let taken = &self.buffer[self.start..][..count];
        self.start += count;
        taken
    }

    pub(super) fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    /// Shows at least `count` bytes if the stream has them.
    #[inline(always)]
    pub(super) fn want(&mut self, count: usize) -> &[u8] {
        while self.rest().len() < count && self.grow() {}
        self.rest()
    }

    /// Shows more than before; `false` at the stream's end.
    #[cold]
    pub(super) fn grow(&mut self) -> bool {
        if self.ended.is_some() {
            return false;
        }
        let kept = self.rest().len();
        self.buffer.copy_within(self.start.., 0);
        self.buffer.resize(self.buffer.len().max(2 * kept).max(BLOCK_BYTES), 0);
        (self.base, self.start) = (self.offset(), 0);
        let mut end = kept;
        while end < self.buffer.len() && self.ended.is_none() {
            match self.input.read(&mut self.buffer[end..]) {
                Ok(0) => self.ended = Some(None),
                Ok(count) => end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.ended = Some(Some(read_failed(&error))),
            }
        }
        self.buffer.truncate(end);
        end > kept
    }

    /// All that has not been consumed.
    pub(super) fn into_input(self) -> Input {
        Box::new(io::Cursor::new(self.rest().to_vec()).chain(self.input))
    }

    /// Why the stream ended early.
    pub(super) fn failure(&self) -> Option<DamageKind> {
        self.ended.clone().flatten()
    }

    /// The reason for running out of bytes in the middle of something.
    pub(super) fn cut_short(&self) -> DamageKind {
        self.failure().unwrap_or(DamageKind::CutShort)
    }
}

//! The memory that a program shares with its scribe, which is a process of its own.
//!
//! A record is safe as soon as it is here: the scribe outlives any crash of the program. All
//! threads fill one ring. Each takes a number, waits until that slot is free, and publishes it.

use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

use crate::sys;

/// The scribe's descriptor of the library's image. A program reaches it through `/proc`.
pub const LIBRARY_FD: i32 = 0;
/// The scribe's descriptor of the channel.
pub const CHANNEL_FD: i32 = 1;
/// More than there are in `functions.txt`.
pub const MOST_FUNCTIONS: usize = 1024;
/// How many records the ring holds.
pub const SLOTS: u64 = 1 << 14;

/// One MPI call.
#[derive(Clone, Copy, Default)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are the ledger's keys; `flags` says which are set")]
pub struct Record {
    pub t0: u64,
    pub t1: u64,
    pub bytes: u64,
    pub tid: u32,
    pub peer: i32,
    pub tag: i32,
    pub root: i32,
    /// [`WORLD`](Self::WORLD), or a number that the process gives to no other communicator.
    pub comm: u32,
    pub ranks: u32,
    pub function: u16,
    pub flags: u16,
}

impl Record {
    /// The number of `MPI_COMM_WORLD`.
    pub const WORLD: u32 = 0;

    /// `comm` is set, and `ranks` unless that is 0.
    pub const COMM: u16 = 1;
    /// `peer` and `tag` are set.
    pub const ENVELOPE: u16 = 1 << 1;
    /// `root` is set.
    pub const ROOT: u16 = 1 << 2;
    /// `bytes` is set.
    pub const BYTES: u16 = 1 << 3;
    /// The call came through a profiler's hook.
    pub const HOOKED: u16 = 1 << 4;
    /// It was made through a Fortran binding.
    pub const FORTRAN: u16 = 1 << 5;
    /// It is a receive with a wildcard, which a later record settles.
    pub const PENDING: u16 = 1 << 6;
    /// It is no call, but settles the pending record whose number is in `bytes`.
    pub const SETTLES: u16 = 1 << 7;
    /// The ledger's `at_most`.
    pub const AT_MOST: u16 = 1 << 8;
    /// The ledger's `wildcard`.
    pub const WILDCARD: u16 = 1 << 9;

    /// Whether a flag is set.
    #[inline]
    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }
}

/// What either side has to tell, once.
#[derive(Clone, Copy)]
pub enum News {
    /// The program has set `owner` and `environment`.
    Attached,
    /// The scribe has looked at the program, and has set `tools`.
    Welcome,
    /// The call that starts MPI has begun. The next five are about that call.
    Starting,
    /// It came through a profiler's hook.
    Hooked,
    /// It went first to a wrapper that was loaded before this library.
    Overtaken,
    /// It goes on to a profiler's wrapper.
    Wrapped,
    /// It was made through a Fortran binding.
    Fortran,
    /// It did not go through a procedure linkage table.
    NoPlt,
    /// The MPI is of no family whose handles are known.
    UnknownAbi,
    /// A second process has made MPI calls.
    Crowded,
    /// The program exits, and waits for `Closed`.
    Exiting,
    /// It exits outside any MPI call, and with MPI finalised.
    Orderly,
    /// The scribe takes no more records.
    Closed,
}

/// Text that one side writes before it tells the other.
#[repr(C)]
pub struct Words<const BYTES: usize>([AtomicU8; BYTES]);

impl<const BYTES: usize> Words<BYTES> {
    /// Returns a function that appends a word. One that does not fit is left out.
    pub fn writer(&self) -> impl FnMut(&[u8]) {
        let mut free = &self.0[..];
        move |word| {
            if !word.is_empty() && word.len() + 1 < free.len() {
                free.iter().zip(word).for_each(|(place, &byte)| place.store(byte, Relaxed));
                free = &free[word.len() + 1..];
            }
        }
    }

    /// All words.
    pub fn read(&self) -> Vec<Vec<u8>> {
        let mut bytes = self.0.iter().map(|byte| byte.load(Relaxed));
        let word = || Some(bytes.by_ref().take_while(|&byte| byte != 0).collect());
        std::iter::from_fn(word).take_while(|word: &Vec<u8>| !word.is_empty()).collect()
    }
}

#[repr(C, align(64))]
struct Slot {
    record: UnsafeCell<Record>,
    /// One more than the record's number, once it is published.
    mark: AtomicU64,
}

/// It has a cache line to itself.
#[repr(C, align(64))]
struct Counter(AtomicU64);

/// All zeros is the state at the start.
#[repr(C)]
pub struct Channel {
    /// The scribe's process id.
    pub scribe: AtomicU32,
    /// The process that `witness` became.
    pub launched: AtomicU32,
    /// The process that is recorded: the first to call MPI.
    pub owner: AtomicU32,
    news: AtomicU32,
    /// The world's size, by MPI's own word; 0 until it is known. It is set after `rank`.
    pub size: AtomicU32,
    /// The owner's rank in it.
    pub rank: AtomicU32,
    /// The scribe sleeps on this.
    bell: AtomicU32,
    /// The program's threads sleep on this.
    progress: AtomicU32,
    /// The functions that are not recorded.
    pub left_out: [AtomicBool; MOST_FUNCTIONS],
    /// The starts of the file names of the profiler's libraries.
    pub tools: Words<{ 1 << 13 }>,
    /// The owner's variables at its first call, with those that a profiler has set since it began.
    pub environment: Words<{ 1 << 19 }>,
    claimed: Counter,
    taken: Counter,
    slots: [Slot; SLOTS as usize],
}

// SAFETY: a slot's record belongs to one thread at a time, by `mark` and `taken`.
unsafe impl Sync for Channel {}

impl Channel {
    /// Maps a file of this type's size.
    pub fn map(file: &File) -> io::Result<&'static Self> {
        if file.metadata()?.len() != size_of::<Self>() as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // SAFETY: the mapping is aligned and stays, and any bytes are a valid value.
        Ok(unsafe { &*(sys::map(file, size_of::<Self>())? as *const Self) })
    }

    /// Whether either side has told this.
    #[inline]
    pub fn says(&self, news: News) -> bool {
        self.news.load(Acquire) & (1 << news as u32) != 0
    }

    /// Tells the other side; `false` if it was told before.
    pub fn tell(&self, news: News) -> bool {
        let before = self.news.fetch_or(1 << news as u32, SeqCst);
        self.wake_scribe();
        self.wake_program();
        before & (1 << news as u32) == 0
    }

    /// Makes the scribe look again.
    pub fn wake_scribe(&self) {
        self.bell.fetch_add(1, SeqCst);
        sys::wake_all(&self.bell);
    }

    fn wake_program(&self) {
        self.progress.fetch_add(1, SeqCst);
        sys::wake_all(&self.progress);
    }

    /// The scribe's loop: repeats `step` when woken, and ten times a second, until it has a result.
    pub fn serve<T>(&self, mut step: impl FnMut() -> Option<T>) -> T {
        loop {
            let seen = self.bell.load(SeqCst);
            if let Some(result) = step() {
                return result;
            }
            sys::wait(&self.bell, seen, Duration::from_millis(100));
        }
    }

    /// Waits for the scribe to make something true; `false` if it has closed, or is gone.
    #[cold]
    pub(crate) fn wait_until(&self, is_true: impl Fn() -> bool) -> bool {
        let path = format!("/proc/{}/fd/{CHANNEL_FD}", self.scribe.load(Relaxed));
        loop {
            let seen = self.progress.load(SeqCst);
            if is_true() || self.says(News::Closed) {
                return is_true();
            }
            self.wake_scribe();
            sys::wait(&self.progress, seen, Duration::from_millis(100));
            let is_gone = || sys::keeping_errno(|| std::fs::metadata(&path).is_err());
            if self.progress.load(SeqCst) == seen && is_gone() && self.tell(News::Closed) {
                sys::warn("the process that writes the ledger has ended; the ledger is incomplete");
            }
        }
    }

    /// Takes the next number, which must then be published.
    #[inline]
    pub(crate) fn claim(&self) -> u64 {
        self.claimed.0.fetch_add(1, Relaxed)
    }

    #[inline]
    pub(crate) fn publish(&self, number: u64, record: &Record) {
        let is_free = || number < self.taken.0.load(Acquire) + SLOTS;
        if !is_free() && !self.wait_until(is_free) {
            return;
        }
        let slot = &self.slots[(number % SLOTS) as usize];
        // SAFETY: the scribe is done with the slot, and nobody else has this number.
        unsafe { slot.record.get().write(*record) };
        slot.mark.store(number + 1, Release);
        if (number + 1).is_multiple_of(SLOTS / 2) {
            self.wake_scribe();
        }
    }

    /// How many numbers are claimed, and not yet taken by the scribe.
    pub fn backlog(&self) -> u64 {
        self.claimed.0.load(Relaxed) - self.taken.0.load(Relaxed)
    }

    /// Hands the scribe the published records in order, and frees their slots. Once the program is
    /// `at_end`, a record that a thread never got to publish is passed over.
    pub fn take<E>(
        &self,
        at_end: bool,
        mut each: impl FnMut(u64, Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let first = self.taken.0.load(Relaxed);
        let (mut number, end) = (first, self.claimed.0.load(Relaxed).min(first + SLOTS));
        while number < end {
            let slot = &self.slots[(number % SLOTS) as usize];
            if slot.mark.load(Acquire) == number + 1 {
                // SAFETY: it is published, and stays until `taken` passes it.
                each(number, unsafe { slot.record.get().read() })?;
            } else if !at_end {
                break;
            }
            number += 1;
        }
        if number > first {
            self.taken.0.store(number, Release);
            self.wake_program();
        }
        Ok(())
    }
}

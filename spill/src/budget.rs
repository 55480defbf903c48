//! How much memory all columns hold, and how much they may.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes of each [`Share`], unless [`set_limit`] says otherwise.
pub const DEFAULT_LIMIT: usize = 170_000_000;

static LIMIT: AtomicUsize = AtomicUsize::new(DEFAULT_LIMIT);
static SHARES: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicUsize = AtomicUsize::new(0);

/// Sets the bytes of each [`Share`].
pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

/// One piece of work in flight. Columns may hold the limit once for each, and at least once.
pub struct Share(());

impl Share {
    /// It counts until it is dropped.
    pub fn take() -> Self {
        SHARES.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        SHARES.fetch_sub(1, Relaxed);
    }
}

/// What columns in memory may hold.
pub(crate) fn for_columns() -> usize {
    LIMIT.load(Relaxed).saturating_mul(SHARES.load(Relaxed).max(1))
}

/// What those and the pages of spilled columns may hold together.
pub(crate) fn for_pages() -> usize {
    for_columns().saturating_add(for_columns() / 4)
}

/// Whether the owner of many columns should [`release`](crate::Column::release) them.
pub fn is_tight() -> bool {
    HELD.load(Relaxed) > for_columns() / 4 * 3
}

/// The number of items in a page: a power of two.
pub(crate) fn page_len<T>() -> usize {
    const PAGE_BYTES: usize = 32 << 10;
    let bytes = (LIMIT.load(Relaxed) / 1024).min(PAGE_BYTES);
    (bytes / size_of::<T>().max(1)).max(4).next_power_of_two()
}

/// The number of items that are sorted in memory at a time.
pub(crate) fn run_len<T>() -> usize {
    (LIMIT.load(Relaxed) / 24 / size_of::<T>().max(1)).max(8 * page_len::<T>())
}

/// Bytes that count as held until this is dropped.
#[derive(Default)]
pub(crate) struct Charge(usize);

impl Charge {
    pub(crate) fn set(&mut self, bytes: usize) {
        HELD.fetch_add(bytes.wrapping_sub(self.0), Relaxed);
        self.0 = bytes;
    }

    /// As `set`, unless all that is held would then exceed `ceiling`.
    pub(crate) fn try_set(&mut self, bytes: usize, ceiling: usize) -> bool {
        let fits = (HELD.load(Relaxed) - self.0).saturating_add(bytes) <= ceiling;
        if fits {
            self.set(bytes);
        }
        fits
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if self.0 > 0 {
            self.set(0);
        }
    }
}

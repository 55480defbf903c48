//! A wait whose least length is proved.
//!
//! A waiting PE shows others nothing, and runs no callback. But it reads its flag: if that lies in a
//! page which nobody has touched, the kernel maps the page only when the wait has begun.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use tracewitness_ledger::now;

use super::openshmem::OpenShmem;
use super::{Operations, Symmetric};
use crate::hold::{ATTEMPTS, Hold};

const WAITER: usize = 0;
const HOLDER: usize = 1;
const POLL: Duration = Duration::from_micros(200);

/// Each flag is in the middle of so many ints, which keeps it alone in a page of up to 64 KiB.
const APART: usize = 32 * 1024;
static FLAGS: [[AtomicI32; APART]; ATTEMPTS as usize] =
    [const { [const { AtomicI32::new(0) }; _] }; _];

fn symmetric(word: &'static AtomicI32) -> Symmetric {
    Symmetric { address: word.as_ptr().cast(), len: size_of::<c_int>() }
}

fn is_mapped(word: &AtomicI32) -> bool {
    let mut state = 0;
    // SAFETY: the page is the program's own, and `state` has room for one page.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = word.as_ptr().map_addr(|address| address - address % page);
        // Without an answer there is no proof, as for a page that a network card has pinned.
        libc::mincore(start.cast(), 1, &mut state) != 0 || state & 1 == 1
    }
}

pub(crate) fn prove(shmem: &OpenShmem<'_>, first: Duration) {
    /// The last attempt in which the waiter has been held for long enough, and the last tight one.
    static HELD: AtomicI32 = AtomicI32::new(0);
    static TIGHT: AtomicI32 = AtomicI32::new(0);
    let (pe, mut attempt) = (shmem.my_pe(), 0);
    Hold::until_tight(shmem.session, "shmem_int_wait_until", first, |hold| {
        let flag = &FLAGS[attempt as usize][APART / 2];
        attempt += 1;
        if pe == WAITER {
            wait(shmem, hold, flag, || HELD.store(attempt, SeqCst));
            shmem.session.check("the flag", &[flag.load(SeqCst)], &[1]);
            TIGHT.store(if hold.is_tight() { attempt } else { 0 }, SeqCst);
        } else if pe == HOLDER {
            while shmem.int_get(symmetric(&HELD), WAITER) != attempt {
                std::thread::sleep(POLL);
            }
            shmem.int_put(symmetric(flag), 1, WAITER);
            shmem.quiet();
        }
        shmem.barrier_all();
        let is_tight = shmem.int_get(symmetric(&TIGHT), WAITER) == attempt;
        shmem.barrier_all();
        is_tight
    });
}

/// A second thread watches the flag's page, and calls `release` when the hold is over.
fn wait(
    shmem: &OpenShmem<'_>,
    hold: &Hold,
    flag: &'static AtomicI32,
    release: impl FnOnce() + Send,
) {
    let (is_untouched, length, proved) = (!is_mapped(flag), hold.length, AtomicU64::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_mapped(flag) {
                std::thread::sleep(POLL);
            }
            let seen = now();
            std::thread::sleep(length);
            proved.store(if is_untouched { now() - seen } else { 0 }, SeqCst);
            release();
        });
        shmem.int_wait_described(symmetric(flag), 1, |event| hold.give(event, proved.load(SeqCst)));
    });
}

//! What `entries.c` calls: each MPI call's way through this library.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use crate::arguments::{Arguments, Words};
use crate::callers::{self, Origin};
use crate::channel::Record;
use crate::describe::describe;
use crate::entry::{Binding, Effect, Entry, Role};
use crate::mpi::Kind;
use crate::recorder::{self, Recorder};
use crate::{objects, sys};

/// `MPI_ERR_OTHER` in Open MPI; in MPICH it is `MPI_ERR_INTERN`.
const ERROR: usize = 16;

struct Thread {
    /// 0 until it is needed.
    id: Cell<u32>,
    /// Where the innermost MPI call has its arguments on the stack; 0 outside all. An address, unlike
    /// a depth, stays true after an error handler has thrown an exception or made a long jump.
    frame: Cell<usize>,
}

thread_local! {
    static THREAD: Thread = const { Thread { id: Cell::new(0), frame: Cell::new(0) } };
}

/// A handler that is registered while libraries are loaded runs after all destructors, which may
/// still call MPI.
#[unsafe(no_mangle)]
extern "C" fn witness_load() {
    extern "C" fn exiting(_: c_int, _: *mut c_void) {
        recorder::exiting(THREAD.with(|thread| thread.frame.get() != 0));
    }
    // Should it fail, the ledger is written a moment after the process has gone, as after a crash.
    sys::on_exit(exiting, std::ptr::null_mut());
}

/// `caller` is the return address.
#[unsafe(no_mangle)]
extern "C-unwind" fn witness_call(entry: &Entry, words: &Words, caller: usize) -> usize {
    let next = match entry.next.load(Relaxed) {
        0 => find_next(entry),
        known => known,
    };
    if next == 0 {
        return ERROR;
    }
    // A profiler that reads MPI's clock does so in a script's helpers too, which are not the program.
    if entry.effect == Effect::ReturnsDouble && Recorder::is_unasked() && !callers::is_used(entry) {
        return pass_on(entry, next, words);
    }
    let Some(recorder) = Recorder::get() else { return pass_on(entry, next, words) };
    THREAD.with(|thread| {
        let frame = words.as_ptr() as usize;
        let outer = Some(thread.frame.replace(frame)).filter(|&outer| outer > frame);
        let origin = recorder.callers.origin(entry, caller, outer.is_some());
        let changes_mpi = outer.is_none()
            && matches!(entry.effect, Effect::Starts | Effect::StartsSession | Effect::Ends);
        if changes_mpi && entry.effect != Effect::Ends {
            recorder.starting(entry, origin, caller);
        }
        let returned = witnessed(recorder, thread, (entry, next, words), origin);
        if changes_mpi {
            recorder.changed(entry.effect);
        }
        thread.frame.set(outer.unwrap_or(0));
        returned
    })
}

#[inline]
fn witnessed(
    recorder: &Recorder,
    thread: &Thread,
    (entry, next, words): (&Entry, usize, &Words),
    origin: Origin,
) -> usize {
    let channel = recorder.channel;
    let arguments = recorder.mpi.as_ref().map(|mpi| Arguments { entry, words, mpi });
    let freed = arguments.and_then(|all| all.handle_at(Role::FreedComm, Kind::Comm, 0));
    let watched = arguments
        .filter(|_| origin != Origin::Other)
        .map(|all| recorder.wildcards.watch(all))
        .unwrap_or_default();
    let is_left_out = channel.left_out[usize::from(entry.function)].load(Relaxed);
    freed.inspect(|&comm| recorder.comms.forget(comm));
    let returned = if is_left_out || origin == Origin::Other {
        pass_on(entry, next, words)
    } else {
        let mut record = blank_record(thread, entry, origin);
        record.t0 = sys::now();
        let returned = pass_on(entry, next, words);
        // Taken first, the numbers tell the scribe that no later record can have ended earlier.
        let number = channel.claim();
        record.t1 = sys::now();
        if let Some(arguments) = arguments.filter(|all| all.succeeded(returned)) {
            describe(arguments, &recorder.comms, &mut record);
            if record.has(Record::PENDING)
                && let Some(request) = arguments.handle_at(Role::Request, Kind::Request, 0)
            {
                recorder.wildcards.add(request, number);
            }
        }
        channel.publish(number, &record);
        returned
    };
    freed.inspect(|&comm| recorder.comms.forget(comm));
    if let Some(arguments) = arguments.filter(|_| !watched.is_empty()) {
        recorder.wildcards.settle(&watched, arguments, arguments.succeeded(returned), channel);
    }
    returned
}

#[inline]
fn blank_record(thread: &Thread, entry: &Entry, origin: Origin) -> Record {
    if thread.id.get() == 0 {
        thread.id.set(sys::thread_id());
    }
    let flag = |holds: bool, flag: u16| if holds { flag } else { 0 };
    let flags = flag(origin == Origin::Hook, Record::HOOKED)
        | flag(entry.binding != Binding::C, Record::FORTRAN);
    Record { tid: thread.id.get(), function: entry.function, flags, ..Record::default() }
}

/// 0 if there is none, which only a program that asks the loader for optional functions can meet.
#[cold]
fn find_next(entry: &Entry) -> usize {
    let symbol = callers::symbol(entry);
    let next = objects::next_definition(symbol).unwrap_or_else(|| {
        let name = symbol.to_string_lossy();
        sys::warn(format_args!("{name} was called, but no loaded library has it; the call fails"));
        0
    });
    entry.next.store(next, Relaxed);
    next
}

#[inline]
#[rustfmt::skip]
fn pass_on(entry: &Entry, next: usize, words: &Words) -> usize {
    type W = usize;
    type Function<R> = extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> R;
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *words;
    if entry.effect == Effect::ReturnsDouble {
        // SAFETY: `entries.c` says why this signature fits.
        let next = unsafe { std::mem::transmute::<usize, Function<f64>>(next) };
        next(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p).to_bits() as usize
    } else {
        // SAFETY: as above.
        let next = unsafe { std::mem::transmute::<usize, Function<usize>>(next) };
        next(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    }
}

//! Non-blocking receives with a wildcard, from their start to the status that tells what they
//! matched. Where the program ignores the status, the wildcard stays: a status of this library's
//! own would change the call that the profiler sees.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::arguments::Arguments;
use crate::channel::{Channel, Record};
use crate::entry::{Effect, Role};
use crate::mpi::{Handle, Kind};

#[derive(Default)]
pub struct Wildcards {
    /// Spares most programs the lock.
    any: AtomicBool,
    /// The number of each one's record, by its request.
    pending: Mutex<BTreeMap<Handle, u64>>,
}

/// A pending receive among the requests of a call that may complete it.
pub struct Watched {
    index: usize,
    request: Handle,
    record: u64,
}

impl Wildcards {
    pub fn add(&self, request: Handle, record: u64) {
        self.change(|pending| _ = pending.insert(request, record));
    }

    /// Before a call, which will overwrite the requests that it completes.
    #[inline]
    pub fn watch(&self, arguments: Arguments<'_>) -> Vec<Watched> {
        if arguments.word(Role::Requests).is_none() || !self.any.load(Relaxed) {
            return Vec::new();
        }
        let pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        let watched = |index| {
            let request = arguments.handle_at(Role::Requests, Kind::Request, index)?;
            Some(Watched { index, request, record: *pending.get(&request)? })
        };
        (0..arguments.int(Role::Length).unwrap_or(1).max(0) as usize).filter_map(watched).collect()
    }

    /// After the call. The status of a cancelled receive says nothing.
    pub fn settle(&self, all: &[Watched], arguments: Arguments<'_>, ok: bool, channel: &Channel) {
        for &Watched { index, request, record } in all {
            let is_kept =
                arguments.handle_at(Role::Requests, Kind::Request, index) == Some(request);
            if is_kept && arguments.entry.effect != Effect::Cancels {
                continue;
            }
            // Another thread may have been given the same handle already.
            self.change(|pending| {
                if pending.get(&request) == Some(&record) {
                    pending.remove(&request);
                }
            });
            let mut answer = Record { bytes: record, flags: Record::SETTLES, ..Record::default() };
            if let Some(envelope) = ok.then(|| envelope(arguments, index)).flatten() {
                (answer.peer, answer.tag) = envelope;
                answer.flags |= Record::ENVELOPE;
            }
            channel.publish(channel.claim(), &answer);
        }
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<Handle, u64>)) {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut pending);
        self.any.store(!pending.is_empty(), Relaxed);
    }
}

/// From the status of the completed request at `index`.
fn envelope(arguments: Arguments<'_>, index: usize) -> Option<(i32, i32)> {
    let Some(completed) = arguments.int_at(Role::Completed, 0) else {
        return arguments.envelope(Role::Status, 0).or(arguments.envelope(Role::Statuses, index));
    };
    // Indices count from 1 in Fortran, but from 0 in some releases of MPICH's mpi_f08.
    if arguments.is_fortran() {
        return None;
    }
    let is_own = |&place: &usize| arguments.int_at(Role::Indices, place) == Some(index as i32);
    arguments.envelope(Role::Statuses, (0..completed.max(0) as usize).find(is_own)?)
}

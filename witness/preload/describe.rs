//! From the arguments of a call that has succeeded to the ledger's keys.

use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use crate::arguments::Arguments;
use crate::channel::Record;
use crate::entry::Role;
use crate::mpi::{ANY_TAG, Handle, Kind, Mpi};

#[derive(Clone, Copy)]
struct Comm {
    number: u32,
    /// This process's rank and the size; `None` for an intercommunicator.
    place: Option<(i32, u32)>,
}

/// Each is numbered when it is first used.
#[derive(Default)]
pub struct Comms {
    world: OnceLock<Comm>,
    /// How many there have been, and those that are alive.
    others: RwLock<(u32, BTreeMap<Handle, Comm>)>,
}

impl Comms {
    /// Before the call that frees it, when another thread may be about to get the handle; and after,
    /// since a callback may have used it.
    pub fn forget(&self, handle: Handle) {
        self.others.write().unwrap_or_else(PoisonError::into_inner).1.remove(&handle);
    }

    #[inline]
    fn get(&self, mpi: &Mpi, handle: Handle) -> Comm {
        // SAFETY: a call has just succeeded on it.
        let place = || unsafe { mpi.place(handle) };
        if handle == mpi.world {
            return *self.world.get_or_init(|| Comm { number: Record::WORLD, place: place() });
        }
        if let Some(&known) =
            self.others.read().unwrap_or_else(PoisonError::into_inner).1.get(&handle)
        {
            return known;
        }
        let place = place();
        let (count, alive) = &mut *self.others.write().unwrap_or_else(PoisonError::into_inner);
        *alive.entry(handle).or_insert_with(|| {
            *count = count.wrapping_add(1).max(1);
            Comm { number: *count, place }
        })
    }
}

#[inline]
pub fn describe(arguments: Arguments<'_>, comms: &Comms, record: &mut Record) {
    let comm =
        arguments.handle(Role::Comm, Kind::Comm).filter(|&comm| comm != arguments.mpi.comm_null);
    let comm = comm.map(|comm| comms.get(arguments.mpi, comm));
    if let Some(Comm { number, place }) = comm {
        (record.comm, record.ranks) = (number, place.map_or(0, |(_, size)| size));
        record.flags |= Record::COMM;
    }
    let mut size = (Role::Count, Role::Type);
    if let Some((peer, tag)) = arguments.int(Role::Peer).zip(arguments.int(Role::Tag)) {
        // There is no message.
        if peer == arguments.mpi.proc_null {
            return;
        }
        envelope(arguments, (peer, tag), record);
    } else if let Some(comm) = comm {
        // Between two groups, which of a collective's arguments count differs from rank to rank.
        let Some((rank, _)) = comm.place else { return };
        if let Some(root) = arguments.int(Role::Root) {
            record.root = root;
            record.flags |= Record::ROOT;
            if root == rank && arguments.word(Role::RootCount).is_some() {
                size = (Role::RootCount, Role::RootType);
            }
        }
    }
    if let Some(bytes) = bytes(arguments, size, record.ranks) {
        record.bytes = bytes;
        record.flags |= Record::BYTES;
        let receives = arguments.word(Role::Status).or(arguments.word(Role::Request)).is_some();
        if receives || arguments.is_in_place() {
            record.flags |= Record::AT_MOST;
        }
    }
}

/// A wildcard that no status settles is -1, in every MPI.
#[inline]
fn envelope(arguments: Arguments<'_>, (peer, tag): (i32, i32), record: &mut Record) {
    (record.peer, record.tag) = (peer.max(-1), tag);
    record.flags |= Record::ENVELOPE;
    if peer != arguments.mpi.any_source && tag != ANY_TAG {
        return;
    }
    record.flags |= Record::WILDCARD;
    if arguments.word(Role::Request).is_some() {
        record.flags |= Record::PENDING;
    } else if arguments.int_at(Role::Flag, 0) != Some(0)
        && let Some(matched) = arguments.envelope(Role::Status, 0)
    {
        (record.peer, record.tag) = matched;
    }
}

#[inline]
fn bytes(arguments: Arguments<'_>, (count, datatype): (Role, Role), ranks: u32) -> Option<u64> {
    let elements = match arguments.word(Role::Counts) {
        None => arguments.count(count)?,
        Some(_) if arguments.is_in_place() => return None,
        Some(_) => {
            let counts = (0..ranks as usize).map(|rank| arguments.count_at(Role::Counts, rank));
            counts.sum::<Option<u64>>()?
        }
    };
    // With no elements, MPI may not have looked at the type.
    if elements == 0 {
        return Some(0);
    }
    // SAFETY: the call has just succeeded with it.
    elements
        .checked_mul(unsafe { arguments.mpi.type_size(arguments.handle(datatype, Kind::Type)?) }?)
}

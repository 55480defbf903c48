//! MPI-IO. Each rank writes its data, and reads that of the rank before it.

use std::ffi::CString;

use mpi::ffi::{MPI_File, MPI_Offset};

use super::*;

/// A step that writes with one call and reads with another. `$place` tells the library where.
macro_rules! step {
    (at, $write:ident, $read:ident) => {
        // SAFETY: both buffers hold `N` ints.
        |ring| unsafe { round_trip(
            ring,
            |file, own, at| call! { ring.mpi, $write(file, at, own, N, INT, STATUS_IGNORE) },
            |file, got, at| call! { ring.mpi, $read(file, at, got, N, INT, STATUS_IGNORE) },
        )}
    };
    ($place:ident, $write:ident, $read:ident) => {
        // SAFETY: both buffers hold `N` ints.
        |ring| unsafe { round_trip(
            ring,
            |file, own, at| call! { $place(ring, file, at), $write(file, own, N, INT, STATUS_IGNORE) },
            |file, got, at| call! { $place(ring, file, at), $read(file, got, N, INT, STATUS_IGNORE) },
        )}
    };
}

pub(super) const STEPS: Table = &[
    (
        "MPI_File_write_at MPI_File_read_at MPI_File_open MPI_File_close MPI_File_sync \
         MPI_File_get_size MPI_Bcast MPI_Barrier",
        step!(at, MPI_File_write_at, MPI_File_read_at),
    ),
    (
        "MPI_File_write_at_all MPI_File_read_at_all",
        step!(at, MPI_File_write_at_all, MPI_File_read_at_all),
    ),
    ("MPI_File_write MPI_File_read MPI_File_seek", step!(sought, MPI_File_write, MPI_File_read)),
    (
        "MPI_File_write_all MPI_File_read_all MPI_File_set_view",
        step!(viewed, MPI_File_write_all, MPI_File_read_all),
    ),
    ("MPI_File_iwrite_at MPI_File_iread_at MPI_Wait", nonblocking),
];

fn sought<'m>(ring: &Ring<'m>, file: MPI_File, at: MPI_Offset) -> &'m Mpi<'m> {
    // SAFETY: the file is open.
    unsafe { call!(ring.mpi, MPI_File_seek(file, at, SEEK_SET)) };
    ring.mpi
}

fn viewed<'m>(ring: &Ring<'m>, file: MPI_File, at: MPI_Offset) -> &'m Mpi<'m> {
    let native = c"native".as_ptr();
    // SAFETY: the file is open.
    unsafe { call!(ring.mpi, MPI_File_set_view(file, at, INT, INT, native, INFO_NULL)) };
    ring.mpi
}

fn nonblocking(ring: &Ring<'_>) {
    let [mut write, mut read] = [REQUEST_NULL; 2];
    // SAFETY: both buffers hold `N` ints, and outlive their waits.
    unsafe {
        round_trip(
            ring,
            |file, own, at| {
                call! { ring.mpi, MPI_File_iwrite_at(file, at, own, N, INT, &mut write) }
                ring.wait(write);
            },
            |file, got, at| {
                call! { ring.mpi, MPI_File_iread_at(file, at, got, N, INT, &mut read) }
                ring.wait(read);
            },
        );
    }
}

fn round_trip(
    ring: &Ring<'_>,
    write: impl FnOnce(MPI_File, &Data, MPI_Offset),
    read: impl FnOnce(MPI_File, &mut Data, MPI_Offset),
) {
    let mut pid = [std::process::id() as c_int];
    ring.world.bcast(&mut pid);
    let path = CString::new(format!("stress-io.{}", pid[0])).expect("it has no NUL");
    let (mut file, mut got, mut bytes) = (FILE_NULL, BLANK, 0);
    let place = |rank| MPI_Offset::from(4 * N * rank);
    let mode = MODE_CREATE | MODE_RDWR | MODE_DELETE_ON_CLOSE;
    // SAFETY: the file is open from the first call to the last.
    unsafe {
        call! { ring.mpi, MPI_File_open(COMM_WORLD, path.as_ptr(), mode, INFO_NULL, &mut file) }
        write(file, &data(ring.rank), place(ring.rank));
        // The standard asks for all three before one rank reads what another has written.
        call! { ring.mpi, MPI_File_sync(file) }
        ring.world.barrier();
        call! { ring.mpi, MPI_File_sync(file) }
        call! { ring.mpi, MPI_File_get_size(file, &mut bytes) }
        read(file, &mut got, place(ring.previous));
        call! { ring.mpi, MPI_File_close(&mut file) }
    }
    ring.mpi.session.check("MPI_File_get_size", &[bytes], &[place(ring.size)]);
    ring.received("what the file held", &got);
}

//! Derived types. A message's size is that of its data, which a tool can confuse with its extent.

use mpi::ffi::{MPI_Aint, MPI_Datatype};

use super::*;

/// A step that sends the ints at some places of an array, by a type from this constructor.
macro_rules! picks {
    ($places:expr, $constructor:ident($($argument:expr),*)) => {
        // SAFETY: each list is as long as the count before it says.
        |ring| send_picked(ring, $places, 1, |new| unsafe {
            call! { ring.mpi, $constructor($($argument,)* new) }
        })
    };
}

/// Where the ints 1, 2 and 5 lie.
const OFFSETS: [MPI_Aint; 2] = [4, 20];

pub(super) const STEPS: Table = &[
    (
        "MPI_Type_contiguous MPI_Type_commit MPI_Type_size MPI_Type_free MPI_Send MPI_Irecv MPI_Wait",
        picks! { [0, 1, 2], MPI_Type_contiguous(N, INT) },
    ),
    ("MPI_Type_vector", picks! { [0, 3, 6], MPI_Type_vector(N, 1, 3, INT) }),
    ("MPI_Type_create_hvector", picks! { [0, 2, 4], MPI_Type_create_hvector(N, 1, 8, INT) }),
    ("MPI_Type_indexed", picks! { [1, 2, 5], MPI_Type_indexed(2, &[2, 1], &[1, 5], INT) }),
    (
        "MPI_Type_create_hindexed",
        picks! { [1, 2, 5], MPI_Type_create_hindexed(2, &[2, 1], &OFFSETS, INT) },
    ),
    (
        "MPI_Type_create_indexed_block",
        picks! { [7, 0, 4], MPI_Type_create_indexed_block(N, 1, &[7, 0, 4], INT) },
    ),
    (
        "MPI_Type_create_struct",
        picks! { [1, 2, 5], MPI_Type_create_struct(2, &[2, 1], &OFFSETS, &[INT; 2]) },
    ),
    (
        "MPI_Type_create_subarray",
        picks! { [1, 4, 7], MPI_Type_create_subarray(2, &[3, 3], &[3, 1], &[0, 1], ORDER_C, INT) },
    ),
    ("MPI_Type_create_resized MPI_Type_get_extent", resized),
    ("MPI_Pack MPI_Pack_size MPI_Unpack", pack),
];

fn send_picked(ring: &Ring<'_>, places: Data, count: c_int, make: impl FnOnce(&mut MPI_Datatype)) {
    let (mut kind, mut size) = (DATATYPE_NULL, 0);
    make(&mut kind);
    ring.while_receiving("a message of a derived type", |own| {
        let mut spread = [-2; 9];
        places.iter().zip(own).for_each(|(&place, &value)| spread[place as usize] = value);
        // SAFETY: so many of the type reach only the places, and it is freed once.
        unsafe {
            call! { ring.mpi, MPI_Type_commit(&mut kind) }
            call! { ring.mpi, MPI_Type_size(kind, &mut size) }
            call! { ring.world, message(ring.next, TAG), MPI_Send(&spread, count, kind, ring.next, TAG, COMM_WORLD) }
            call! { ring.mpi, MPI_Type_free(&mut kind) }
        }
    });
    ring.check("MPI_Type_size", &[count * size], &[4 * N]);
}

fn resized(ring: &Ring<'_>) {
    let [mut start, mut extent]: [MPI_Aint; 2] = [-1; 2];
    // SAFETY: all three are valid places.
    send_picked(ring, [0, 4, 8], N, |new| unsafe {
        call! { ring.mpi, MPI_Type_create_resized(INT, 0, 16, &mut *new) }
        call! { ring.mpi, MPI_Type_get_extent(*new, &mut start, &mut extent) }
    });
    ring.check("MPI_Type_get_extent", &[start as c_int, extent as c_int], &[0, 16]);
}

fn pack(ring: &Ring<'_>) {
    let (own, mut got, mut bytes) = (data(ring.rank), BLANK, 0);
    // SAFETY: `packed` has more than `bytes` bytes, and the others hold `N` ints.
    unsafe {
        call! { ring.mpi, MPI_Pack_size(N, INT, COMM_WORLD, &mut bytes) }
        let mut packed = vec![0; bytes as usize];
        call! { ring.mpi, MPI_Pack(&own, N, INT, &mut packed, bytes, &mut 0, COMM_WORLD) }
        call! { ring.mpi, MPI_Unpack(&packed, bytes, &mut 0, &mut got, N, INT, COMM_WORLD) }
    }
    ring.check("MPI_Unpack", &got, &own);
}

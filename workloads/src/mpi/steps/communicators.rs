//! Groups, communicators and topologies. Each communicator is freed, so MPI reuses their handles.

use std::ffi::CStr;

use mpi::ffi::{self, MPI_Aint, MPI_Comm};

use super::*;

/// Makes a communicator of as many ranks as the world, which `$new` stands for.
macro_rules! derive {
    ($ring:expr, |$new:ident| $function:ident($($argument:expr),*)) => {
        whole($ring, name(concat!(stringify!($function), "\0")), |$new| {
            ffi::$function($(Pass::pass($argument)),*)
        })
    };
}

/// A step with a collective among neighbours. `$one` is `N` ints at the start of a buffer.
macro_rules! neighbours {
    ($function:ident($($send:expr),*; $($receive:expr),*) $(, $request:ident)?) => {
        // SAFETY: there is one neighbour each way, and both buffers hold `N` ints.
        |ring| on_graph(ring, stringify!($function), |graph, own, got| unsafe {
            $(let mut $request = REQUEST_NULL;)?
            call! { graph, $function(own, $($send,)* got, $($receive,)* graph.raw $(, &mut $request)?) }
            $(ring.wait($request);)?
        })
    };
}

const START: [MPI_Aint; 1] = [0];

pub(super) const STEPS: Table = &[
    ("MPI_Comm_dup MPI_Comm_compare MPI_Comm_free MPI_Allreduce", duplicate),
    ("MPI_Comm_split_type", by_host),
    (
        "MPI_Comm_create MPI_Comm_group MPI_Group_incl MPI_Group_rank MPI_Group_size \
         MPI_Group_translate_ranks MPI_Group_free MPI_Bcast",
        from_group,
    ),
    (
        "MPI_Cart_create MPI_Dims_create MPI_Topo_test MPI_Cart_coords MPI_Cart_rank MPI_Cart_shift \
         MPI_Cart_sub",
        cartesian,
    ),
    (
        "MPI_Neighbor_allgather MPI_Dist_graph_create_adjacent MPI_Dist_graph_neighbors_count",
        neighbours! { MPI_Neighbor_allgather(N, INT; N, INT) },
    ),
    ("MPI_Neighbor_allgatherv", neighbours! { MPI_Neighbor_allgatherv(N, INT; &[N], &[0], INT) }),
    ("MPI_Neighbor_alltoall", neighbours! { MPI_Neighbor_alltoall(N, INT; N, INT) }),
    (
        "MPI_Neighbor_alltoallv",
        neighbours! { MPI_Neighbor_alltoallv(&[N], &[0], INT; &[N], &[0], INT) },
    ),
    (
        "MPI_Neighbor_alltoallw",
        neighbours! { MPI_Neighbor_alltoallw(&[N], &START, &[INT]; &[N], &START, &[INT]) },
    ),
    (
        "MPI_Ineighbor_alltoall MPI_Wait",
        neighbours! { MPI_Ineighbor_alltoall(N, INT; N, INT), request },
    ),
];

fn whole<'m>(
    ring: &Ring<'m>,
    call: &'static CStr,
    make: impl FnOnce(*mut MPI_Comm) -> c_int,
) -> Comm<'m> {
    ring.world.derive(call, ring.size as usize, make).expect("MPI gave no communicator")
}

fn free(mut comm: Comm<'_>) {
    // SAFETY: the handle is live, and is consumed here.
    unsafe { call!(comm.mpi, MPI_Comm_free(&mut comm.raw)) }
}

fn duplicate(ring: &Ring<'_>) {
    let (twin, mut relation, mut ranks) = (ring.world.dup(), -1, [0]);
    // SAFETY: both handles are live.
    unsafe { call!(ring.mpi, MPI_Comm_compare(twin.raw, COMM_WORLD, &mut relation)) };
    twin.allreduce(&[1], &mut ranks);
    ring.check("a duplicate", &[relation, ranks[0]], &[CONGRUENT, ring.size]);
    free(twin);
}

fn by_host(ring: &Ring<'_>) {
    let mut host = COMM_NULL;
    // SAFETY: the handle is freed once.
    unsafe {
        call! { ring.world, MPI_Comm_split_type(COMM_WORLD, COMM_TYPE_SHARED, 0, INFO_NULL, &mut host) }
        ring.check("MPI_Comm_split_type gave a communicator", &[(host != COMM_NULL).into()], &[1]);
        call! { ring.mpi, MPI_Comm_free(&mut host) }
    }
}

/// The ranks in reverse, so the root of the broadcast is the world's last.
fn from_group(ring: &Ring<'_>) {
    let ([mut all, mut reversed], [mut rank, mut size, mut first]) = ([GROUP_NULL; 2], [-1; 3]);
    let (order, mut shared) = (Vec::from_iter((0..ring.size).rev()), data(ring.rank));
    // SAFETY: the lists are as long as their counts say, and each handle is freed once.
    unsafe {
        call! { ring.mpi, MPI_Comm_group(COMM_WORLD, &mut all) }
        call! { ring.mpi, MPI_Group_incl(all, ring.size, &order, &mut reversed) }
        call! { ring.mpi, MPI_Group_rank(reversed, &mut rank) }
        call! { ring.mpi, MPI_Group_size(reversed, &mut size) }
        call! { ring.mpi, MPI_Group_translate_ranks(reversed, 1, &[0], all, &mut first) }
        let comm = derive!(ring, |new| MPI_Comm_create(COMM_WORLD, reversed, new));
        comm.bcast(&mut shared);
        free(comm);
        call! { ring.mpi, MPI_Group_free(&mut reversed) }
        call! { ring.mpi, MPI_Group_free(&mut all) }
    }
    let last = ring.size - 1;
    ring.check("the reversed group", &[rank, size, first], &[last - ring.rank, ring.size, last]);
    ring.check("MPI_Bcast", &shared, &data(last));
}

fn cartesian(ring: &Ring<'_>) {
    let (mut shape, mut place, mut row, mut ranks) = ([0, 1], [-1; 2], COMM_NULL, [0]);
    let [mut kind, mut rank, mut from, mut to] = [-1; 4];
    // SAFETY: each list has both dimensions, and each handle is freed once.
    unsafe {
        call! { ring.mpi, MPI_Dims_create(ring.size, 2, &mut shape) }
        let grid = derive!(ring, |new| MPI_Cart_create(COMM_WORLD, 2, &shape, &[1, 0], 0, new));
        call! { ring.mpi, MPI_Topo_test(grid.raw, &mut kind) }
        call! { ring.mpi, MPI_Cart_coords(grid.raw, ring.rank, 2, &mut place) }
        call! { ring.mpi, MPI_Cart_rank(grid.raw, &place, &mut rank) }
        call! { ring.mpi, MPI_Cart_shift(grid.raw, 0, 1, &mut from, &mut to) }
        grid.allreduce(&[1], &mut ranks);
        call! { ring.mpi, MPI_Cart_sub(grid.raw, &[1, 0], &mut row) }
        call! { ring.mpi, MPI_Comm_free(&mut row) }
        free(grid);
    }
    let expected = [CART, ring.rank, ring.rank, ring.previous, ring.next, ring.size];
    ring.check("the grid", &[kind, place[0], rank, from, to, ranks[0]], &expected);
}

/// The ring as a graph: each rank hears from the one before, and speaks to the next.
fn on_graph(ring: &Ring<'_>, what: &str, exchange: impl FnOnce(&Comm<'_>, &Data, &mut Data)) {
    let (mut got, [mut sources, mut targets]) = (BLANK, [-1; 2]);
    // SAFETY: there is one source and one target, each with a weight.
    let graph = unsafe {
        let graph = derive! { ring, |new| MPI_Dist_graph_create_adjacent(COMM_WORLD, 1, &ring.previous, &[1], 1, &ring.next, &[1], INFO_NULL, 0, new) };
        call! { ring.mpi, MPI_Dist_graph_neighbors_count(graph.raw, &mut sources, &mut targets, &mut 0) }
        graph
    };
    ring.check("the neighbours", &[sources, targets], &[1, 1]);
    exchange(&graph, &data(ring.rank), &mut got);
    ring.received(what, &got);
    free(graph);
}

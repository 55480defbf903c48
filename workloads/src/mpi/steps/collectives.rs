//! Every collective, in three forms. The root is the last rank, which no tool can give by default.

use std::ffi::c_void;

use mpi::ffi::MPI_Datatype;

use super::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Blocking,
    /// With an `MPI_Wait` after it.
    Nonblocking,
    /// Blocking, and with a count of 0 and `MPI_DATATYPE_NULL` where the standard ignores them.
    InPlace,
}

type Collective = fn(&Ring<'_>, Form);

const WITHOUT_A_SECOND_BUFFER: usize = 2;
const ALL: [(&str, &str, Collective); 17] = [
    ("MPI_Barrier", "MPI_Ibarrier MPI_Wait", barrier),
    ("MPI_Bcast", "MPI_Ibcast", bcast),
    ("MPI_Gather", "MPI_Igather", gather),
    ("MPI_Gatherv", "MPI_Igatherv", gatherv),
    ("MPI_Scatter", "MPI_Iscatter", scatter),
    ("MPI_Scatterv", "MPI_Iscatterv", scatterv),
    ("MPI_Allgather", "MPI_Iallgather", allgather),
    ("MPI_Allgatherv", "MPI_Iallgatherv", allgatherv),
    ("MPI_Alltoall", "MPI_Ialltoall", alltoall),
    ("MPI_Alltoallv", "MPI_Ialltoallv", alltoallv),
    ("MPI_Alltoallw", "MPI_Ialltoallw", alltoallw),
    ("MPI_Reduce", "MPI_Ireduce", reduce),
    ("MPI_Allreduce", "MPI_Iallreduce", allreduce),
    ("MPI_Scan", "MPI_Iscan", scan),
    ("MPI_Exscan", "MPI_Iexscan", exscan),
    ("MPI_Reduce_scatter", "MPI_Ireduce_scatter", reduce_scatter),
    ("MPI_Reduce_scatter_block", "MPI_Ireduce_scatter_block", reduce_scatter_block),
];

pub(super) fn steps(form: Form) -> Vec<Step> {
    let step = |&(blocking, nonblocking, run): &(_, _, Collective)| -> Step {
        let calls = if form == Form::Nonblocking { nonblocking } else { blocking };
        (calls, Box::new(move |ring| run(ring, form)))
    };
    let first = if form == Form::InPlace { WITHOUT_A_SECOND_BUFFER } else { 0 };
    ALL[first..].iter().map(step).collect()
}

/// Makes a collective on the world in one form, and gives its name.
macro_rules! collective {
    ($ring:expr, $form:expr, $describe:expr, $blocking:ident | $nonblocking:ident($($argument:expr),*)) => {
        if $form == Form::Nonblocking {
            let mut request = REQUEST_NULL;
            call! { $ring.world, $describe, $nonblocking($($argument,)* COMM_WORLD, &mut request) }
            $ring.wait(request);
            stringify!($nonblocking)
        } else {
            call! { $ring.world, $describe, $blocking($($argument,)* COMM_WORLD) }
            stringify!($blocking)
        }
    };
}

/// `each` says that every rank's share is one [`Data`]. Tools agree on no size for varying counts,
/// nor in place, where Nsight Systems leaves out a rank's own share.
fn described(root: Option<c_int>, each: bool) -> impl FnOnce(&mut Event<'_>) {
    move |event| {
        event.root = root.map(Into::into);
        event.bytes = each.then_some(size_of::<Data>() as u64);
    }
}

/// A buffer as MPI takes it, or the sign that the data is in the other buffer.
fn buffer(in_place: bool, data: &mut [c_int]) -> (*mut c_void, c_int, MPI_Datatype) {
    match in_place {
        true => (IN_PLACE, 0, DATATYPE_NULL),
        false => (data.as_mut_ptr().cast(), int(data.len()), INT),
    }
}

/// A part for each rank, back to back.
struct Parts {
    counts: Vec<c_int>,
    starts: Vec<c_int>,
    all: Vec<c_int>,
}

impl Parts {
    fn new(ring: &Ring<'_>, part: impl Fn(c_int) -> Vec<c_int>) -> Self {
        let mut parts = Self { counts: Vec::new(), starts: Vec::new(), all: Vec::new() };
        for part in (0..ring.size).map(part) {
            parts.counts.push(int(part.len()));
            parts.starts.push(int(parts.all.len()));
            parts.all.extend(part);
        }
        parts
    }

    fn even(ring: &Ring<'_>) -> Self {
        Self::new(ring, |rank| data(rank).into())
    }

    fn varied(ring: &Ring<'_>) -> Self {
        Self::new(ring, |rank| data(rank)[..=(rank % N) as usize].into())
    }

    fn place(&self, rank: c_int) -> std::ops::Range<usize> {
        let start = self.starts[rank as usize] as usize;
        start..start + self.counts[rank as usize] as usize
    }

    fn of(&self, rank: c_int) -> Vec<c_int> {
        self.all[self.place(rank)].into()
    }

    /// Where to gather them: blank, but for a rank's own part if that is in place.
    fn room(&self, in_place: bool, rank: c_int) -> Vec<c_int> {
        let mut room = vec![-1; self.all.len()];
        if in_place {
            room[self.place(rank)].copy_from_slice(&self.of(rank));
        }
        room
    }
}

fn barrier(ring: &Ring<'_>, form: Form) {
    // SAFETY: it takes no buffer.
    unsafe { collective!(ring, form, |_| {}, MPI_Barrier | MPI_Ibarrier()) };
}

fn bcast(ring: &Ring<'_>, form: Form) {
    let (root, mut both) = (ring.size - 1, data(ring.rank));
    // SAFETY: the buffer holds `N` ints.
    let call = unsafe {
        collective! { ring, form, described(Some(root), true), MPI_Bcast | MPI_Ibcast(&mut both, N, INT, root) }
    };
    ring.check(call, &both, &data(root));
}

/// Gathers `parts` at the root, or at all ranks without one.
fn gathering(
    (ring, form): (&Ring<'_>, Form),
    (parts, root): (&Parts, Option<c_int>),
    gather: impl FnOnce((*const c_void, c_int, MPI_Datatype), &mut Vec<c_int>) -> &'static str,
) {
    let receives = root.is_none_or(|root| root == ring.rank);
    let in_place = form == Form::InPlace && receives;
    let (mut own, mut all) = (parts.of(ring.rank), parts.room(in_place, ring.rank));
    let (from, count, kind) = buffer(in_place, &mut own);
    let call = gather((from, count, kind), &mut all);
    if receives {
        ring.check(call, &all, &parts.all);
    }
}

fn gather(ring: &Ring<'_>, form: Form) {
    let (root, sized) = (ring.size - 1, form != Form::InPlace);
    // SAFETY: `all` has room for every part.
    gathering((ring, form), (&Parts::even(ring), Some(root)), |(own, n, kind), all| unsafe {
        collective! { ring, form, described(Some(root), sized), MPI_Gather | MPI_Igather(own, n, kind, all, N, INT, root) }
    });
}

fn gatherv(ring: &Ring<'_>, form: Form) {
    let (root, parts) = (ring.size - 1, Parts::varied(ring));
    // SAFETY: `all` has room for every part.
    gathering((ring, form), (&parts, Some(root)), |(own, n, kind), all| unsafe {
        collective! { ring, form, described(Some(root), false), MPI_Gatherv | MPI_Igatherv(own, n, kind, all, &parts.counts, &parts.starts, INT, root) }
    });
}

fn allgather(ring: &Ring<'_>, form: Form) {
    // SAFETY: `all` has room for every part.
    gathering((ring, form), (&Parts::even(ring), None), |(own, n, kind), all| unsafe {
        collective! { ring, form, described(None, form != Form::InPlace), MPI_Allgather | MPI_Iallgather(own, n, kind, all, N, INT) }
    });
}

fn allgatherv(ring: &Ring<'_>, form: Form) {
    let parts = Parts::varied(ring);
    // SAFETY: `all` has room for every part.
    gathering((ring, form), (&parts, None), |(own, n, kind), all| unsafe {
        collective! { ring, form, |_| {}, MPI_Allgatherv | MPI_Iallgatherv(own, n, kind, all, &parts.counts, &parts.starts, INT) }
    });
}

fn scattering(
    (ring, form): (&Ring<'_>, Form),
    parts: &Parts,
    scatter: impl FnOnce((*mut c_void, c_int, MPI_Datatype), c_int) -> &'static str,
) {
    let (root, expected) = (ring.size - 1, parts.of(ring.rank));
    let (in_place, mut got) =
        (form == Form::InPlace && ring.rank == root, vec![-1; expected.len()]);
    let call = scatter(buffer(in_place, &mut got), root);
    if !in_place {
        ring.check(call, &got, &expected);
    }
}

fn scatter(ring: &Ring<'_>, form: Form) {
    let parts = Parts::even(ring);
    // SAFETY: `got` has room for this rank's part.
    scattering((ring, form), &parts, |(got, n, kind), root| unsafe {
        collective! { ring, form, described(Some(root), form != Form::InPlace), MPI_Scatter | MPI_Iscatter(&parts.all, N, INT, got, n, kind, root) }
    });
}

fn scatterv(ring: &Ring<'_>, form: Form) {
    let parts = Parts::varied(ring);
    // SAFETY: `got` has room for this rank's part.
    scattering((ring, form), &parts, |(got, n, kind), root| unsafe {
        collective! { ring, form, described(Some(root), false), MPI_Scatterv | MPI_Iscatterv(&parts.all, &parts.counts, &parts.starts, INT, got, n, kind, root) }
    });
}

/// Two ranks send each other as many ints, which lets the exchange be made in place.
fn exchanging(
    (ring, form): (&Ring<'_>, Form),
    count: fn(c_int) -> c_int,
    exchange: impl FnOnce(&Parts, (*const c_void, c_int, MPI_Datatype), &mut Vec<c_int>) -> &'static str,
) {
    let part = |from: c_int, to| data(from * ring.size + to)[..count(from + to) as usize].to_vec();
    let sent = Parts::new(ring, |peer| part(ring.rank, peer));
    let (mut own, mut got) = (sent.all.clone(), sent.all.clone());
    let (from, count, kind) = buffer(form == Form::InPlace, &mut own);
    if form != Form::InPlace {
        got.fill(-1);
    }
    let call = exchange(&sent, (from, count.min(N), kind), &mut got);
    ring.check(call, &got, &Parts::new(ring, |peer| part(peer, ring.rank)).all);
}

fn varying(ranks: c_int) -> c_int {
    1 + ranks % N
}

/// The arrays that describe the sending side are ignored in place, and programs pass none.
fn unless_in_place<T>(form: Form, list: &[T]) -> *const T {
    if form == Form::InPlace { std::ptr::null() } else { list.as_ptr() }
}

fn alltoall(ring: &Ring<'_>, form: Form) {
    let even = |_| N;
    // SAFETY: both buffers hold `N` ints for each rank.
    exchanging((ring, form), even, |_, (own, n, kind), got| unsafe {
        collective! { ring, form, described(None, form != Form::InPlace), MPI_Alltoall | MPI_Ialltoall(own, n, kind, got, N, INT) }
    });
}

fn alltoallv(ring: &Ring<'_>, form: Form) {
    // SAFETY: the counts and starts describe both buffers.
    exchanging((ring, form), varying, |Parts { counts, starts, .. }, (own, _, kind), got| unsafe {
        let (own_counts, own_starts) =
            (unless_in_place(form, counts), unless_in_place(form, starts));
        collective! { ring, form, |_| {}, MPI_Alltoallv | MPI_Ialltoallv(own, own_counts, own_starts, kind, got, counts, starts, INT) }
    });
}

fn alltoallw(ring: &Ring<'_>, form: Form) {
    // SAFETY: the counts, offsets and types describe both buffers.
    exchanging((ring, form), varying, |Parts { counts, starts, .. }, (own, ..), got| unsafe {
        let offsets: Vec<c_int> = starts.iter().map(|start| 4 * start).collect();
        let types = vec![INT; counts.len()];
        let (own_counts, own_offsets) =
            (unless_in_place(form, counts), unless_in_place(form, &offsets));
        let own_types = unless_in_place(form, &types);
        collective! { ring, form, |_| {}, MPI_Alltoallw | MPI_Ialltoallw(own, own_counts, own_offsets, own_types, got, counts, &offsets, &types) }
    });
}

/// Adds up the ranks' data. `ranks` is how many have a share in this rank's result.
fn reducing(
    (ring, in_place): (&Ring<'_>, bool),
    ranks: c_int,
    reduce: impl FnOnce(*const c_void, &mut Data) -> &'static str,
) {
    let mut own = data(ring.rank);
    let mut sums = if in_place { own } else { BLANK };
    let call = reduce(buffer(in_place, &mut own).0, &mut sums);
    if ranks > 0 {
        ring.check(call, &sums, &[0, 1, 2].map(|i| (0..ranks).map(|rank| data(rank)[i]).sum()));
    }
}

fn reduce(ring: &Ring<'_>, form: Form) {
    let (root, is_root) = (ring.size - 1, ring.next == 0);
    let (in_place, ranks) = (form == Form::InPlace && is_root, if is_root { ring.size } else { 0 });
    // SAFETY: both buffers hold `N` ints.
    reducing((ring, in_place), ranks, |own, sums| unsafe {
        collective! { ring, form, described(Some(root), form != Form::InPlace), MPI_Reduce | MPI_Ireduce(own, sums, N, INT, SUM, root) }
    });
}

fn allreduce(ring: &Ring<'_>, form: Form) {
    // SAFETY: both buffers hold `N` ints.
    reducing((ring, form == Form::InPlace), ring.size, |own, sums| unsafe {
        collective! { ring, form, described(None, form != Form::InPlace), MPI_Allreduce | MPI_Iallreduce(own, sums, N, INT, SUM) }
    });
}

fn scan(ring: &Ring<'_>, form: Form) {
    // SAFETY: both buffers hold `N` ints.
    reducing((ring, form == Form::InPlace), ring.rank + 1, |own, sums| unsafe {
        collective! { ring, form, |_| {}, MPI_Scan | MPI_Iscan(own, sums, N, INT, SUM) }
    });
}

fn exscan(ring: &Ring<'_>, form: Form) {
    // SAFETY: both buffers hold `N` ints.
    reducing((ring, form == Form::InPlace), ring.rank, |own, sums| unsafe {
        collective! { ring, form, |_| {}, MPI_Exscan | MPI_Iexscan(own, sums, N, INT, SUM) }
    });
}

/// Every rank gives all of `parts`, and gets the sum of its own.
fn reducing_parts(
    (ring, form): (&Ring<'_>, Form),
    parts: &Parts,
    reduce: impl FnOnce(*const c_void, &mut Vec<c_int>) -> &'static str,
) {
    let (mut own, mut sums) = (parts.all.clone(), parts.all.clone());
    let call = reduce(buffer(form == Form::InPlace, &mut own).0, &mut sums);
    let expected: Vec<c_int> = parts.of(ring.rank).iter().map(|term| term * ring.size).collect();
    ring.check(call, &sums[..expected.len()], &expected);
}

fn reduce_scatter(ring: &Ring<'_>, form: Form) {
    let parts = Parts::varied(ring);
    // SAFETY: both buffers hold all parts.
    reducing_parts((ring, form), &parts, |own, sums| unsafe {
        collective! { ring, form, |_| {}, MPI_Reduce_scatter | MPI_Ireduce_scatter(own, sums, &parts.counts, INT, SUM) }
    });
}

fn reduce_scatter_block(ring: &Ring<'_>, form: Form) {
    // SAFETY: both buffers hold all parts.
    reducing_parts((ring, form), &Parts::even(ring), |own, sums| unsafe {
        collective! { ring, form, |_| {}, MPI_Reduce_scatter_block | MPI_Ireduce_scatter_block(own, sums, N, INT, SUM) }
    });
}

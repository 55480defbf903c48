//! The on-stream operations of NVSHMEM's host library, and of rocSHMEM through `shims/rocshmem`.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::Mutex;

use tracewitness_ledger::{Event, Layer};
use tracewitness_session::Environment;

use super::{Operations, Symmetric, plain, rooted, sized, transfer};
use crate::dynamic::{self, Function};
use crate::gpu::{Device, Stream, Vendor, twin_functions};
use crate::session::{FAILED, Session};

// NVSHMEM's numbers. The shim puts rocSHMEM's in their place.
const TEAM_WORLD: c_int = 0;
const SIGNAL_SET: c_int = 9;
const CMP_GE: c_int = 5;

/// The shim's functions have this before the names of those that they call.
const SHIM: &[u8] = b"shim_";

type Address = *mut c_void;
type Queue = *mut c_void;

twin_functions! {
    struct Api {
        init: c"nvshmemx_hostlib_init_attr", c"shim_rocshmem_init", fn(c_uint, Address) -> c_int;
        finalize: c"nvshmemx_hostlib_finalize", c"shim_rocshmem_finalize", fn();
        global_exit: c"nvshmem_global_exit", c"shim_rocshmem_global_exit", fn(c_int);
        my_pe: c"nvshmem_my_pe", c"shim_rocshmem_my_pe", fn() -> c_int;
        n_pes: c"nvshmem_n_pes", c"shim_rocshmem_n_pes", fn() -> c_int;
        malloc: c"nvshmem_malloc", c"shim_rocshmem_malloc", fn(usize) -> Address;
        free: c"nvshmem_free", c"shim_rocshmem_free", fn(Address);
        put: c"nvshmemx_putmem_on_stream", c"shim_rocshmem_putmem_on_stream", fn(Address, Address, usize, c_int, Queue);
        quiet: c"nvshmemx_quiet_on_stream", c"shim_rocshmem_quiet_on_stream", fn(Queue);
        get: c"nvshmemx_getmem_on_stream", c"shim_rocshmem_getmem_on_stream", fn(Address, Address, usize, c_int, Queue);
        put_signal: c"nvshmemx_putmem_signal_on_stream", c"shim_rocshmem_putmem_signal_on_stream",
            fn(Address, Address, usize, *mut u64, u64, c_int, c_int, Queue);
        signal_wait: c"nvshmemx_signal_wait_until_on_stream", c"shim_rocshmem_signal_wait_until_on_stream", fn(*mut u64, c_int, u64, Queue);
        broadcast: c"nvshmemx_broadcastmem_on_stream", c"shim_rocshmem_broadcastmem_on_stream",
            fn(c_int, Address, Address, usize, c_int, Queue) -> c_int;
        alltoall: c"nvshmemx_alltoallmem_on_stream", c"shim_rocshmem_alltoallmem_on_stream", fn(c_int, Address, Address, usize, Queue) -> c_int;
        barrier_all: c"nvshmemx_barrier_all_on_stream", c"shim_rocshmem_barrier_all_on_stream", fn(Queue);
        sync_all: c"nvshmemx_sync_all_on_stream", c"shim_rocshmem_sync_all_on_stream", fn(Queue);
    }
}

type SignalUpdate = Function<unsafe extern "C" fn(*mut u64, u64, c_int, Queue)>;

/// The shim has these if its rocSHMEM is newer than that of ROCm 10.0.
struct SignalUpdates {
    add: SignalUpdate,
    set: SignalUpdate,
}

impl SignalUpdates {
    fn find() -> Option<Self> {
        // SAFETY: the shim declares both so.
        let find = |name| Some(Function { name, call: unsafe { dynamic::function(name) }.ok()? });
        Some(Self {
            add: find(c"shim_rocshmem_signal_add_on_stream")?,
            set: find(c"shim_rocshmem_signal_set_on_stream")?,
        })
    }
}

/// Makes one call of the library, and records it.
macro_rules! call {
    ($shmem:expr, $describe:expr, $field:ident($($argument:expr),*)) => {{
        let function = $shmem.library.api.$field;
        $shmem.witness(function.name, $describe, || (function.call)($($argument),*))
    }};
}

/// Set while the library is live.
static GLOBAL_EXIT: Mutex<Option<unsafe extern "C" fn(c_int)>> = Mutex::new(None);

/// A loaded library, and a GPU for this PE.
pub(crate) struct Library {
    api: Api,
    signal_updates: Option<SignalUpdates>,
    pub(crate) device: Device,
}

impl Library {
    /// The error says what is absent.
    pub(crate) fn open(vendor: Vendor) -> Result<Self, String> {
        let device = if vendor == Vendor::Amd { open_rocshmem() } else { open_nvshmem() }?;
        Ok(Self { api: Api::find(vendor)?, signal_updates: SignalUpdates::find(), device })
    }

    /// Runs `body` between the library's start and its end.
    pub(crate) fn run(&self, session: &Session, body: impl FnOnce(&OnStream<'_>)) {
        let shmem = OnStream { library: self, stream: Stream::new(session, &self.device) };
        session.on_failure(abort);
        // SAFETY: a program starts the library once. With no flags it takes no attributes.
        shmem.succeeded("its start", unsafe { call!(shmem, plain, init(0, std::ptr::null_mut())) });
        set_global_exit(Some(self.api.global_exit.call));
        session.phase("run");
        body(&shmem);
        shmem.stream.wait();
        session.phase("finalize");
        set_global_exit(None);
        // SAFETY: the library is live, and is not used again.
        unsafe { call!(shmem, plain, finalize()) }
    }
}

fn open_rocshmem() -> Result<Device, String> {
    let device = Device::open(Vendor::Amd)?;
    dynamic::open_own(option_env!("ROCSHMEM_SHIM").ok_or(
        "built without rocSHMEM; name its directory in ROCSHMEM_PATH and run `make` again",
    )?)?;
    Ok(device)
}

fn open_nvshmem() -> Result<Device, String> {
    let env = Environment::current();
    // Its default is PMI, which Open MPI's launcher does not speak.
    if env.get("OMPI_COMM_WORLD_SIZE").is_some_and(|size| size != "1") {
        super::default_setting("NVSHMEM_BOOTSTRAP", "MPI");
    }
    let device = Device::open(Vendor::Nvidia)?;
    let home = env.get("NVSHMEM_HOME").map(|home| PathBuf::from(home).join("lib"));
    dynamic::open(&dynamic::candidates(&["libnvshmem_host.so.3"], home.as_slice()))?;
    // PEs that share a GPU are aborted in their first barrier. Where each PE was shown its own
    // devices, the count says nothing.
    let on_host = env.first(&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"]);
    match on_host.and_then(|pes| pes.parse::<c_int>().ok()) {
        Some(pes) if pes > device.count && env.get("CUDA_VISIBLE_DEVICES").is_none() => Err(
            format!("it needs a GPU for each of this host's {pes} PEs, and has {}", device.count),
        ),
        _ => Ok(device),
    }
}

pub(crate) struct OnStream<'s> {
    library: &'s Library,
    stream: Stream<'s>,
}

impl OnStream<'_> {
    fn witness<R>(
        &self,
        symbol: &'static CStr,
        describe: impl FnOnce(&mut Event<'static>),
        call: impl FnOnce() -> R,
    ) -> R {
        let name = if symbol.to_bytes().starts_with(SHIM) { &symbol[SHIM.len()..] } else { symbol };
        self.stream.session.witness(Layer::Shmem, name, describe, call)
    }

    fn update_signal(
        &self,
        pick: fn(&SignalUpdates) -> SignalUpdate,
        signal: Symmetric,
        value: u64,
        pe: usize,
    ) {
        let function = pick(self.library.signal_updates.as_ref().expect("the caller has asked"));
        // SAFETY: the signal is one 64-bit word.
        let call =
            || unsafe { (function.call)(signal.one(), value, pe as c_int, self.stream.handle) };
        self.witness(function.name, |event| event.peer = Some(pe as i64), call);
    }

    fn succeeded(&self, what: &str, status: c_int) {
        if status != 0 {
            let library = self.library.device.vendor.pick("NVSHMEM", "rocSHMEM");
            let reason = format_args!("{library} failed in {what}, with the status {status}");
            self.stream.session.fail(FAILED, reason);
        }
    }
}

impl Operations for OnStream<'_> {
    /// rocSHMEM follows OpenSHMEM 1.4, which does not promise it.
    fn broadcast_fills_root(&self) -> bool {
        self.library.device.vendor == Vendor::Nvidia
    }

    fn my_pe(&self) -> usize {
        // SAFETY: the library is live.
        super::own_pe(self.stream.session, unsafe { call!(self, plain, my_pe()) })
    }

    fn n_pes(&self) -> usize {
        // SAFETY: the library is live.
        super::pe_count(self.stream.session, unsafe { call!(self, plain, n_pes()) })
    }

    fn malloc(&self, len: usize) -> Symmetric {
        // SAFETY: the library is live.
        let address = unsafe { call!(self, plain, malloc(len)) };
        Symmetric::allocated(self.stream.session, address, len)
    }

    unsafe fn free(&self, memory: Symmetric) {
        self.stream.wait();
        // SAFETY: the caller vouches for the allocation, and the stream is done with it.
        unsafe { call!(self, plain, free(memory.address)) }
    }

    fn write(&self, to: Symmetric, bytes: &[u8]) {
        assert_eq!(to.len, bytes.len());
        // SAFETY: it is device memory of this length.
        unsafe { self.stream.write_foreign(to.address, bytes) }
    }

    fn read(&self, from: Symmetric) -> Vec<u8> {
        let mut bytes = vec![0; from.len];
        // SAFETY: it is device memory of this length.
        unsafe { self.stream.read_foreign(&mut bytes, from.address) };
        bytes
    }

    fn put(&self, to: Symmetric, from: Symmetric, pe: usize) {
        let (len, to, from, stream) =
            (to.same_len(from), to.address, from.address, self.stream.handle);
        // SAFETY: both ends have this length.
        unsafe { call!(self, transfer(len, pe), put(to, from, len, pe as c_int, stream)) }
    }

    fn quiet(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, quiet(self.stream.handle)) }
    }

    fn get(&self, to: Symmetric, from: Symmetric, pe: usize) {
        let (len, to, from, stream) =
            (to.same_len(from), to.address, from.address, self.stream.handle);
        // SAFETY: both ends have this length.
        unsafe { call!(self, transfer(len, pe), get(to, from, len, pe as c_int, stream)) }
    }

    fn put_signal(&self, to: Symmetric, from: Symmetric, signal: Symmetric, value: u64, pe: usize) {
        let (len, to, from, stream) =
            (to.same_len(from), to.address, from.address, self.stream.handle);
        let (describe, signal, pe) = (transfer(len, pe), signal.one(), pe as c_int);
        // SAFETY: both ends have this length, and the signal is one 64-bit word.
        unsafe {
            call!(self, describe, put_signal(to, from, len, signal, value, SIGNAL_SET, pe, stream));
        }
    }

    fn signal_wait(&self, signal: Symmetric, value: u64) {
        let (signal, stream) = (signal.one(), self.stream.handle);
        // SAFETY: the signal is one 64-bit word.
        unsafe { call!(self, plain, signal_wait(signal, CMP_GE, value, stream)) }
    }

    fn has_signal_updates(&self) -> bool {
        self.library.signal_updates.is_some()
    }

    fn signal_add(&self, signal: Symmetric, value: u64, pe: usize) {
        self.update_signal(|updates| updates.add, signal, value, pe);
    }

    fn signal_set(&self, signal: Symmetric, value: u64, pe: usize) {
        self.update_signal(|updates| updates.set, signal, value, pe);
    }

    fn broadcast(&self, to: Symmetric, from: Symmetric, root: usize) {
        let (len, to, from, stream) =
            (to.same_len(from), to.address, from.address, self.stream.handle);
        let (describe, root) = (rooted(len, root), root as c_int);
        // SAFETY: both ends have this length.
        self.succeeded("a broadcast", unsafe {
            call!(self, describe, broadcast(TEAM_WORLD, to, from, len, root, stream))
        });
    }

    fn alltoall(&self, to: Symmetric, from: Symmetric, bytes: usize) {
        super::check_blocks(self.stream.session, to, from, bytes);
        let (to, from, stream) = (to.address, from.address, self.stream.handle);
        // SAFETY: both ends have so many bytes for each PE.
        self.succeeded("an all-to-all", unsafe {
            call!(self, sized(bytes), alltoall(TEAM_WORLD, to, from, bytes, stream))
        });
    }

    fn barrier_all(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, barrier_all(self.stream.handle)) }
    }

    fn sync_all(&self) {
        // SAFETY: the library is live.
        unsafe { call!(self, plain, sync_all(self.stream.handle)) }
    }
}

fn set_global_exit(
    exit: Option<unsafe extern "C" fn(c_int)>,
) -> Option<unsafe extern "C" fn(c_int)> {
    std::mem::replace(&mut GLOBAL_EXIT.lock().expect("nothing panics while it is held"), exit)
}

fn abort(code: u8) {
    if let Some(global_exit) = set_global_exit(None) {
        // SAFETY: the library is live. Should this return, the caller exits anyway.
        unsafe { global_exit(code.into()) };
    }
}

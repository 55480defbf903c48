//! NCCL and RCCL, which have one interface, among the GPUs of one process.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use tracewitness_ledger::Layer;

use super::api::{self, Handle, Status, status};
use super::stream::Queue;
use super::{Buffer, Vendor, twin_functions};
use crate::session::{FAILED, Session};

/// The ledger's name of the library's kernel. Its real name depends on the version and on the
/// number of GPUs, and each profiler's data file maps those to this one.
const KERNEL: &str = "collective-kernel";

const FLOAT32: c_int = 7;
/// The factor of a reduction is read from the host, at once.
const HOST_IMMEDIATE: c_int = 1;

twin_functions! {
    struct Functions {
        error_text: c"ncclGetErrorString", c"ncclGetErrorString", fn(Status) -> *const c_char;
        create_all: c"ncclCommInitAll", c"ncclCommInitAll", fn(*mut Handle, c_int, *const c_int) -> Status;
        destroy: c"ncclCommDestroy", c"ncclCommDestroy", fn(Handle) -> Status;
        create_scaled_sum: c"ncclRedOpCreatePreMulSum", c"ncclRedOpCreatePreMulSum",
            fn(*mut c_int, *mut c_void, c_int, c_int, Handle) -> Status;
        destroy_reduction: c"ncclRedOpDestroy", c"ncclRedOpDestroy", fn(c_int, Handle) -> Status;
        all_reduce: c"ncclAllReduce", c"ncclAllReduce", fn(Handle, Handle, usize, c_int, c_int, Handle, Handle) -> Status;
    }
}

pub(crate) struct Library(Functions);

impl Library {
    /// The error says what is absent.
    pub(crate) fn open(vendor: Vendor) -> Result<Self, String> {
        let names = vendor.pick(["libnccl.so.2", "libnccl.so"], ["librccl.so.1", "librccl.so"]);
        api::open(vendor, &names)?;
        Functions::find(vendor).map(Self)
    }

    /// A rank for each of the process's first devices.
    pub(crate) fn ranks<'l>(&'l self, session: &'l Session, devices: usize) -> Vec<Rank<'l>> {
        let mut handles = vec![null_mut(); devices];
        // SAFETY: there is a place for each device, and no list means the first ones.
        self.check(session, unsafe {
            status!(self.0.create_all, handles.as_mut_ptr(), devices as c_int, null())
        });
        handles.into_iter().map(|handle| Rank { library: self, session, handle }).collect()
    }

    fn check(&self, session: &Session, (call, status): (&CStr, Status)) {
        if status != 0 {
            // SAFETY: it gives a static string for any status.
            let text = unsafe { CStr::from_ptr((self.0.error_text.call)(status)) };
            let (call, text) = (call.to_string_lossy(), text.to_string_lossy());
            session.fail(FAILED, format_args!("{call} returned {status}: {text}"));
        }
    }
}

/// One device's end of a communicator.
pub(crate) struct Rank<'l> {
    library: &'l Library,
    session: &'l Session,
    handle: Handle,
}

// SAFETY: any one thread at a time may use a communicator.
unsafe impl Send for Rank<'_> {}

impl Rank<'_> {
    /// Replaces each rank's `values` by `factor` times their sum.
    ///
    /// A plain sum of one rank is a copy, or nothing. With a factor the library needs a kernel for
    /// any number of ranks, and the result shows that one ran.
    pub(crate) fn scaled_sum<'q>(
        &self,
        queue: &mut Queue<'q>,
        values: &'q Buffer<'_, f32>,
        mut factor: f32,
    ) {
        let (functions, comm, stream) = (&self.library.0, self.handle, queue.stream.handle);
        let check = |status| self.library.check(self.session, status);
        let (array, len) = (values.address, values.bytes / size_of::<f32>());
        let (factor, mut sum) = ((&raw mut factor).cast(), 0);
        // SAFETY: the array holds `len` floats, and is borrowed until the wait. A reduction must
        // exist only until the collective is enqueued.
        unsafe {
            check(status!(
                functions.create_scaled_sum,
                &mut sum,
                factor,
                FLOAT32,
                HOST_IMMEDIATE,
                comm
            ));
            queue.note(Layer::Kernel, KERNEL);
            check(status!(functions.all_reduce, array, array, len, FLOAT32, sum, comm, stream));
            check(status!(functions.destroy_reduction, sum, comm));
        }
    }
}

impl Drop for Rank<'_> {
    fn drop(&mut self) {
        // SAFETY: the communicator exists, and is not used again.
        self.library.check(self.session, unsafe { status!(self.library.0.destroy, self.handle) });
    }
}

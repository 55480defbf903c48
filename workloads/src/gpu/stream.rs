//! A thread's stream of kernels and copies. Each is witnessed from its enqueueing to the wait.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tracewitness_ledger::{Event, Layer, Shape, now};

use super::api::{Driver, Handle, Status, status};
use super::{Buffer, DEVICE_COPY, DOWNLOAD, Device, Pinned, UPLOAD};
use crate::session::{FAILED, Session};

/// The stream does not wait for the default stream.
const NON_BLOCKING: u32 = 1;

/// Streams are numbered in the ledger by their order of creation.
static STREAMS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Stream<'s> {
    pub(crate) session: &'s Session,
    pub(super) device: &'s Device,
    pub(crate) handle: Handle,
    number: u64,
}

/// Compiled kernels. They stay loaded until the process ends.
pub(crate) struct Module(Handle);

// SAFETY: both runtimes let any thread use a module.
unsafe impl Sync for Module {}

pub(crate) struct Kernel {
    name: String,
    handle: Handle,
}

/// A shape of one dimension: how many workgroups run a kernel, and how many work-items each has.
#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub(crate) groups: u32,
    pub(crate) items: u32,
}

impl From<Launch> for Shape {
    fn from(Launch { groups, items }: Launch) -> Self {
        Self { grid: [groups, 1, 1], group: [items, 1, 1] }
    }
}

impl<'s> Stream<'s> {
    /// Also makes the device the calling thread's.
    pub(crate) fn new(session: &'s Session, device: &'s Device) -> Self {
        let (driver, mut handle) = (&device.driver, null_mut());
        let created = device.bind().and_then(|()| {
            // SAFETY: `handle` is a valid place.
            driver.check(unsafe { status!(driver.create_stream, &mut handle, NON_BLOCKING) })
        });
        created.unwrap_or_else(|error| session.fail(FAILED, error));
        Self { session, device, handle, number: STREAMS.fetch_add(1, Relaxed) }
    }

    /// Makes its device the calling thread's again.
    pub(crate) fn bind(&self) {
        self.or_fail(self.device.bind());
    }

    pub(super) fn driver(&self) -> &Driver {
        &self.device.driver
    }

    pub(super) fn or_fail<T>(&self, result: Result<T, String>) -> T {
        result.unwrap_or_else(|error| self.session.fail(FAILED, error))
    }

    pub(super) fn check(&self, status: (&CStr, Status)) {
        self.or_fail(self.driver().check(status));
    }

    pub(super) fn load(&self, code: &[u8]) -> Module {
        let mut module = null_mut();
        // SAFETY: `code` is the compiler's whole output.
        self.check(unsafe {
            status!(self.driver().load_module, &mut module, code.as_ptr().cast())
        });
        Module(module)
    }

    pub(crate) fn kernel(&self, module: &Module, name: String) -> Kernel {
        let (symbol, mut handle) = (CString::new(&*name).expect("it holds no NUL"), null_mut());
        let find = self.driver().find_kernel;
        // SAFETY: the module is loaded, and `symbol` is a C string.
        self.check(unsafe { status!(find, &mut handle, module.0, symbol.as_ptr()) });
        Kernel { name, handle }
    }

    /// Lets `enqueue` fill the stream, waits until all is done, and records it.
    pub(crate) fn run<'q>(&'q self, enqueue: impl FnOnce(&mut Queue<'q>)) {
        self.complete(enqueue).iter().for_each(|event| self.session.record(event));
    }

    /// Like [`run`](Self::run), for a caller that adds to the events before it records them.
    #[must_use]
    pub(super) fn complete<'q>(
        &'q self,
        enqueue: impl FnOnce(&mut Queue<'q>),
    ) -> Vec<Event<'static>> {
        let mut events = self.fill(enqueue);
        self.wait();
        let done = now();
        events.iter_mut().for_each(|event| event.t1 = done);
        events
    }

    /// The caller must keep `'q` alive until the device is done with the work.
    pub(super) fn fill<'q>(&'q self, enqueue: impl FnOnce(&mut Queue<'q>)) -> Vec<Event<'static>> {
        let mut queue = Queue { stream: self, events: Vec::new(), borrows: PhantomData };
        enqueue(&mut queue);
        queue.events
    }

    pub(crate) fn wait(&self) {
        // SAFETY: the stream exists.
        self.check(unsafe { status!(self.driver().synchronize, self.handle) });
    }

    /// Writes memory that another library owns. That library makes copies of its own, so a ledger
    /// could not be complete for them, and this one is not recorded.
    ///
    /// # Safety
    /// `to` must be device memory with room for the bytes.
    pub(crate) unsafe fn write_foreign(&self, to: *mut c_void, from: &[u8]) {
        let (upload, bytes) = (self.driver().upload, from.as_ptr().cast_mut().cast());
        // SAFETY: the caller vouches for `to`, and `from` is only read, until the wait.
        self.check(unsafe { status!(upload, to, bytes, from.len(), self.handle) });
        self.wait();
    }

    /// The reverse of [`write_foreign`](Self::write_foreign).
    ///
    /// # Safety
    /// `from` must be device memory that holds so many bytes.
    pub(crate) unsafe fn read_foreign(&self, to: &mut [u8], from: *mut c_void) {
        let download = self.driver().download;
        // SAFETY: the caller vouches for `from`, and `to` is borrowed until the wait.
        self.check(unsafe {
            status!(download, to.as_mut_ptr().cast(), from, to.len(), self.handle)
        });
        self.wait();
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        // SAFETY: the stream exists, and is not used again.
        self.check(unsafe { status!(self.driver().destroy_stream, self.handle) });
    }
}

/// Work in flight. It borrows its arrays for `'q`, which lasts until the stream has waited.
pub(crate) struct Queue<'q> {
    pub(super) stream: &'q Stream<'q>,
    pub(super) events: Vec<Event<'static>>,
    borrows: PhantomData<&'q mut &'q ()>,
}

type Copier =
    crate::dynamic::Function<unsafe extern "C" fn(Handle, Handle, usize, Handle) -> Status>;

impl<'q> Queue<'q> {
    pub(crate) fn upload<T>(&mut self, to: &'q Buffer<'_, T>, from: &'q Pinned<'_, T>) {
        let (to, from) = ((to.address, to.bytes), (from.address.cast(), size_of_val(&**from)));
        self.transfer(UPLOAD, self.stream.driver().upload, to, from);
    }

    pub(crate) fn download<T>(&mut self, to: &'q mut Pinned<'_, T>, from: &'q Buffer<'_, T>) {
        let (to, from) = ((to.address.cast(), size_of_val(&**to)), (from.address, from.bytes));
        self.transfer(DOWNLOAD, self.stream.driver().download, to, from);
    }

    pub(crate) fn copy<T>(&mut self, to: &'q Buffer<'_, T>, from: &'q Buffer<'_, T>) {
        let (to, from) = ((to.address, to.bytes), (from.address, from.bytes));
        self.transfer(DEVICE_COPY, self.stream.driver().copy, to, from);
    }

    fn transfer(&mut self, name: &str, copy: Copier, to: (Handle, usize), from: (Handle, usize)) {
        assert_eq!(to.1, from.1, "a copy's arrays differ in size");
        self.note(Layer::Copy, name).bytes = Some(to.1 as u64);
        // SAFETY: both arrays have this size, and are borrowed until the wait.
        self.stream.check(unsafe { status!(copy, to.0, from.0, to.1, self.stream.handle) });
    }

    /// Launches a kernel that takes some arrays and then one number.
    ///
    /// # Safety
    /// These must be the kernel's parameters, and it must stay within the arrays.
    pub(crate) unsafe fn launch(
        &mut self,
        kernel: &'q Kernel,
        shape: impl Into<Shape>,
        arrays: &[Array<'q>],
        number: u32,
    ) {
        let arrays = arrays.iter().map(|array| (&raw const array.0).cast_mut().cast());
        let mut arguments: Vec<Handle> =
            arrays.chain([(&raw const number).cast_mut().cast()]).collect();
        let (launch, stream) = (self.stream.driver().launch, self.stream.handle);
        let (function, arguments, none) = (kernel.handle, arguments.as_mut_ptr(), null_mut());
        let shape @ Shape { grid: [gx, gy, gz], group: [x, y, z] } = shape.into();
        self.note(Layer::Kernel, &kernel.name).shape = Some(shape);
        // SAFETY: the caller vouches for the arguments, which the runtime copies at once.
        self.stream.check(unsafe {
            status!(launch, function, gx, gy, gz, x, y, z, 0, stream, arguments, none)
        });
    }

    /// Opens the bracket of what is enqueued next.
    pub(super) fn note(&mut self, layer: Layer, name: &str) -> &mut Event<'static> {
        let mut event = Event::new(layer, name.to_owned(), now(), 0);
        event.stream = Some(self.stream.number);
        event.device = Some(self.stream.device.ordinal.unsigned_abs());
        self.events.push(event);
        self.events.last_mut().expect("it was just pushed")
    }
}

/// An array as a kernel's argument.
pub(crate) struct Array<'q>(Handle, PhantomData<&'q ()>);

impl<'q, T> From<&'q Buffer<'_, T>> for Array<'q> {
    fn from(buffer: &'q Buffer<'_, T>) -> Self {
        Self(buffer.address, PhantomData)
    }
}

impl<'q, T> From<&'q mut Pinned<'_, T>> for Array<'q> {
    fn from(pinned: &'q mut Pinned<'_, T>) -> Self {
        Self(pinned.address.cast(), PhantomData)
    }
}

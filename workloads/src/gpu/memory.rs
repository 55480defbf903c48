//! Arrays on the device, and arrays on the host that the device can reach.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::null_mut;

use tracewitness_ledger::{Event, Layer, now};

use super::Stream;
use super::api::{Handle, status};

/// A number: any bits make a value.
pub(crate) trait Plain: Copy {}

impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for f32 {}
impl Plain for f64 {}

pub(crate) struct Buffer<'s, T> {
    stream: &'s Stream<'s>,
    pub(super) address: Handle,
    pub(super) bytes: usize,
    element: PhantomData<T>,
}

impl<'s, T: Plain> Buffer<'s, T> {
    pub(crate) fn new(stream: &'s Stream<'s>, len: usize) -> Self {
        let (mut address, bytes) = (null_mut(), len * size_of::<T>());
        // SAFETY: `address` is a valid place.
        stream.check(unsafe { status!(stream.driver().allocate, &mut address, bytes) });
        Self { stream, address, bytes, element: PhantomData }
    }
}

impl<T> Drop for Buffer<'_, T> {
    fn drop(&mut self) {
        // SAFETY: no queue uses it, because a queue borrows its arrays until it is done.
        self.stream.check(unsafe { status!(self.stream.driver().free, self.address) });
    }
}

/// Device memory whose allocation and release are in the ledger. A ledger is complete for the names
/// that it uses, so a program that has one of these has no other array at the same time.
pub(crate) struct Allocation<'s> {
    stream: &'s Stream<'s>,
    address: Handle,
    bytes: usize,
}

impl<'s> Allocation<'s> {
    pub(crate) fn new(stream: &'s Stream<'s>, bytes: usize) -> Self {
        let (mut address, t0) = (null_mut(), now());
        // SAFETY: `address` is a valid place.
        stream.check(unsafe { status!(stream.driver().allocate, &mut address, bytes) });
        let allocation = Self { stream, address, bytes };
        allocation.record("allocate", t0);
        allocation
    }

    /// The addresses that the runtime says it has.
    pub(crate) fn extent(&self) -> Range<usize> {
        let (extent, mut start, mut bytes) = (self.stream.driver().extent, null_mut(), 0);
        // SAFETY: both places are valid.
        self.stream.check(unsafe { status!(extent, &mut start, &mut bytes, self.address) });
        start.addr()..start.addr() + bytes
    }

    fn record(&self, name: &str, t0: u64) {
        let mut event = Event::new(Layer::Memory, name, t0, now());
        event.bytes = Some(self.bytes as u64);
        event.device = Some(self.stream.device.ordinal.unsigned_abs());
        self.stream.session.record(&event);
    }
}

impl Drop for Allocation<'_> {
    fn drop(&mut self) {
        let t0 = now();
        // SAFETY: nothing else has the address.
        self.stream.check(unsafe { status!(self.stream.driver().free, self.address) });
        self.record("free", t0);
    }
}

/// Page-locked memory. A runtime may cut a copy of other memory into pieces, and a profiler would
/// then rightly show more copies than the ledger has. Kernels can use it at the same address.
pub(crate) struct Pinned<'s, T> {
    stream: &'s Stream<'s>,
    pub(super) address: *mut T,
    len: usize,
}

impl<'s, T: Plain> Pinned<'s, T> {
    pub(crate) fn new(stream: &'s Stream<'s>, values: impl ExactSizeIterator<Item = T>) -> Self {
        let (mut address, len) = (null_mut(), values.len());
        let bytes = len * size_of::<T>();
        // SAFETY: `address` is a valid place.
        stream.check(unsafe { status!(stream.driver().allocate_pinned, &mut address, bytes, 0) });
        let mut pinned = Self { stream, address: address.cast(), len };
        pinned.iter_mut().zip(values).for_each(|(place, value)| *place = value);
        pinned
    }
}

impl<T> Deref for Pinned<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it owns `len` plain values in mapped pages, and a queue that writes them
        // borrows it mutably.
        unsafe { std::slice::from_raw_parts(self.address, self.len) }
    }
}

impl<T> DerefMut for Pinned<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and a queue that reads them borrows it too.
        unsafe { std::slice::from_raw_parts_mut(self.address, self.len) }
    }
}

impl<T> Drop for Pinned<'_, T> {
    fn drop(&mut self) {
        let free = self.stream.driver().free_pinned;
        // SAFETY: as for a buffer.
        self.stream.check(unsafe { status!(free, self.address.cast()) });
    }
}

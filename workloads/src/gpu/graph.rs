//! Work that is captured once, and then launched as a whole.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::null_mut;

use tracewitness_ledger::{Event, now};

use super::Stream;
use super::api::{Handle, status};
use super::stream::Queue;

/// Other threads may go on with calls that a capture forbids.
const THREAD_LOCAL: c_int = 1;

/// It borrows its arrays for `'g`.
pub(super) struct Graph<'g> {
    stream: &'g Stream<'g>,
    nodes: Handle,
    instance: Handle,
    /// What one launch does.
    events: Vec<Event<'static>>,
    borrows: PhantomData<&'g mut &'g ()>,
}

impl<'g> Graph<'g> {
    /// Nothing that `enqueue` does is run or recorded yet.
    pub(super) fn capture(stream: &'g Stream<'g>, enqueue: impl FnOnce(&mut Queue<'g>)) -> Self {
        let (driver, mut nodes, mut instance) = (stream.driver(), null_mut(), null_mut());
        // SAFETY: the stream exists.
        stream.check(unsafe { status!(driver.begin_capture, stream.handle, THREAD_LOCAL) });
        let events = stream.fill(enqueue);
        // SAFETY: the stream is capturing, and both places are valid.
        unsafe {
            stream.check(status!(driver.end_capture, stream.handle, &mut nodes));
            stream.check(status!(driver.instantiate, &mut instance, nodes, 0));
        }
        Self { stream, nodes, instance, events, borrows: PhantomData }
    }

    /// `queue` must be of the stream that captured it.
    pub(super) fn launch<'q>(&'q self, queue: &mut Queue<'q>) {
        let (stream, t0) = (self.stream, now());
        assert_eq!(stream.handle, queue.stream.handle, "a graph is launched on another stream");
        // SAFETY: the graph and its arrays are borrowed until the wait.
        stream
            .check(unsafe { status!(stream.driver().launch_graph, self.instance, stream.handle) });
        for mut event in self.events.iter().cloned() {
            event.t0 = t0;
            queue.events.push(event);
        }
    }
}

impl Drop for Graph<'_> {
    fn drop(&mut self) {
        let driver = self.stream.driver();
        // SAFETY: both exist, and no queue borrows them any more.
        unsafe {
            self.stream.check(status!(driver.destroy_instance, self.instance));
            self.stream.check(status!(driver.destroy_graph, self.nodes));
        }
    }
}

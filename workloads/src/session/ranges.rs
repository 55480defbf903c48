//! Ranges around work that is no single call, for tools that see only markers.

use std::ffi::CStr;

use tracewitness_ledger::{Event, Layer, now};

use super::Session;

/// A range that has started, and that any thread may stop.
#[derive(Clone, Copy)]
pub(crate) struct OpenRange<'n> {
    name: &'n CStr,
    /// `None` if no tool takes such ranges.
    id: Option<u64>,
    /// Tools file a range under the thread that started it.
    tid: u64,
    before: u64,
    start: u64,
}

impl Session {
    pub(crate) fn range<R>(&self, name: &CStr, work: impl FnOnce() -> R) -> R {
        let Some(markers) = &self.markers else { return work() };
        let before = now();
        markers.push(name);
        let start = now();
        let result = work();
        let end = now();
        markers.pop(name);
        self.record_range(name, None, before, end - start);
        result
    }

    /// Makes a witnessed call inside a range of its name, even where other calls get none.
    pub(crate) fn call_in_range<R>(&self, name: &CStr, call: impl FnOnce() -> R) -> R {
        let has_one = self.markers.is_some_and(|markers| markers.around_calls);
        if has_one { call() } else { self.range(name, call) }
    }

    pub(crate) fn start_range<'n>(&self, name: &'n CStr) -> OpenRange<'n> {
        // SAFETY: `gettid` takes no argument and cannot fail. Older C libraries have no wrapper.
        let (tid, before) = (unsafe { libc::syscall(libc::SYS_gettid) } as u64, now());
        let id = self.markers.and_then(|markers| markers.start(name));
        OpenRange { name, id, tid, before, start: now() }
    }

    pub(crate) fn stop_range(&self, range: OpenRange<'_>) {
        let Some((markers, id)) = self.markers.zip(range.id) else { return };
        let end = now();
        markers.stop(id);
        self.record_range(range.name, Some(range.tid), range.before, end - range.start);
    }

    fn record_range(&self, name: &CStr, tid: Option<u64>, before: u64, work: u64) {
        let after = now();
        if self.markers.is_some_and(|markers| markers.received) {
            let mut marker = Event::new(Layer::Marker, name.to_string_lossy(), before, after);
            (marker.tid, marker.min) = (tid, work);
            self.record(&marker);
        }
    }
}

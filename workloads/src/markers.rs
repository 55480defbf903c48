//! ROCTx and NVTX ranges. rocprofv3 has no MPI domain: a range around a call is all that it sees.

use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use tracewitness_ledger::Layer;

use crate::attached::Profiler;
use crate::environment::Environment;

/// The legacy `libroctx64` is not traced through a handle of its own, so it is not tried.
const ROCTX_FILES: [&str; 2] = ["librocprofiler-sdk-roctx.so", "librocprofiler-sdk-roctx.so.1"];

type Push = unsafe extern "C" fn(*const c_char) -> c_int;
type Pop = unsafe extern "C" fn() -> c_int;
type Start = unsafe extern "C" fn(*const c_char) -> u64;
type Stop = unsafe extern "C" fn(u64);

/// The functions that push, pop, start and stop a range.
const ROCTX: [&CStr; 4] =
    [c"roctxRangePushA", c"roctxRangePop", c"roctxRangeStartA", c"roctxRangeStop"];
const NVTX: [&CStr; 4] = [c"nvtxRangePushA", c"nvtxRangePop", c"nvtxRangeStartA", c"nvtxRangeEnd"];

#[derive(Clone, Copy)]
pub(crate) struct Markers {
    api: Api,
    /// Whether a tool receives the ranges. Only then do they belong in the ledger.
    pub(crate) received: bool,
}

#[derive(Clone, Copy)]
enum Api {
    Shared {
        push: Push,
        pop: Pop,
        start: Start,
        stop: Stop,
    },
    /// NVTX 3 has no library: its header code loads the tool named by `NVTX_INJECTION64_PATH`.
    Injected,
}

impl Markers {
    pub(crate) fn find(env: &Environment, profiler: Option<&Profiler>) -> Option<Self> {
        let asked = profiler.and_then(|p| p.layers.as_ref()).map(|l| l.contains(&Layer::Marker));
        let preloaded = shared(Library::this(), ROCTX).or_else(|| shared(Library::this(), NVTX));
        if let Some(api) = preloaded {
            return Some(Self { api, received: asked != Some(false) });
        }
        if env.get("NVTX_INJECTION64_PATH").is_some() {
            return Some(Self { api: Api::Injected, received: asked != Some(false) });
        }
        let api = roctx_candidates(env).into_iter().find_map(|path| {
            // SAFETY: ROCTx is made to be loaded at any time; its initialisers only register it.
            let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }.ok()?;
            shared(library, ROCTX)
        })?;
        Some(Self { api, received: asked == Some(true) })
    }

    // Both calls return a nesting level, negative when no tool keeps count. That is no failure of
    // the workload, and a range that a tool drops is for the checker to find.

    #[inline]
    pub(crate) fn push(&self, name: &CStr) {
        let _level = match &self.api {
            // SAFETY: `name` is a C string, and the library stays loaded.
            Api::Shared { push, .. } => unsafe { push(name.as_ptr()) },
            Api::Injected => nvtx_sys::range_push_ascii(name),
        };
    }

    #[inline]
    pub(crate) fn pop(&self) {
        let _level = match &self.api {
            // SAFETY: it takes no argument, and the library stays loaded.
            Api::Shared { pop, .. } => unsafe { pop() },
            Api::Injected => nvtx_sys::range_pop(),
        };
    }

    /// Starts a range that need not nest, and gives its id.
    pub(crate) fn start(&self, name: &CStr) -> u64 {
        match &self.api {
            // SAFETY: as for `push`.
            Api::Shared { start, .. } => unsafe { start(name.as_ptr()) },
            Api::Injected => nvtx_sys::range_start_ascii(name),
        }
    }

    pub(crate) fn stop(&self, id: u64) {
        match &self.api {
            // SAFETY: it takes any id, and the library stays loaded.
            Api::Shared { stop, .. } => unsafe { stop(id) },
            Api::Injected => nvtx_sys::range_end(id),
        }
    }
}

fn shared(library: Library, [push, pop, start, stop]: [&CStr; 4]) -> Option<Api> {
    // SAFETY: ROCTx and NVTX both declare these functions with these signatures.
    let api = unsafe {
        Api::Shared {
            push: *library.get(push).ok()?,
            pop: *library.get(pop).ok()?,
            start: *library.get(start).ok()?,
            stop: *library.get(stop).ok()?,
        }
    };
    std::mem::forget(library);
    Some(api)
}

/// The attached tool's own ROCTx first (it lies one directory above the tool), then the loader's.
fn roctx_candidates(env: &Environment) -> Vec<PathBuf> {
    let tools = env.get("ROCP_TOOL_LIBRARIES").unwrap_or_default().split(':');
    let dirs = tools.filter_map(|tool| Path::new(tool).parent()?.parent()).chain([Path::new("")]);
    dirs.flat_map(|dir| ROCTX_FILES.map(|file| dir.join(file))).collect()
}

//! Ranges through ROCTx, NVTX or the user API of rocprof-sys.
//!
//! rocprofv3 has no MPI domain: a range around a call is all that it sees.

use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use tracewitness_ledger::Layer;
use tracewitness_session::{Environment, Profiler};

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
    /// Whether each witnessed call gets a range of its name.
    pub(crate) around_calls: bool,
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
    /// The regions of rocprof-sys before version 1.9, which need neither ROCm nor a GPU. They only
    /// nest, and are closed by name.
    Regions {
        push: Push,
        pop: Push,
    },
}

impl Markers {
    pub(crate) fn find(env: &Environment, profiler: Option<&Profiler>) -> Option<Self> {
        let asked = profiler.and_then(|profiler| profiler.was_asked_for(Layer::Marker));
        let around_calls = profiler.is_none_or(|profiler| profiler.ranges_around_calls);
        let injected = || env.get("NVTX_INJECTION64_PATH").map(|_| Api::Injected);
        let of_a_tool = regions(env)
            .or_else(|| shared(Library::this(), ROCTX))
            .or_else(|| shared(Library::this(), NVTX))
            .or_else(injected);
        if let Some(api) = of_a_tool {
            return Some(Self { api, received: asked != Some(false), around_calls });
        }
        let api = roctx_candidates(env).into_iter().find_map(|path| {
            // SAFETY: ROCTx is made to be loaded at any time; its initialisers only register it.
            let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }.ok()?;
            shared(library, ROCTX)
        })?;
        Some(Self { api, received: asked == Some(true), around_calls })
    }

    // Both calls return a nesting level or a status. Neither tells of a failure of the
    // workload, and a range that a tool drops is for the checker to find.

    #[inline]
    pub(crate) fn push(&self, name: &CStr) {
        let _level = match &self.api {
            // SAFETY: `name` is a C string, and the library stays loaded.
            Api::Shared { push, .. } | Api::Regions { push, .. } => unsafe { push(name.as_ptr()) },
            Api::Injected => nvtx_sys::range_push_ascii(name),
        };
    }

    #[inline]
    pub(crate) fn pop(&self, name: &CStr) {
        let _level = match &self.api {
            // SAFETY: it takes no argument, and the library stays loaded.
            Api::Shared { pop, .. } => unsafe { pop() },
            // SAFETY: as for `push`.
            Api::Regions { pop, .. } => unsafe { pop(name.as_ptr()) },
            Api::Injected => nvtx_sys::range_pop(),
        };
    }

    /// Starts a range that need not nest, and gives its id, if the tool has such ranges.
    pub(crate) fn start(&self, name: &CStr) -> Option<u64> {
        match &self.api {
            // SAFETY: as for `push`.
            Api::Shared { start, .. } => Some(unsafe { start(name.as_ptr()) }),
            Api::Injected => Some(nvtx_sys::range_start_ascii(name)),
            Api::Regions { .. } => None,
        }
    }

    pub(crate) fn stop(&self, id: u64) {
        match &self.api {
            // SAFETY: it takes any id, and the library stays loaded.
            Api::Shared { stop, .. } => unsafe { stop(id) },
            Api::Injected => nvtx_sys::range_end(id),
            Api::Regions { .. } => {}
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

/// rocprof-sys loads this library itself, and keeps its symbols out of the global scope.
fn regions(env: &Environment) -> Option<Api> {
    let path = env.library("librocprof-sys-user.so")?;
    // SAFETY: the library is loaded already, and declares both functions with this signature.
    unsafe {
        let library = Library::open(Some(path), RTLD_NOW).ok()?;
        let api = Api::Regions {
            push: *library.get(c"rocprofsys_user_push_region").ok()?,
            pop: *library.get(c"rocprofsys_user_pop_region").ok()?,
        };
        std::mem::forget(library);
        Some(api)
    }
}

/// The ROCTx of the attached tool's own ROCm first, then the loader's. It lies one directory above
/// rocprofv3's library, and beside the SDK that rocprof-sys has loaded.
fn roctx_candidates(env: &Environment) -> Vec<PathBuf> {
    let tools = env.get("ROCP_TOOL_LIBRARIES").unwrap_or_default().split(':');
    let dirs = tools.filter_map(|tool| Path::new(tool).parent()?.parent());
    let beside_sdk = env.library("librocprofiler-sdk.so").and_then(Path::parent);
    let dirs = dirs.chain(beside_sdk).chain([Path::new("")]);
    dirs.flat_map(|dir| ROCTX_FILES.map(|file| dir.join(file))).collect()
}

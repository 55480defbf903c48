//! The vendors' libraries. HIP's module interface is CUDA's driver interface call for call, and
//! hipRTC is NVRTC, so a back end is a column of names: the code that runs is the same for both.
//!
//! The binding crates do not fit. `hip-rs` cannot launch a kernel. `cubecl-hip-sys` and `cudarc` fix
//! the toolkit's version at build time, and the first looks functions up through the library's
//! handle, which bypasses preloaded tools.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::PathBuf;

use tracewitness_session::Environment;

use super::Vendor;
use super::twin_functions;
use crate::dynamic;

/// A stream, module, function, graph, context or program. Device addresses have this size too.
pub(super) type Handle = *mut c_void;
/// Zero is success.
pub(super) type Status = c_int;

twin_functions! {
    struct Driver {
        error_name: c"cuGetErrorName", c"hipDrvGetErrorName", fn(Status, *mut *const c_char) -> Status;
        device_count: c"cuDeviceGetCount", c"hipGetDeviceCount", fn(*mut c_int) -> Status;
        device: c"cuDeviceGet", c"hipDeviceGet", fn(*mut c_int, c_int) -> Status;
        device_name: c"cuDeviceGetName", c"hipDeviceGetName", fn(*mut c_char, c_int, c_int) -> Status;
        attribute: c"cuDeviceGetAttribute", c"hipDeviceGetAttribute", fn(*mut c_int, c_int, c_int) -> Status;
        allocate: c"cuMemAlloc_v2", c"hipMalloc", fn(*mut Handle, usize) -> Status;
        free: c"cuMemFree_v2", c"hipFree", fn(Handle) -> Status;
        extent: c"cuMemGetAddressRange_v2", c"hipMemGetAddressRange", fn(*mut Handle, *mut usize, Handle) -> Status;
        allocate_pinned: c"cuMemHostAlloc", c"hipHostMalloc", fn(*mut Handle, usize, c_uint) -> Status;
        free_pinned: c"cuMemFreeHost", c"hipHostFree", fn(Handle) -> Status;
        upload: c"cuMemcpyHtoDAsync_v2", c"hipMemcpyHtoDAsync", fn(Handle, Handle, usize, Handle) -> Status;
        download: c"cuMemcpyDtoHAsync_v2", c"hipMemcpyDtoHAsync", fn(Handle, Handle, usize, Handle) -> Status;
        copy: c"cuMemcpyDtoDAsync_v2", c"hipMemcpyDtoDAsync", fn(Handle, Handle, usize, Handle) -> Status;
        create_stream: c"cuStreamCreate", c"hipStreamCreateWithFlags", fn(*mut Handle, c_uint) -> Status;
        synchronize: c"cuStreamSynchronize", c"hipStreamSynchronize", fn(Handle) -> Status;
        destroy_stream: c"cuStreamDestroy_v2", c"hipStreamDestroy", fn(Handle) -> Status;
        load_module: c"cuModuleLoadData", c"hipModuleLoadData", fn(*mut Handle, *const c_void) -> Status;
        find_kernel: c"cuModuleGetFunction", c"hipModuleGetFunction", fn(*mut Handle, Handle, *const c_char) -> Status;
        launch: c"cuLaunchKernel", c"hipModuleLaunchKernel",
            fn(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut Handle, *mut Handle) -> Status;
        begin_capture: c"cuStreamBeginCapture_v2", c"hipStreamBeginCapture", fn(Handle, c_int) -> Status;
        end_capture: c"cuStreamEndCapture", c"hipStreamEndCapture", fn(Handle, *mut Handle) -> Status;
        instantiate: c"cuGraphInstantiateWithFlags", c"hipGraphInstantiateWithFlags", fn(*mut Handle, Handle, u64) -> Status;
        launch_graph: c"cuGraphLaunch", c"hipGraphLaunch", fn(Handle, Handle) -> Status;
        destroy_instance: c"cuGraphExecDestroy", c"hipGraphExecDestroy", fn(Handle) -> Status;
        destroy_graph: c"cuGraphDestroy", c"hipGraphDestroy", fn(Handle) -> Status;
    }
}

twin_functions! {
    struct Rtc {
        create: c"nvrtcCreateProgram", c"hiprtcCreateProgram",
            fn(*mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char) -> Status;
        compile: c"nvrtcCompileProgram", c"hiprtcCompileProgram", fn(Handle, c_int, *const *const c_char) -> Status;
        log_size: c"nvrtcGetProgramLogSize", c"hiprtcGetProgramLogSize", fn(Handle, *mut usize) -> Status;
        log: c"nvrtcGetProgramLog", c"hiprtcGetProgramLog", fn(Handle, *mut u8) -> Status;
        code_size: c"nvrtcGetCUBINSize", c"hiprtcGetCodeSize", fn(Handle, *mut usize) -> Status;
        code: c"nvrtcGetCUBIN", c"hiprtcGetCode", fn(Handle, *mut u8) -> Status;
        destroy: c"nvrtcDestroyProgram", c"hiprtcDestroyProgram", fn(*mut Handle) -> Status;
    }
}

/// Calls a function of a table, and gives its name and its status.
macro_rules! status {
    ($function:expr $(, $argument:expr)* $(,)?) => {
        ($function.name, ($function.call)($($argument),*))
    };
}

pub(super) use status;

impl Driver {
    pub(super) fn open(vendor: Vendor) -> Result<Self, String> {
        let amd = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"];
        // A toolkit's `libcuda.so` may be a stub.
        open(vendor, vendor.pick(&["libcuda.so.1"], &amd))?;
        Self::find(vendor)
    }

    pub(super) fn check(&self, (call, status): (&std::ffi::CStr, Status)) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: `name` is a valid place, which gets a static string if the status is known.
        let name = unsafe {
            let known = (self.error_name.call)(status, &mut name) == 0 && !name.is_null();
            if known { std::ffi::CStr::from_ptr(name) } else { c"an unknown error" }
        };
        Err(format!("{} returned {} ({status})", call.to_string_lossy(), name.to_string_lossy()))
    }
}

impl Rtc {
    pub(super) fn open(vendor: Vendor) -> Result<Self, String> {
        let nvidia = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"];
        let amd = ["libhiprtc.so", "libhiprtc.so.7", "libhiprtc.so.6"];
        open(vendor, vendor.pick(&nvidia, &amd))?;
        Self::find(vendor)
    }
}

/// Opens the first of these libraries that the loader or the vendor's toolkit has.
pub(super) fn open(vendor: Vendor, names: &[&str]) -> Result<(), String> {
    let env = Environment::current();
    let root: PathBuf = match vendor {
        Vendor::Nvidia => {
            env.first(&["CUDA_HOME", "CUDA_PATH"]).unwrap_or("/usr/local/cuda").into()
        }
        Vendor::Amd => crate::rocm::root(env.first(&["ROCM_PATH", "HIP_PATH"])),
    };
    let dirs = ["lib64", "lib"].map(|dir| root.join(dir));
    dynamic::open(&dynamic::candidates(names, &dirs))
}

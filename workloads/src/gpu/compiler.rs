//! Compiling kernels when the program starts, so that the build needs no GPU toolkit.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use super::Vendor;
use super::api::{Handle, Rtc, Status, status};
use super::device::text;
use crate::dynamic::Function;

const PORTABLE: &str = include_str!("../../kernels/portable.h");

pub(super) struct Compiler {
    vendor: Vendor,
    rtc: Rtc,
}

impl Compiler {
    pub(super) fn open(vendor: Vendor) -> Result<Self, String> {
        Ok(Self { vendor, rtc: Rtc::open(vendor)? })
    }

    /// Gives machine code: a driver that is older than the toolkit would refuse PTX.
    pub(super) fn compile(&self, source: &str, target: &str) -> Result<Vec<u8>, String> {
        let c_text = |text: String| CString::new(text).expect("it holds no NUL");
        let source = c_text(format!("{PORTABLE}\n#line 1\n{source}"));
        let arch = self.vendor.pick("--gpu-architecture", "--offload-arch");
        let arch = c_text(format!("{arch}={target}"));
        let (options, name) = ([arch.as_ptr(), c"-std=c++17".as_ptr()], c"kernels.cu".as_ptr());
        let (rtc, mut program) = (&self.rtc, null_mut());
        // SAFETY: the strings outlive the calls, and the program is used only while it exists.
        unsafe {
            check(status!(rtc.create, &mut program, source.as_ptr(), name, 0, null(), null()))?;
            let code = match check(status!(rtc.compile, program, 2, options.as_ptr())) {
                Ok(()) => fetch(program, rtc.code_size, rtc.code),
                Err(error) => fetch(program, rtc.log_size, rtc.log).and_then(|log| {
                    Err(format!("cannot compile for {target}: {error}\n{}", text(&log)))
                }),
            };
            check(status!(rtc.destroy, &mut program))?;
            code
        }
    }
}

fn check((call, status): (&CStr, Status)) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("{} returned {status}", call.to_string_lossy())) }
}

/// A program's code or its log, and a NUL after it.
///
/// # Safety
/// The program must exist, and `size` must measure what `content` writes.
unsafe fn fetch(
    program: Handle,
    size: Function<unsafe extern "C" fn(Handle, *mut usize) -> Status>,
    content: Function<unsafe extern "C" fn(Handle, *mut u8) -> Status>,
) -> Result<Vec<u8>, String> {
    let mut length = 0;
    // SAFETY: `length` is a valid place.
    check(unsafe { status!(size, program, &mut length) })?;
    let mut bytes = vec![0; length + 1];
    // SAFETY: `bytes` has room for it.
    check(unsafe { status!(content, program, bytes.as_mut_ptr()) }).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiles_every_kernel(vendor: Vendor, target: &str) {
        let compiler = Compiler::open(vendor).unwrap();
        for (source, kernel) in [
            (include_str!("../../kernels/vmul.cu"), "__Z4vmulIdEvPT_S1_S1_i_l51"),
            (include_str!("../../kernels/lds.cu"), "lds_write_b128"),
            (include_str!("../../kernels/tiny.cu"), "tiny_odd"),
            (include_str!("../../kernels/spin.cu"), "spin_odd"),
            (include_str!("../../kernels/shape.cu"), "shape"),
            (include_str!("../../kernels/relay.cu"), "relay_out"),
        ] {
            let code = compiler.compile(source, target).unwrap_or_else(|error| panic!("{error}"));
            assert!(code.starts_with(b"\x7fELF"));
            assert!(String::from_utf8_lossy(&code).contains(kernel));
        }
        assert!(compiler.compile("nonsense;", target).unwrap_err().contains("nonsense"));
    }

    #[test]
    #[ignore = "needs NVRTC, but no GPU"]
    fn nvrtc_compiles_every_kernel() {
        compiles_every_kernel(Vendor::Nvidia, "sm_90");
    }

    #[test]
    #[ignore = "needs hipRTC, but no GPU"]
    fn hiprtc_compiles_every_kernel() {
        compiles_every_kernel(Vendor::Amd, "gfx942:sramecc+:xnack-");
    }
}

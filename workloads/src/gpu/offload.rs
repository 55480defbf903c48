//! Real OpenMP target regions, in the libraries that the build made from C++ and Fortran.
//!
//! A region's kernel and copies happen inside the runtime, so each has the whole call as its bracket.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tracewitness_ledger::{Event, Layer, now};
use tracewitness_session::Environment;

use super::vmul::{Element, name_ending};
use super::{DOWNLOAD, UPLOAD, Vendor};
use crate::dynamic::{self, function};
use crate::session::{ABSENT, Session};

// How the name of GCC's first kernel in a function ends.
const GCC_FOR_NVIDIA: &str = "$_omp_fn$0";
const GCC_FOR_AMD: &str = "._omp_fn.0";

/// The runtime draws a stream from a pool for each region, so only a region's own work is ordered.
static REGIONS: AtomicU64 = AtomicU64::new(0);

/// A loaded library with target regions.
struct Regions {
    /// The process's device and how many there are, if any.
    device: Option<(c_int, c_int)>,
    kernels: BTreeSet<String>,
}

impl Regions {
    fn open(built: &str) -> Result<Self, String> {
        let file = dynamic::open_own(built)?;
        let bytes = std::fs::read(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        // SAFETY: both libraries declare it so.
        let count = unsafe { function::<unsafe extern "C" fn() -> c_int>(c"offload_devices")?() };
        let device =
            (count > 0).then(|| (super::own_device(&Environment::current(), count), count));
        Ok(Self { device, kernels: kernel_names(&bytes) })
    }
}

/// The compiler makes up a kernel's name, and LLVM's differs from build to build.
fn kernel_names(library: &[u8]) -> BTreeSet<String> {
    let words = library.split(|&byte| !byte.is_ascii_alphanumeric() && !b"_$.".contains(&byte));
    let mut names = BTreeSet::new();
    for word in words.filter_map(|word| str::from_utf8(word).ok()) {
        // The host's copy of a region has the same name, but no kernel descriptor.
        let for_amd = word.strip_suffix(".kd").filter(|name| name.ends_with(GCC_FOR_AMD));
        let is_kernel = |part: &&str| {
            let line = part.rsplit_once("_l").is_some_and(|(_, line)| line.parse::<u32>().is_ok());
            part.starts_with("__omp_offloading_") && line || part.ends_with(GCC_FOR_NVIDIA)
        };
        names.extend(word.split('.').filter(is_kernel).chain(for_amd).map(String::from));
    }
    names
}

/// The name of a library's only kernel. GCC may have compiled it for both vendors, under two names.
fn only_kernel(names: &BTreeSet<String>, has_driver: impl Fn(Vendor) -> bool) -> Option<&str> {
    let vendor =
        |name: &str| if name.ends_with(GCC_FOR_AMD) { Vendor::Amd } else { Vendor::Nvidia };
    let mut usable = names.iter().filter(|name| names.len() == 1 || has_driver(vendor(name)));
    usable.next().filter(|_| usable.next().is_none()).map(String::as_str)
}

fn has_driver(vendor: Vendor) -> bool {
    Path::new(vendor.pick("/dev/nvidiactl", "/dev/kfd")).exists()
}

/// Records what a region did that began at `t0` and has just ended.
fn record(session: &Session, t0: u64, work: &[(Layer, &str, Option<usize>)]) {
    let (t1, stream) = (now(), REGIONS.fetch_add(1, Relaxed));
    for &(layer, name, bytes) in work {
        let mut event = Event::new(layer, name, t0, t1);
        (event.stream, event.bytes) = (Some(stream), bytes.map(|bytes| bytes as u64));
        session.record(&event);
    }
}

/// `kernels/vmul_target.cpp`, with a device to run on.
pub(crate) struct Vmul {
    regions: Regions,
    device: c_int,
    /// False where the device works in the host's memory, as an APU may.
    copies: bool,
    call: unsafe extern "C" fn(c_int, c_char, *const c_void, *const c_void, *mut c_void, c_int),
}

impl Vmul {
    /// Whether the build was for clang's stand-in for a device, which computes on the CPU.
    pub(crate) fn is_for_cpu() -> bool {
        cfg!(offload_to_cpu)
    }

    pub(crate) fn open() -> Result<Self, String> {
        let regions = Regions::open(option_env!("OFFLOAD_LIBRARY").ok_or(
            "built without LLVM's offloading; name a clang that has it in OFFLOAD_CXX and run \
             `make` again",
        )?)?;
        let (device, _) = regions.device.ok_or("the OpenMP runtime sees no device")?;
        // SAFETY: the library declares it so, and the device exists.
        let copies =
            unsafe { function::<unsafe extern "C" fn(c_int) -> bool>(c"offload_start")?(device) };
        // SAFETY: the library declares it so.
        Ok(Self { regions, device, copies, call: unsafe { function(c"offload_vmul") }? })
    }

    /// The first product must not be zero: all zeros are what a region on the host leaves.
    pub(crate) fn run<T: Element>(&self, session: &Session, a: &[T], b: &[T], c: &mut [T]) {
        assert!(a.len() == c.len() && b.len() == c.len());
        let (ending, bytes) = (name_ending::<T>(), Some(size_of_val(c)));
        let kernel = self.regions.kernels.iter().find(|name| name.ends_with(&ending));
        let kernel = kernel.unwrap_or_else(|| {
            session.fail(ABSENT, format_args!("the compiler made no kernel named *{ending}"))
        });
        let len = c_int::try_from(c.len()).expect("the command line keeps it in range");
        let (a, b, t0) = (a.as_ptr().cast(), b.as_ptr().cast(), now());
        // SAFETY: the arrays hold `len` elements of the type that the code names.
        unsafe { (self.call)(self.device, T::CODE as c_char, a, b, c.as_mut_ptr().cast(), len) };
        let upload = (Layer::Copy, UPLOAD, bytes);
        let work = [upload, upload, (Layer::Kernel, kernel, None), (Layer::Copy, DOWNLOAD, bytes)];
        if c.iter().all(|&product| product == T::default()) {
            session.fail(ABSENT, "the OpenMP runtime ran the target region on the host");
        }
        record(session, t0, if self.copies { &work } else { &work[2..3] });
    }
}

impl fmt::Display for Vmul {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if Self::is_for_cpu() {
            f.write_str("x86-64 offload device (no GPU)")
        } else {
            self.regions.fmt(f)
        }
    }
}

impl fmt::Display for Regions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device {
            Some((device, count)) => write!(f, "OpenMP device {device} of {count}"),
            None => f.write_str("host (the OpenMP runtime sees no device)"),
        }
    }
}

/// `fortran/transpose.f90`, with or without a device.
pub(crate) struct Transpose {
    regions: Regions,
    call: unsafe extern "C" fn(c_int, *const c_int, *mut c_int, c_int, c_int, *mut c_int),
}

impl Transpose {
    pub(crate) fn open() -> Result<Self, String> {
        let regions = Regions::open(
            option_env!("FORTRAN_OFFLOAD_LIBRARY")
                .ok_or("built without a Fortran compiler; name one in FC and run `make` again")?,
        )?;
        // SAFETY: the library declares it so.
        Ok(Self { regions, call: unsafe { function(c"offload_transpose") }? })
    }

    /// Transposes a matrix stored by columns, and tells whether a device did it. The copies are
    /// not recorded: Fortran runtimes merge them, and add array descriptors.
    pub(crate) fn run(&self, session: &Session, rows: usize, from: &[i32], to: &mut [i32]) -> bool {
        let columns = from.len() / rows;
        assert!(from.len() == rows * columns && to.len() == from.len());
        let [rows, columns] = [rows, columns].map(|n| c_int::try_from(n).expect("it is small"));
        let (device, mut on_device) = (self.regions.device.map_or(0, |device| device.0), 0);
        let t0 = now();
        // SAFETY: both arrays have `rows` times `columns` elements.
        unsafe {
            (self.call)(device, from.as_ptr(), to.as_mut_ptr(), rows, columns, &mut on_device)
        };
        match only_kernel(&self.regions.kernels, has_driver) {
            _ if on_device != 1 => {}
            Some(kernel) => record(session, t0, &[(Layer::Kernel, kernel, None)]),
            None => session.warn("this compiler's kernel names are unknown; the ledger has none"),
        }
        on_device == 1
    }
}

impl fmt::Display for Transpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.regions.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_told_from_their_companions() {
        let library = b"\0.omp_offloading.entry.__omp_offloading_fe00_1a_f_l51\0\
            __omp_offloading_fe00_1a_f_l51_exec_mode\0__omp_offloading_fe00_1a_f_l51.kd\0\
            .entry g$_omp_fn$0 (.param\n.func g$_omp_fn$0$impl\n.func g$_omp_fn$1\n\
            \0g._omp_fn.0\0g._omp_fn.0.kd\0g._omp_fn.1.kd\0on_the_host._omp_fn.0\0";
        let names = ["__omp_offloading_fe00_1a_f_l51", "g$_omp_fn$0", "g._omp_fn.0"];
        assert_eq!(kernel_names(library), names.map(String::from).into());
    }

    #[test]
    fn of_a_kernel_for_both_vendors_the_one_with_a_driver_ran() {
        let both = ["g$_omp_fn$0", "g._omp_fn.0"].map(String::from).into();
        assert_eq!(only_kernel(&both, |vendor| vendor == Vendor::Amd), Some("g._omp_fn.0"));
        assert_eq!(only_kernel(&both, |vendor| vendor == Vendor::Nvidia), Some("g$_omp_fn$0"));
        assert_eq!(only_kernel(&both, |_| true), None);
        assert_eq!(only_kernel(&["k".to_owned()].into(), |_| false), Some("k"));
    }
}

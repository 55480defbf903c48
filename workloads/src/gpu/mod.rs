//! GPUs, witnessed: one interface for CUDA and HIP, and OpenMP's target regions beside it.

mod api;
pub(crate) mod collective;
mod compiler;
mod device;
mod graph;
mod memory;
pub(crate) mod offload;
pub(crate) mod spin;
mod stream;
mod vendor;
pub(crate) mod vmul;

use std::ffi::c_int;

use tracewitness_session::{Environment, local_rank};

use self::compiler::Compiler;
pub(crate) use self::device::Device;
pub(crate) use self::memory::{Allocation, Buffer, Pinned, Plain};
pub(crate) use self::stream::{Kernel, Launch, Module, Stream};
pub(crate) use self::vendor::{Vendor, twin_functions};

// The ledger's names of copies. Each profiler's data file maps its own to these.
const UPLOAD: &str = "host-to-device";
const DOWNLOAD: &str = "device-to-host";
const DEVICE_COPY: &str = "device-to-device";

/// A device, and a compiler for its kernels.
pub(crate) struct Gpu {
    pub(crate) device: Device,
    compiler: Compiler,
}

impl Gpu {
    /// The error says what is absent.
    pub(crate) fn open(vendor: Vendor) -> Result<Self, String> {
        Ok(Self { device: Device::open(vendor)?, compiler: Compiler::open(vendor)? })
    }

    /// Every GPU that the process can see, in the runtime's order.
    pub(crate) fn all(&self) -> Result<Vec<Self>, String> {
        let vendor = self.device.vendor;
        let open = |ordinal| {
            let device = Device::open_one(vendor, |_| ordinal)?;
            Ok(Self { device, compiler: Compiler::open(vendor)? })
        };
        (0..self.device.count).map(open).collect()
    }

    /// Compiles one of the files in `kernels/`, and loads it.
    pub(crate) fn load(&self, stream: &Stream<'_>, source: &str) -> Module {
        stream.load(&stream.or_fail(self.compiler.compile(source, &self.device.target)))
    }
}

impl std::fmt::Display for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.device.fmt(f)
    }
}

/// Which of a host's devices is this process's.
fn own_device(env: &Environment, count: c_int) -> c_int {
    (local_rank(env).unwrap_or(0) % count.unsigned_abs()) as c_int
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_take_the_devices_in_turn() {
        assert_eq!(own_device(&Environment::of(&[]), 4), 0);
        assert_eq!(own_device(&Environment::of(&[("SLURM_LOCALID", "6")]), 4), 2);
    }
}

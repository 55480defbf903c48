//! The cores and GPUs that running cases share.

use crate::base::platform::Vendor;
use crate::machine::Gpu;

pub(super) struct Demand {
    pub(super) cores: u32,
    pub(super) gpus: (u32, Option<Vendor>),
    pub(super) alone: bool,
}

pub(super) struct Lease {
    cores: u32,
    pub(super) gpus: Vec<Gpu>,
}

pub(super) struct Pool {
    cores: u32,
    free_cores: u32,
    free_gpus: Vec<Gpu>,
}

impl Pool {
    pub(super) fn new(cores: u32, gpus: Vec<Gpu>) -> Self {
        Self { cores, free_cores: cores, free_gpus: gpus }
    }

    pub(super) fn is_full(&self) -> bool {
        self.free_cores == 0
    }

    /// A case that wants more cores than there are gets them all.
    pub(super) fn take(&mut self, demand: &Demand) -> Option<Lease> {
        let cores = if demand.alone { self.cores } else { demand.cores.clamp(1, self.cores) };
        let (mut wanted, vendor) = demand.gpus;
        let fits = |gpu: &Gpu| vendor.is_none_or(|vendor| gpu.vendor == vendor);
        if cores > self.free_cores
            || self.free_gpus.iter().filter(|gpu| fits(gpu)).count() < wanted as usize
        {
            return None;
        }
        self.free_cores -= cores;
        let gpus = self.free_gpus.extract_if(.., |gpu| {
            let taken = wanted > 0 && fits(gpu);
            wanted -= u32::from(taken);
            taken
        });
        Some(Lease { cores, gpus: gpus.collect() })
    }

    pub(super) fn give_back(&mut self, lease: Lease) {
        self.free_cores += lease.cores;
        self.free_gpus.extend(lease.gpus);
    }
}

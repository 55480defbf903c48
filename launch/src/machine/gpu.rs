//! The GPUs, from each vendor's own tool.

use std::path::Path;

use super::{probe, variable};

/// What rocm_agent_enumerator calls the processor.
const NO_GPU: &str = "gfx000";
pub(crate) const CATEGORIES: &[&str] = &["instinct", "radeon", "apu"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    /// The variable that limits a process to some of its GPUs.
    pub(crate) fn selector(self) -> &'static str {
        match self {
            Self::Amd => "ROCR_VISIBLE_DEVICES",
            Self::Nvidia => "CUDA_VISIBLE_DEVICES",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Gpu {
    pub(crate) vendor: Vendor,
    pub(crate) arch: String,
    /// Its word in the vendor's selector.
    pub(crate) id: String,
}

impl Gpu {
    /// Told from the architecture alone, so an MI300A counts as `instinct` and not as `apu`.
    pub(crate) fn category(&self) -> Option<&'static str> {
        let model = self.arch.strip_prefix("gfx")?.split(':').next()?;
        Some(match model {
            "902" | "909" | "90c" | "1013" | "1033" | "1035" | "1036" | "1103" => "apu",
            _ if model.starts_with("115") => "apu",
            _ if model.starts_with('9') => "instinct",
            _ => "radeon",
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Gpus {
    pub(crate) devices: Vec<Gpu>,
    /// Distinct, and with the `gfx000` that Tensile keeps too.
    pub(crate) archs: Vec<String>,
    /// Tools that are there but gave no answer.
    pub(crate) trouble: Vec<String>,
}

impl Gpus {
    pub(super) fn given(archs: &[String]) -> Self {
        let mut gpus = Self::default();
        let (nvidia, amd) = archs.iter().cloned().partition(|arch| arch.starts_with("sm_"));
        gpus.add(Vendor::Amd, amd);
        gpus.add(Vendor::Nvidia, nvidia);
        gpus
    }

    pub(super) fn find(rocm: &Path) -> Self {
        let mut gpus = Self::default();
        let mut amd = gpus.lines(&rocm.join("bin/rocm_agent_enumerator"), &["-t", "GPU"]);
        amd.retain(|line| line.starts_with("gfx"));
        gpus.add(Vendor::Amd, amd);
        let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
        let capabilities = gpus.lines(Path::new("nvidia-smi"), &query);
        let numbers =
            capabilities.iter().filter_map(|line| line.replace('.', "").parse::<u32>().ok());
        gpus.add(Vendor::Nvidia, numbers.map(|number| format!("sm_{number}")).collect());
        gpus
    }

    fn lines(&mut self, tool: &Path, args: &[&str]) -> Vec<String> {
        let Ok(path) = which::which(tool) else { return Vec::new() };
        let answer = probe::ask(&path, args);
        if !answer.succeeded {
            self.trouble.push(format!("{} failed: {}", path.display(), answer.first_line()));
            return Vec::new();
        }
        answer.text.lines().map(|line| line.trim().to_owned()).collect()
    }

    /// Of the vendor's GPUs, only those that the caller's own selector leaves are used.
    fn add(&mut self, vendor: Vendor, mut archs: Vec<String>) {
        for arch in &archs {
            if !self.archs.contains(arch) {
                self.archs.push(arch.clone());
            }
        }
        archs.retain(|arch| arch != NO_GPU);
        let ids: Vec<String> = match variable(vendor.selector()) {
            Some(list) => list.split(',').map(|id| id.trim().to_owned()).collect(),
            None => (0..archs.len()).map(|index| index.to_string()).collect(),
        };
        // A negative index ends the list. The tool may have applied the selector itself.
        for (position, id) in ids.into_iter().take_while(|id| !id.starts_with('-')).enumerate() {
            let arch = id.parse().ok().and_then(|index: usize| archs.get(index));
            let arch = arch.or(archs.get(position));
            self.devices.extend(arch.map(|arch| Gpu { vendor, arch: arch.clone(), id }));
        }
    }

    /// All of them, if no vendor is named.
    pub(crate) fn of(&self, vendor: Option<Vendor>) -> impl Iterator<Item = &Gpu> {
        self.devices.iter().filter(move |gpu| vendor.is_none_or(|vendor| gpu.vendor == vendor))
    }
}

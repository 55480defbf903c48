//! The GPUs, from each vendor's own tool.

use std::path::{Path, PathBuf};

use crate::base::platform::{GpuCategory, Vendor};
use crate::base::variable;
use crate::process;
use crate::stored::Job;

/// What rocm_agent_enumerator calls the processor.
const NO_GPU: &str = "gfx000";
/// After an architecture, this marks an MI300A, which shares its architecture with the MI300X.
const APU_SUFFIX: &str = ":apu";

const ROCR_SELECTOR: &str = "ROCR_VISIBLE_DEVICES";
const HIP_SELECTOR: &str = "HIP_VISIBLE_DEVICES";
const CUDA_SELECTOR: &str = "CUDA_VISIBLE_DEVICES";

#[derive(Clone, Debug)]
pub(crate) struct Gpu {
    pub(crate) vendor: Vendor,
    pub(crate) arch: String,
    /// Its word in `ROCR_VISIBLE_DEVICES` or `CUDA_VISIBLE_DEVICES`.
    id: String,
    is_mi300a: bool,
}

impl Gpu {
    pub(crate) fn categories(&self) -> &'static [GpuCategory] {
        use GpuCategory::{Apu, Instinct, Radeon};
        let Some(model) = self.arch.strip_prefix("gfx").and_then(|rest| rest.split(':').next())
        else {
            return &[];
        };
        match model {
            _ if self.is_mi300a => &[Instinct, Apu],
            "902" | "909" | "90c" | "1013" | "1033" | "1035" | "1036" | "1103" => &[Apu],
            _ if model.starts_with("115") => &[Apu],
            _ if model.starts_with('9') => &[Instinct],
            _ => &[Radeon],
        }
    }
}

/// Has a job see these GPUs, and no other of their vendors'.
pub(crate) fn show_only(gpus: &[Gpu], job: &mut Job) {
    for (vendor, selector) in [(Vendor::Amd, ROCR_SELECTOR), (Vendor::Nvidia, CUDA_SELECTOR)] {
        let own = gpus.iter().filter(|gpu| gpu.vendor == vendor);
        let ids: Vec<&str> = own.map(|gpu| gpu.id.as_str()).collect();
        if ids.is_empty() {
            continue;
        }
        job.env.insert(selector.to_owned(), ids.join(","));
        if vendor == Vendor::Amd {
            // The shell's values are indices into the longer list.
            job.unset.extend([HIP_SELECTOR, CUDA_SELECTOR].map(str::to_owned));
        }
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
        let tool = |name| ["bin", "core/bin"].map(|dir| rocm.join(dir).join(name));
        let mut amd = gpus.lines(&tool("rocm_agent_enumerator"), &["-t", "GPU"]);
        amd.retain(|line| line.starts_with("gfx"));
        let is_mi300 = |arch: &String| arch.starts_with("gfx94");
        if amd.iter().any(is_mi300)
            && gpus.lines(&tool("rocminfo"), &[]).iter().any(|line| line.contains("MI300A"))
        {
            amd.iter_mut().filter(|arch| is_mi300(arch)).for_each(|arch| *arch += APU_SUFFIX);
        }
        gpus.add(Vendor::Amd, amd);
        let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
        let capabilities = gpus.lines(&["nvidia-smi".into()], &query);
        let numbers =
            capabilities.iter().filter_map(|line| line.replace('.', "").parse::<u32>().ok());
        gpus.add(Vendor::Nvidia, numbers.map(|number| format!("sm_{number}")).collect());
        gpus
    }

    /// What the first of `tools` that is there prints.
    fn lines(&mut self, tools: &[PathBuf], args: &[&str]) -> Vec<String> {
        let Some(path) = tools.iter().find_map(|tool| which::which(tool).ok()) else {
            return Vec::new();
        };
        let answer = process::ask(&path, args);
        if !answer.exit.is_success() {
            self.trouble.push(format!("{} failed: {}", path.display(), answer.complaint()));
            return Vec::new();
        }
        answer.stdout.lines().map(|line| line.trim().to_owned()).collect()
    }

    /// Of the vendor's GPUs, only those that the caller's own selectors leave are used.
    fn add(&mut self, vendor: Vendor, archs: Vec<String>) {
        let gpu = |arch: &String| Gpu {
            vendor,
            arch: arch.trim_end_matches(APU_SUFFIX).to_owned(),
            id: String::new(),
            is_mi300a: arch.ends_with(APU_SUFFIX),
        };
        let mut all: Vec<Gpu> = archs.iter().map(gpu).collect();
        for gpu in &all {
            if !self.archs.contains(&gpu.arch) {
                self.archs.push(gpu.arch.clone());
            }
        }
        all.retain(|gpu| gpu.arch != NO_GPU);
        let selector = if vendor == Vendor::Amd { ROCR_SELECTOR } else { CUDA_SELECTOR };
        let ids = list(selector).unwrap_or_else(|| (0..all.len()).map(|i| i.to_string()).collect());
        // The tool may have applied the selector itself.
        let select = |(position, id): (usize, String)| {
            let by_index = id.parse().ok().and_then(|index: usize| all.get(index));
            Some(Gpu { id, ..by_index.or(all.get(position))?.clone() })
        };
        let mut visible: Vec<Gpu> = ids.into_iter().enumerate().filter_map(select).collect();

        // HIP then picks among those, and stops at the first index that is out of range.
        let hip = list(HIP_SELECTOR).or_else(|| list(CUDA_SELECTOR));
        if let Some(words) = hip.filter(|_| vendor == Vendor::Amd) {
            let pick = |(position, word): (usize, String)| match word.parse::<usize>() {
                Ok(index) => visible.get(index).cloned(),
                // A UUID, which ROCR_VISIBLE_DEVICES takes too.
                Err(_) => Some(Gpu { id: word, ..visible.get(position)?.clone() }),
            };
            visible = words.into_iter().enumerate().map_while(pick).collect();
        }
        self.devices.extend(visible);
    }

    /// All of them, if no vendor is named.
    pub(crate) fn of(&self, vendor: Option<Vendor>) -> impl Iterator<Item = &Gpu> {
        self.devices.iter().filter(move |gpu| vendor.is_none_or(|vendor| gpu.vendor == vendor))
    }
}

/// A selector's words. A negative index ends the list.
fn list(selector: &str) -> Option<Vec<String>> {
    let text = variable(selector)?;
    let words = text.split(',').map(|word| word.trim().to_owned());
    Some(words.take_while(|word| !word.starts_with('-')).collect())
}

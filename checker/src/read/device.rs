//! What the readers of ROCm's formats share about devices and the calls that drive them.

use tracewitness_trace::{Launch, Size};

/// Whether a category holds calls of a runtime, which can launch kernels and copies.
pub(super) fn is_of_runtime_calls(category: &[u8]) -> bool {
    let category = category.strip_prefix(b"rocm_").unwrap_or(category);
    let starts = |word: &str| {
        category.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    ["hip_", "hsa_", "rccl"].into_iter().any(starts) && category != b"hip_stream"
}

/// From the work-items of the grid and of a group, each in x, y and z.
pub(super) fn launch(sizes: [Option<u64>; 6]) -> Option<Launch> {
    let [x, y, z, group_x, group_y, group_z] = sizes;
    let (items, group) = ([x?, y?, z?], [group_x?, group_y?, group_z?]);
    Some(Launch { items: Size::Each(items), group: Size::Each(group) })
}

/// The same from their products.
pub(super) fn launch_of_totals(items: Option<u64>, group: Option<u64>) -> Option<Launch> {
    Some(Launch { items: Size::Total(items?), group: Size::Total(group?) })
}

/// The number in `2`, `Agent 2` or `GPU-2`.
pub(super) fn agent(text: &[u8]) -> Option<u64> {
    let digits = text.trim_ascii().rsplit(|byte| b" -".contains(byte)).next()?;
    atoi_simd::parse_pos::<u64, false>(digits).ok()
}

/// Whether such a number counts only GPUs, and not all processors.
pub(super) fn counts_gpus(agent: &[u8]) -> bool {
    agent.starts_with(b"GPU")
}

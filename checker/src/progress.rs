//! The progress bar, which shows only on a terminal and only for long work.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Less than this is read before a bar could be seen.
const WORTH_A_BAR_BYTES: u64 = 32 << 20;

/// A bar over the bytes of input. It disappears when dropped.
pub(crate) fn bar(bytes: u64) -> ProgressBar {
    if bytes < WORTH_A_BAR_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(
        "{spinner} reading {wide_bar} {bytes}/{total_bytes}, {elapsed}",
    );
    let bar = ProgressBar::new(bytes).with_style(style.expect("the template is valid"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}

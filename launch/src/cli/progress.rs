//! What is shown and kept while a run lasts.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tracewitness_report::safe;

use crate::present::terminal;
use crate::schedule::Observer;
use crate::stored::Entry;

pub(super) struct Progress<'a> {
    /// Drawn only on a terminal.
    bar: ProgressBar,
    running: Vec<String>,
    lines: Box<dyn Write>,
    run_dir: &'a Path,
    verbose: bool,
}

impl<'a> Progress<'a> {
    pub(super) fn new(
        cases: usize,
        lines: Box<dyn Write>,
        run_dir: &'a Path,
        verbose: bool,
    ) -> Self {
        let style = ProgressStyle::with_template("[{elapsed_precise}] {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(cases as u64).with_style(style.expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_millis(500));
        Self { bar, running: Vec::new(), lines, run_dir, verbose }
    }

    fn show_running(&self) {
        self.bar.set_message(safe::lines(&self.running.join(", ")));
    }
}

impl Observer for Progress<'_> {
    fn started(&mut self, entry: &Entry) {
        self.running.push(entry.title());
        self.show_running();
    }

    fn finished(&mut self, entry: &Entry) {
        self.running.retain(|title| *title != entry.title());
        self.show_running();
        self.bar.inc(1);
        let kept = entry.dir.iter().try_for_each(|dir| entry.write(&self.run_dir.join(dir)));
        self.bar.suspend(|| {
            kept.unwrap_or_else(|error| super::complain("warning", &error));
            // A terminal that has gone must not keep the reports from being written.
            let _ = self.lines.write_all(terminal::line(entry, self.verbose).as_bytes());
        });
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

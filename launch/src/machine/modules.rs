//! Loading a site's modules for `launch` itself, which looks for the MPI and the profilers in them.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::base::{modules, variable};
use crate::process::{self, Purpose};

/// Lists the modules that a `launch` has been started again with.
const LOADED: &str = "TRACEWITNESS_MODULES";
/// Lmod may first have to read every module file of a centre.
const LIMIT: Duration = Duration::from_secs(300);

/// Starts `launch` again, from a shell that has loaded the modules. So it returns only if they are
/// loaded already, or with the reason why they cannot be.
pub(super) fn load(names: &[String], launch: &Path) -> Result<(), String> {
    let list = names.join(":");
    if names.is_empty() || variable(LOADED).is_some_and(|loaded| loaded == list) {
        return Ok(());
    }
    let script = modules::loading(names).join("\n");
    let trial = process::capture(Command::new("sh").args(["-c", &script]), LIMIT, Purpose::Query);
    if !trial.exit.is_success() {
        let words: Vec<&str> = trial.stderr.split_whitespace().collect();
        let said = if words.is_empty() { trial.complaint() } else { words.join(" ") };
        return Err(format!("the site's modules cannot be loaded: {said}"));
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &(script + "\nexec \"$@\""), "sh"]).arg(launch).args(env::args_os().skip(1));
    Err(format!("the site's modules cannot be loaded: {}", shell.env(LOADED, list).exec()))
}

//! Shell text that loads modules, for Lmod and Environment Modules alike.

use tracewitness_report::safe;

/// What that text prints, before the module's name, when it fails.
pub(crate) const FAILURE: &str = "error: cannot load the module";

/// `module` is a function of the shell, which a new `sh` lacks. Both systems set `MODULESHOME`
/// once they have started; under cron or in CI they have not. A package that was removed leaves its
/// file in /etc, so each is tried first.
const START: &str = r#"for start in "${MODULESHOME:-/nonexistent}/init/sh" /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh; do if (. "$start"; command -v module) > /dev/null 2>&1; then . "$start"; break; fi; done >&2"#;

/// Lines that load each module in turn. They leave the shell with 127 at the first that fails.
pub(crate) fn loading(modules: &[String]) -> Vec<String> {
    let load = |name: &String| {
        let (name, failure) = (safe::word(name), safe::word(&format!("{FAILURE} {name}")));
        format!("module load {name} >&2 || {{ echo {failure} >&2; exit 127; }}")
    };
    let start = (!modules.is_empty()).then(|| START.to_owned());
    start.into_iter().chain(modules.iter().map(load)).collect()
}

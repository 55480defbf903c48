//! The selection of `launch qualify -- PROGRAM`: finding the program, and its profilers.

use std::path::Path;

use tracewitness_ledger::Layer;

use super::{Context, Selection};
use crate::base::absolute;
use crate::base::error::Error;
use crate::case::{Program, Suite};
use crate::machine::Machine;
use crate::plan::Capability;
use crate::profiler::{BASELINE, Profilers, Runnable};

impl Selection {
    pub(crate) fn load_program(&self, program: &Program) -> Result<Context, Error> {
        let machine = Machine::new(&self.machine, Some(&program.path))?;
        let profilers = Profilers::load(&self.data.profiler_data)?;
        self.check_profilers(&profilers)?;
        let mut context = Context { machine, profilers, suite: Suite::default() };
        let mut program = program.clone();
        // Without the modules, the cases are only there to say so.
        let is_ready = context.machine.unloaded.is_none();
        if is_ready {
            program.path = find(&program.path)?;
        }
        let profilers = self.profilers_for(&context, is_ready)?;
        if !program.options.is_empty() && profilers.len() > 1 {
            return Err(Error::Usage("--options is for one profiler; name it alone".into()));
        }
        let mut cases = program.cases(&profilers, &self.ranks());
        // A case that cannot run says so at once, not after two long runs for its sake.
        for case in cases.iter_mut().filter(|case| case.point.profiler.is_some()) {
            let (_, unmet) = context.planner().resolve(case);
            if unmet.iter().any(|own| matches!(own.capability, Some(Capability::Profiler(_)))) {
                case.depends_on.clear();
            }
        }
        context.suite.cases = cases;
        Ok(context)
    }

    /// Those that are named, or else all that are installed and record MPI.
    fn profilers_for<'a>(
        &self,
        context: &'a Context,
        is_ready: bool,
    ) -> Result<Vec<Runnable<'a>>, Error> {
        let planner = context.planner();
        let installed = |any_version| planner.installed(any_version);
        let records_mpi = |own: &Runnable<'_>| own.traces(Layer::Mpi) && own.data.is_readable();
        let all = context.profilers.iter();
        if self.profiler.is_empty() {
            let works = |own: &Runnable<'_>| {
                !is_ready || planner.trouble_with(own, &own.launch().default_mode).is_none()
            };
            let found: Vec<_> = all.filter(records_mpi).filter(works).map(installed).collect();
            let none = "no profiler that records MPI is installed; `launch doctor` lists them";
            return if found.is_empty() { Err(Error::Usage(none.into())) } else { Ok(found) };
        }
        let is_named = |own: &Runnable<'_>| self.profiler.iter().any(|name| name == own.name());
        let named: Vec<_> = all.filter(is_named).map(installed).collect();
        match named.iter().find(|own| !records_mpi(own)).map(Runnable::name) {
            Some(name) => Err(Error::Usage(format!(
                "{name} records no MPI call, and those are all that can be witnessed of your program; \
                 `launch qualify --profiler {name}` qualifies it on the built-in workloads"
            ))),
            None if named.is_empty() => {
                Err(Error::Usage(format!("`{BASELINE}` is no profiler that could be qualified")))
            }
            None => Ok(named),
        }
    }
}

/// As a shell does. A relative path stays one, so that a script which turns to its own directory
/// stays in the copy.
fn find(name: &str) -> Result<String, Error> {
    let is_here = Path::new(name).is_file();
    let reason = match (which::which(name), name.contains('/')) {
        (Ok(_), true) => return Ok(name.to_owned()),
        (Ok(path), false) => return Ok(absolute(&path).display().to_string()),
        (Err(_), true) if is_here => "it may not be executed".into(),
        (Err(_), true) => "there is no such program".into(),
        (Err(_), false) if is_here => format!("it is not on the PATH; write ./{name}"),
        (Err(_), false) => "it is not on the PATH".into(),
    };
    Err(Error::file(Path::new(name), reason))
}

//! `launch doctor`: what the machine has, and how to get what it lacks.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use tracewitness_report::safe;

use crate::base::error::Error;
use crate::base::platform::{Component, LauncherKind};
use crate::base::variable;
use crate::case::{Kind, Mark};
use crate::machine::{self, Machine};
use crate::plan::Planner;
use crate::profiler::{BASELINE, Runnable};
use crate::schedule::{Destination, Observer, Required, Schedule};
use crate::select::{Context, ProfilerData, Selected};
use crate::stored::{Blame, Entry};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Only look; do not try the launcher and each profiler on one small case
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    machine: machine::Options,
    #[command(flatten)]
    data: ProfilerData,
}

#[derive(Serialize)]
struct Row {
    name: String,
    found: Option<String>,
    /// What is missing or mismatched, and what to do.
    problem: Option<String>,
}

fn row(name: &str, state: Result<String, String>) -> Row {
    Row { name: name.to_owned(), found: state.clone().ok(), problem: state.err() }
}

impl Args {
    pub(super) fn run(self) -> Result<u8, Error> {
        let context = Context::load(&self.machine, &self.data, None, &[])?;
        let mut rows = rows(&context);
        // A queue could keep the answer waiting for hours.
        if !self.quick && context.machine.site.batch.is_none() {
            for (name, problem) in setup_failures(&context)? {
                let rows = rows.iter_mut().filter(|row| row.name == name);
                rows.for_each(|row| _ = row.problem.get_or_insert(problem.clone()));
            }
        }
        if self.json {
            let (cores, gpus) = (context.machine.cores(), context.machine.gpus().of(None));
            let gpus: Vec<&str> = gpus.map(|gpu| gpu.arch.as_str()).collect();
            super::print_json(
                &json!({"doctor": 1, "cores": cores, "memory_kib": memory_kib(), "gpus": gpus, "rows": rows}),
            )?;
        } else {
            let line = |row: &Row| {
                let problem = row.problem.as_ref().map(|problem| format!("! {problem}"));
                let parts: Vec<String> = row.found.iter().cloned().chain(problem).collect();
                format!("{:13} {}\n", row.name, parts.join(&format!("\n{:14}", "")))
            };
            super::print(&safe::lines(&rows.iter().map(line).collect::<String>()))?;
        }
        Ok(0)
    }
}

fn rows(context: &Context) -> Vec<Row> {
    let (machine, planner) = (&context.machine, context.planner());
    let memory = memory_kib().map(|kib| format!("{:.1} GiB", kib as f64 / f64::from(1 << 20)));
    let launcher = planner.unmet_launcher(LauncherKind::Mpi).map(|unmet| unmet.reason);
    let rocm = machine
        .version(Component::Rocm)
        .map(|version| format!("{version} in {}", machine.rocm.display()));
    let mut rows = vec![
        row("cores", Ok(machine.cores().to_string())),
        row("memory", memory.ok_or("/proc/meminfo cannot be read".into())),
        row("site", Ok(machine.site.name.clone())),
        modules(machine),
        workloads(context),
        witness(machine),
        Row {
            problem: launcher,
            ..row("MPI", machine.mpi.linked.map(|_| machine.mpi.title()).ok_or(String::new()))
        },
        program(
            machine,
            machine.mpi.mpirun.as_ref().map_or("mpirun", |found| &found.name),
            "install Open MPI or MPICH; `make packages` does",
        ),
        program(machine, "oshrun", "it comes with Open MPI, and only the SHMEM cases need it"),
        slurm(machine, "srun"),
        slurm(machine, "sbatch"),
        row(
            "ROCm",
            rocm.ok_or(format!(
                "not in {}: set ROCM_PATH if it is elsewhere",
                machine.rocm.display()
            )),
        ),
        gpus(machine),
    ];
    rows.retain(|row| row.found.is_some() || row.problem.is_some());
    rows.extend(context.profilers.iter().map(|own| profiler(context, own)));
    let runnable = context.suite.cases.iter().filter(|case| case.kind == Kind::Run);
    let (can, cannot): (Vec<_>, Vec<_>) =
        runnable.partition(|case| planner.resolve(case).1.is_empty());
    let all = can.len() + cannot.len();
    rows.push(row(
        "cases",
        Ok(format!(
            "{} of {all} runs are possible here; `launch list` gives the reasons",
            can.len()
        )),
    ));
    rows
}

/// Runs one case that is marked `smoke` without a profiler, and one under each that is installed.
/// Gives the name of the row and the reason for each that fails for its set-up.
fn setup_failures(context: &Context) -> Result<Vec<(String, String)>, Error> {
    struct Silent;
    impl Observer for Silent {
        fn started(&mut self, _: &Entry) {}
        fn finished(&mut self, _: &Entry) {}
    }

    let planner = Planner { timeout: Some(60.0), ..context.planner() };
    let (mut selected, mut tried) = (Vec::new(), HashSet::new());
    for case in context.suite.cases.iter().filter(|case| case.is(Mark::Smoke)) {
        let (resolved, unmet) = planner.resolve(case);
        let name = case.point.profiler.as_deref().unwrap_or(BASELINE);
        // The other modes can take minutes.
        let is_default = context
            .profilers
            .named(name)
            .is_none_or(|own| case.point.mode.as_ref() == Some(&own.launch().default_mode));
        if unmet.is_empty() && is_default && tried.insert(name) {
            selected.push(Selected { case, resolved, unmet });
        }
    }
    // The ranks may run on other hosts, which share this directory but not /tmp.
    let dir = tempfile::tempdir_in(".").or_else(|_| tempfile::tempdir());
    let dir = dir.map_err(Error::io(Path::new(".")))?;
    let required = Required::new(Vec::new(), &context.profilers).map_err(Error::Usage)?;
    let schedule =
        Schedule::new(&selected, 1, &planner, &required, &Destination::new(dir.path())?)?;
    let entries = schedule.run(&context.machine, context.machine.cores(), &mut Silent)?;
    let failure = |entry: Entry| {
        let is_setup = entry.verdict.blame == Some(Blame::Setup)
            || entry.profiler.is_none() && entry.verdict.outcome.fails_the_run();
        let reason = format!("{} fails: {}", entry.id, entry.verdict.reasons.join("; "));
        is_setup.then(|| (entry.profiler.unwrap_or("site".into()), reason))
    };
    Ok(entries.into_iter().filter_map(failure).collect())
}

fn memory_kib() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    text.lines()
        .find_map(|line| line.strip_prefix("MemTotal:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

fn workloads(context: &Context) -> Row {
    let dir = &context.machine.workloads;
    let mut names: Vec<&str> =
        context.suite.cases.iter().filter_map(|case| case.point.workload.as_deref()).collect();
    names.sort();
    names.dedup();
    let (found, missing): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| dir.join(name).is_file());
    let advice = "run `make`, or name their directory with --workloads";
    let problem = match (&found[..], &missing[..]) {
        (_, []) => context.machine.mpi.unloadable.clone(),
        ([], _) => Some(advice.to_owned()),
        _ => Some(format!("{} not built: {advice}", missing.join(", "))),
    };
    Row { problem, ..row("workloads", Ok(format!("{} in {}", found.len(), dir.display()))) }
}

fn modules(machine: &Machine) -> Row {
    let found = Some(machine.site.modules.join(", ")).filter(|names| !names.is_empty());
    Row { name: "modules".into(), found, problem: machine.unloaded.clone() }
}

fn witness(machine: &Machine) -> Row {
    let found =
        machine.witness().and_then(|path| describe(machine, &[path.to_str()?, "--version"]));
    row("witness", found.ok_or(machine::NO_WITNESS.into()))
}

/// A program's version and path.
fn describe(machine: &Machine, command: &[impl AsRef<str>]) -> Option<String> {
    let path = machine.find(command.first()?.as_ref())?;
    let version = machine.version_from(command).map_or("unknown version".into(), |v| v.to_string());
    Some(format!("{version}, {}", path.display()))
}

fn program(machine: &Machine, name: &str, advice: &str) -> Row {
    row(name, describe(machine, &[name, "--version"]).ok_or(format!("not found: {advice}")))
}

/// Without a configuration, even `srun --version` searches the network for a controller.
fn slurm(machine: &Machine, name: &str) -> Row {
    let is_configured =
        ["SLURM_CONF", "SLURM_CONF_SERVER"].iter().any(|name| variable(name).is_some())
            || ["/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"]
                .iter()
                .any(|file| Path::new(file).exists());
    match machine.find(name) {
        Some(path) if !is_configured => row(name, Ok(path.display().to_string())),
        _ => program(machine, name, "only the sites srun and sbatch need it"),
    }
}

fn profiler(context: &Context, any_version: Runnable<'_>) -> Row {
    let planner = context.planner();
    let profiler = planner.installed(any_version);
    let (launch, data) = (profiler.launch(), &profiler.data);
    let trouble = launch.modes.keys().find_map(|mode| planner.trouble_with(&profiler, mode));
    let Some(program) = launch.version.first() else {
        let found = || Ok("found; it gives its version only in its output".into());
        let missing = |why| Err(format!("{why}: {}", launch.install));
        return row(profiler.name(), trouble.map_or_else(found, missing));
    };
    let found = context.machine.find(program).map(|path| {
        let version = data.version.as_ref().map_or("unknown version".into(), |v| v.to_string());
        format!("{version}, {}", path.display())
    });
    let trouble = if found.is_none() { Some("not found".into()) } else { trouble };
    let note = data.version_note().filter(|_| found.is_some());
    Row {
        name: profiler.name().to_owned(),
        found: found.map(|text| note.map_or(text.clone(), |note| format!("{text}; {note}"))),
        problem: trouble.map(|why| format!("{why}: {}", launch.install)),
    }
}

fn gpus(machine: &Machine) -> Row {
    let gpus = machine.gpus();
    let archs: Vec<&str> = gpus.of(None).map(|gpu| gpu.arch.as_str()).collect();
    let none = "none found by rocm_agent_enumerator or nvidia-smi: on a login node, name the compute nodes' with --arch";
    let problem = match &gpus.trouble[..] {
        [] => archs.is_empty().then(|| none.to_owned()),
        trouble => {
            Some(format!("{}: check the driver, and your access to the device", trouble.join("; ")))
        }
    };
    Row { name: "GPUs".into(), found: (!archs.is_empty()).then(|| archs.join(", ")), problem }
}

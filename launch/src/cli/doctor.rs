//! `launch doctor`: what the machine has, and how to get what it lacks.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::ProfilerData;
use super::selection::World;
use crate::case::{Kind, Launcher, Suite};
use crate::error::Error;
use crate::machine::{self, Component, Machine};
use crate::profiler::{Profiler, Profilers};
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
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
        let machine = Machine::new(&self.machine)?;
        let profilers = Profilers::load(&self.data.profiler_data)?;
        let suite = Suite::load(None, &profilers, &machine, &[])?;
        let world = World { machine, profilers, suite };
        let rows = rows(&world);
        if self.json {
            let (cores, gpus) = (world.machine.cores(), world.machine.gpus().of(None));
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
            super::print(&text::printable(&rows.iter().map(line).collect::<String>()))?;
        }
        Ok(0)
    }
}

fn rows(world: &World) -> Vec<Row> {
    let (machine, planner) = (&world.machine, world.planner());
    let memory = memory_kib().map(|kib| format!("{:.1} GiB", kib as f64 / f64::from(1 << 20)));
    let launcher = planner.lack_of(Launcher::Mpi).map(|lack| lack.reason);
    let rocm = machine
        .version(Component::Rocm)
        .map(|version| format!("{version} in {}", machine.rocm.display()));
    let mut rows = vec![
        row("cores", Ok(machine.cores().to_string())),
        row("memory", memory.ok_or("/proc/meminfo cannot be read".into())),
        row("site", Ok(machine.site.name.clone())),
        workloads(world),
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
    rows.extend(world.profilers.iter().map(|own| profiler(world, own)));
    let runnable = world.suite.cases.iter().filter(|case| case.kind == Kind::Run);
    let (can, cannot): (Vec<_>, Vec<_>) =
        runnable.partition(|case| planner.place(case).1.is_empty());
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

fn memory_kib() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    text.lines()
        .find_map(|line| line.strip_prefix("MemTotal:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

fn workloads(world: &World) -> Row {
    let dir = &world.machine.workloads;
    let mut names: Vec<&str> =
        world.suite.cases.iter().filter_map(|case| case.point.workload.as_deref()).collect();
    names.sort();
    names.dedup();
    let (found, missing): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| dir.join(name).is_file());
    let advice = "run `make`, or name their directory with --workloads";
    let problem = match (&found[..], &missing[..]) {
        (_, []) => world.machine.mpi.unloadable.clone(),
        ([], _) => Some(advice.to_owned()),
        _ => Some(format!("{} not built: {advice}", missing.join(", "))),
    };
    Row { problem, ..row("workloads", Ok(format!("{} in {}", found.len(), dir.display()))) }
}

/// A program's version and path.
fn describe(machine: &Machine, command: &[impl AsRef<str>]) -> Option<String> {
    let path = machine.find(command.first()?.as_ref())?;
    let version =
        machine.ask(command).version().map_or("unknown version".into(), |v| v.to_string());
    Some(format!("{version}, {}", path.display()))
}

fn program(machine: &Machine, name: &str, advice: &str) -> Row {
    row(name, describe(machine, &[name, "--version"]).ok_or(format!("not found: {advice}")))
}

/// Without a configuration, even `srun --version` searches the network for a controller.
fn slurm(machine: &Machine, name: &str) -> Row {
    let is_configured =
        ["SLURM_CONF", "SLURM_CONF_SERVER"].iter().any(|name| machine::variable(name).is_some())
            || ["/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"]
                .iter()
                .any(|file| Path::new(file).exists());
    match machine.find(name) {
        Some(path) if !is_configured => row(name, Ok(path.display().to_string())),
        _ => program(machine, name, "only the sites srun and sbatch need it"),
    }
}

fn profiler(world: &World, profiler: &Profiler) -> Row {
    let planner = world.planner();
    let found = describe(&world.machine, &profiler.version);
    let trouble = profiler.modes.keys().find_map(|mode| planner.trouble_with(profiler, mode));
    let trouble = if found.is_none() { Some("not found".into()) } else { trouble };
    Row {
        name: profiler.name.clone(),
        found,
        problem: trouble.map(|why| format!("{why}: {}", profiler.install)),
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

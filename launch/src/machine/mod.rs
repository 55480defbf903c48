//! What this machine has. Everything is probed when it is first needed, and once.

mod gpu;
mod mpi;
mod probe;

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

pub(crate) use self::gpu::{CATEGORIES, Gpu, Gpus, Vendor};
pub(crate) use self::mpi::{Flavour, Mpi};
pub(crate) use self::probe::Answer;
use crate::error::Error;
use crate::site::Site;
use crate::version::Version;

/// Where the user says that things are.
#[derive(clap::Args)]
#[command(next_help_heading = "The machine")]
pub(crate) struct Options {
    /// How to launch: mpirun, oshrun, srun, sbatch or a site file [default: srun inside a Slurm
    /// allocation, else mpirun]
    #[arg(long, value_name = "NAME|FILE", env = "TRACEWITNESS_SITE")]
    site: Option<String>,
    /// The MPI launcher [default: the one on the PATH that fits the workloads]
    #[arg(long, value_name = "PROGRAM", env = "MPIRUN")]
    mpirun: Option<String>,
    /// The directory of the workloads [default: that of launch itself]
    #[arg(long, value_name = "DIR", env = "TRACEWITNESS_WORKLOADS")]
    workloads: Option<PathBuf>,
    /// Take these to be the machine's GPUs, such as gfx942 or sm_90
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<String>,
}

/// A part of the system whose version a case can ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Component {
    Rocm,
    RocprofilerSdk,
    Amdgpu,
    AmdSmi,
    Oshrun,
}

pub(crate) struct Machine {
    pub(crate) rocm: PathBuf,
    pub(crate) workloads: PathBuf,
    pub(crate) mpi: Mpi,
    pub(crate) site: Site,
    gpus: OnceLock<Gpus>,
    programs: Mutex<HashMap<String, Option<PathBuf>>>,
    answers: Mutex<HashMap<Vec<String>, Answer>>,
}

impl Machine {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        let workloads = match &options.workloads {
            Some(dir) => dir.canonicalize().map_err(Error::io(dir))?,
            None => own_path()?.with_file_name(""),
        };
        let mpi = Mpi::find(options.mpirun.as_deref(), &workloads);
        let in_allocation = variable("SLURM_JOB_ID").is_some() && which::which("srun").is_ok();
        let usual = if in_allocation { "srun" } else { "mpirun" };
        let name = options.site.as_deref().filter(|name| !name.is_empty()).unwrap_or(usual);
        let site = Site::load(name, mpi.flavour())?;
        let given = Some(&options.arch).filter(|given| !given.is_empty()).or(site.gpus.as_ref());
        let gpus = given.map_or_else(OnceLock::new, |archs| Gpus::given(archs).into());
        let rocm = variable("TENSILE_ROCM_PATH").or_else(|| variable("ROCM_PATH"));
        let rocm = rocm.unwrap_or("/opt/rocm".into()).into();
        let (programs, answers) = Default::default();
        Ok(Self {
            rocm,
            workloads: workloads.components().collect(),
            mpi,
            site,
            gpus,
            programs,
            answers,
        })
    }

    pub(crate) fn gpus(&self) -> &Gpus {
        self.gpus.get_or_init(|| Gpus::find(&self.rocm))
    }

    /// The cores that cases may fill.
    pub(crate) fn cores(&self) -> u32 {
        let allocated = || allocated_cores(&variable("SLURM_JOB_CPUS_PER_NODE")?);
        let own = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        self.site.cores.or_else(allocated).unwrap_or_else(own)
    }

    /// Looks on the PATH, then in ROCm.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let search = || which::which(program).or(which::which(self.rocm.join("bin").join(program)));
        programs.entry(program.to_owned()).or_insert_with(|| search().ok()).clone()
    }

    /// The word that starts a program from any directory: its name if the PATH has it.
    pub(crate) fn word_for(&self, program: &str) -> Option<String> {
        let path = std::path::absolute(self.find(program)?).ok()?;
        let on_path = env::split_paths(&env::var_os("PATH")?).any(|dir| dir.join(program) == path);
        Some(if on_path { program.to_owned() } else { path.display().to_string() })
    }

    /// Runs a short command.
    pub(crate) fn ask(&self, command: &[impl AsRef<str>]) -> Answer {
        let words: Vec<String> = command.iter().map(|word| word.as_ref().to_owned()).collect();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |words: &Vec<String>| match words.first().and_then(|name| self.find(name)) {
            Some(program) => probe::ask(&program, &words[1..]),
            None => Answer { succeeded: false, text: "it was not found".into() },
        };
        answers.entry(words).or_insert_with_key(run).clone()
    }

    pub(crate) fn version(&self, component: Component) -> Option<Version> {
        let file = |path: &Path| Version::find(&std::fs::read_to_string(path).ok()?);
        match component {
            Component::Rocm => file(&self.rocm.join(".info/version")),
            Component::RocprofilerSdk => self.ask(&["rocprofv3", "--version"]).version(),
            Component::Amdgpu => file(Path::new("/sys/module/amdgpu/version")),
            Component::AmdSmi => self.ask(&["amd-smi", "version"]).version(),
            Component::Oshrun => self.ask(&["oshrun", "--version"]).version(),
        }
    }

    /// Whether the workloads lie where cargo built them.
    pub(crate) fn is_build_tree(&self) -> bool {
        self.workloads.join("deps").is_dir()
    }
}

pub(crate) fn own_path() -> Result<PathBuf, Error> {
    env::current_exe().map_err(Error::io(Path::new("/proc/self/exe")))
}

/// A variable that is empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Adds up Slurm's `72(x2),36`.
fn allocated_cores(list: &str) -> Option<u32> {
    let cores = |item: &str| {
        let (each, nodes) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        each.parse::<u32>().ok()?.checked_mul(nodes.parse().ok()?)
    };
    list.split(',').map(cores).sum::<Option<u32>>().filter(|&cores| cores > 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn slurms_list_of_cores_is_added_up() {
        assert_eq!(super::allocated_cores("72(x2),36"), Some(180));
        assert_eq!(super::allocated_cores("many"), None);
    }
}

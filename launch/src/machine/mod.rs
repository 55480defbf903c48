//! What this machine has. Everything is probed when it is first needed, and once.

mod gpu;
mod modules;
mod mpi;

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use tracewitness_profile::Version;
use tracewitness_profile::launch::{Launch, SilentVersion};

pub(crate) use self::gpu::{Gpu, Gpus, show_only};
pub(crate) use self::mpi::Mpi;
use crate::base::error::Error;
use crate::base::platform::{Component, MpiFamily};
use crate::base::variable;
use crate::process::{self, Captured};
use crate::site::Site;
use crate::stored::Exit;

pub(crate) const NO_WITNESS: &str = "not found beside launch or on the PATH: `make` builds it, and with cargo it is the package tracewitness-witness";

/// Where the user says that things are.
#[derive(clap::Args)]
#[command(next_help_heading = "The machine")]
pub(crate) struct Options {
    /// How to launch: mpirun, oshrun, srun, sbatch, flux, pals or a site file [default: srun inside a Slurm
    /// allocation, else mpirun]
    #[arg(long, value_name = "NAME|FILE", env = "TRACEWITNESS_SITE")]
    site: Option<String>,
    /// The MPI launcher [default: the one on the PATH that fits the workloads]
    #[arg(long, value_name = "PROGRAM", env = "MPIRUN")]
    mpirun: Option<String>,
    /// The directory of the workloads [default: that of launch itself]
    #[arg(long, value_name = "DIR", env = "TRACEWITNESS_WORKLOADS")]
    workloads: Option<PathBuf>,
    /// Take these to be the machine's GPUs, such as gfx942, gfx942:apu or sm_90
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<String>,
}

pub(crate) struct Machine {
    pub(crate) rocm: PathBuf,
    pub(crate) workloads: PathBuf,
    pub(crate) mpi: Mpi,
    pub(crate) site: Site,
    /// Why the site's modules are not loaded.
    pub(crate) unloaded: Option<String>,
    gpus: OnceLock<Gpus>,
    programs: Mutex<HashMap<String, Option<PathBuf>>>,
    answers: Mutex<HashMap<Vec<String>, Captured>>,
    bypass_the_plt: OnceLock<bool>,
}

impl Machine {
    /// `program` is the user's own, whose MPI then counts in place of the workloads'.
    pub(crate) fn new(options: &Options, program: Option<&str>) -> Result<Self, Error> {
        let workloads = match &options.workloads {
            Some(dir) => dir.canonicalize().map_err(Error::io(dir))?,
            None => own_path()?.with_file_name(""),
        };
        let in_allocation = variable("SLURM_JOB_ID").is_some() && which::which("srun").is_ok();
        let usual = if in_allocation { "srun" } else { "mpirun" };
        let name = options.site.as_deref().filter(|name| !name.is_empty()).unwrap_or(usual);
        let modules = Site::load(name, MpiFamily::OpenMpi, false)?.modules;
        let unloaded = modules::load(&modules, &own_path()?).err();
        let mpi = Mpi::find(options.mpirun.as_deref(), &workloads, program);
        let site = Site::load(name, mpi.family(), mpi.is_cray)?;
        let given = Some(&options.arch).filter(|given| !given.is_empty()).or(site.gpus.as_ref());
        let gpus = given.map_or_else(OnceLock::new, |archs| Gpus::given(archs).into());
        let rocm = variable("TENSILE_ROCM_PATH").or_else(|| variable("ROCM_PATH"));
        let rocm = rocm.unwrap_or("/opt/rocm".into()).into();
        let (programs, answers, bypass_the_plt) = Default::default();
        Ok(Self {
            rocm,
            workloads: workloads.components().collect(),
            mpi,
            site,
            unloaded,
            gpus,
            programs,
            answers,
            bypass_the_plt,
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
        let search = || {
            let in_rocm = ["bin", "core/bin"].map(|dir| self.rocm.join(dir).join(program));
            [program.into()]
                .into_iter()
                .chain(in_rocm)
                .find_map(|path: PathBuf| which::which(path).ok())
        };
        programs.entry(program.to_owned()).or_insert_with(search).clone()
    }

    /// That of launch's own release comes first.
    pub(crate) fn witness(&self) -> Option<PathBuf> {
        let beside = own_path().ok().map(|own| own.with_file_name("witness"));
        let beside = beside.and_then(|path| self.find(path.to_str()?));
        beside.or_else(|| self.find("witness")).map(|path| crate::base::absolute(&path))
    }

    /// The word that starts a program from any directory: its name if the PATH has it.
    pub(crate) fn word_for(&self, program: &str) -> Option<String> {
        let path = std::path::absolute(self.find(program)?).ok()?;
        let on_path = env::split_paths(&env::var_os("PATH")?).any(|dir| dir.join(program) == path);
        Some(if on_path { program.to_owned() } else { path.display().to_string() })
    }

    /// Runs a short command.
    pub(crate) fn ask(&self, command: &[impl AsRef<str>]) -> Captured {
        let words: Vec<String> = command.iter().map(|word| word.as_ref().to_owned()).collect();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |words: &Vec<String>| match words.first().and_then(|name| self.find(name)) {
            Some(program) => process::ask(program, &words[1..]),
            None => {
                Captured { exit: Exit::Broken("it was not found".into()), ..Default::default() }
            }
        };
        answers.entry(words).or_insert_with_key(run).clone()
    }

    /// The version that a command prints.
    pub(crate) fn version_from(&self, command: &[impl AsRef<str>]) -> Option<Version> {
        let answer = self.ask(command);
        Version::find(&answer.text()).filter(|_| answer.exit.is_success())
    }

    /// The version of a profiler. Early ones of ROCm's cannot print it, but came with a known ROCm.
    pub(crate) fn profiler_version(&self, launch: &Launch) -> Option<Version> {
        self.version_from(&launch.version).or_else(|| {
            self.find(launch.version.first()?)?;
            let rocm = self.version(Component::Rocm);
            let fits =
                |own: &&SilentVersion| rocm.as_ref().is_none_or(|rocm| own.rocm.contains(rocm));
            launch.silent_versions.iter().rfind(fits).map(|own| own.version.clone())
        })
    }

    pub(crate) fn version(&self, component: Component) -> Option<Version> {
        const ROCPROFV3: [&str; 2] = ["rocprofv3", "--version"];
        let file = |path: &Path| Version::find(&std::fs::read_to_string(path).ok()?);
        match component {
            // From 7.14 on, ROCm lies in `core`. Some installations have neither file.
            Component::Rocm => file(&self.rocm.join(".info/version"))
                .or_else(|| file(&self.rocm.join("core/.info/version")))
                .or_else(|| {
                    let answer = self.ask(&ROCPROFV3).stdout;
                    Version::find(answer.lines().find(|line| line.contains("rocm_version"))?)
                }),
            Component::RocprofilerSdk => self.version_from(&ROCPROFV3),
            Component::Amdgpu => file(Path::new("/sys/module/amdgpu/version")),
            Component::AmdSmi => self.version_from(&["amd-smi", "version"]),
            Component::Oshrun => self.version_from(&["oshrun", "--version"]),
        }
    }

    /// `cargo install --git` leaves out the link flags that keep the workloads' calls visible to
    /// tools that hook the PLT. The header of any ledger tells.
    pub(crate) fn workloads_bypass_the_plt(&self) -> bool {
        let ask = || {
            let dir = tempfile::tempdir().ok()?;
            let args = ["names", "--distinct", "1", "--out", dir.path().to_str()?];
            process::ask(self.workloads.join("stress"), &args);
            let ledger = std::fs::File::open(dir.path().join(tracewitness_ledger::FILE_NAME));
            Some(tracewitness_ledger::Reader::new(ledger.ok()?).ok()?.header().no_plt)
        };
        *self.bypass_the_plt.get_or_init(|| ask().unwrap_or(false))
    }

    /// Whether the workloads lie where cargo built them.
    pub(crate) fn is_build_tree(&self) -> bool {
        self.workloads.join("deps").is_dir()
    }
}

fn own_path() -> Result<PathBuf, Error> {
    env::current_exe().map_err(Error::io(Path::new("/proc/self/exe")))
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

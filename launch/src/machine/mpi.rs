//! Which MPI the workloads were built with, and the launcher that belongs to it.

use std::path::Path;

use tracewitness_profile::Version;

use crate::base::platform::MpiFamily;
use crate::process;

/// Stands for all MPI workloads, which are built together.
const SPECIMEN: &str = "allreduce";
const LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"];

/// HPE Cray MPICH names its library after the compiler, as in `libmpi_gnu_123.so.12`.
const CRAY_LIBRARY: &str = "libmpi_";

/// The first family with one of its signs in `text`.
fn family_by(text: &str, open_mpi: &[&str], mpich: &[&str]) -> Option<MpiFamily> {
    let families = [(MpiFamily::OpenMpi, open_mpi), (MpiFamily::Mpich, mpich)];
    let has_sign = |(_, signs): &(_, &[&str])| signs.iter().any(|sign| text.contains(sign));
    families.into_iter().find(has_sign).map(|found| found.0)
}

pub(crate) struct Mpirun {
    pub(crate) name: String,
    pub(crate) family: Option<MpiFamily>,
    pub(crate) version: Option<Version>,
}

impl Mpirun {
    fn probe(name: &str) -> Option<Self> {
        let path = which::which(name).ok()?;
        let text = process::ask(path, &["--version"]).text();
        let family = family_by(&text, &["Open MPI", "OpenRTE"], &["HYDRA", "Intel(R) MPI"]);
        Some(Self { name: name.to_owned(), family, version: Version::find(&text) })
    }
}

pub(crate) struct Mpi {
    /// What the workloads are linked to.
    pub(crate) linked: Option<MpiFamily>,
    pub(crate) is_cray: bool,
    pub(crate) mpirun: Option<Mpirun>,
    /// Why the workloads cannot start.
    pub(crate) unloadable: Option<String>,
    wanted: String,
    is_of_program: bool,
}

impl Mpi {
    pub(super) fn find(named: Option<&str>, workloads: &Path, program: Option<&str>) -> Self {
        let specimen =
            program.map_or(workloads.join(SPECIMEN), |name| which::which(name).unwrap_or_default());
        let libraries = process::ask("ldd", &[specimen.to_string_lossy()]).stdout;
        let linked =
            family_by(&libraries, &["libmpi.so.40"], &["libmpich", "libmpi.so.12", CRAY_LIBRARY]);
        let is_cray = linked == Some(MpiFamily::Mpich) && libraries.contains(CRAY_LIBRARY);
        let named = named.filter(|name| !name.is_empty());
        let candidates = || LAUNCHERS.into_iter().filter_map(Mpirun::probe);
        let fitting = || candidates().find(|found| linked.is_none() || found.family == linked);
        let mpirun = named.map_or_else(|| fitting().or_else(|| candidates().next()), Mpirun::probe);
        let absent = libraries.lines().find_map(|line| line.trim().strip_suffix(" => not found"));
        let unloadable = absent
            .map(|name| format!("they need {name}: load its module, or add it to LD_LIBRARY_PATH"));
        Self {
            linked,
            is_cray,
            mpirun,
            unloadable,
            wanted: named.unwrap_or(LAUNCHERS[0]).to_owned(),
            is_of_program: program.is_some(),
        }
    }

    pub(crate) fn family(&self) -> MpiFamily {
        self.linked
            .or(self.mpirun.as_ref().and_then(|found| found.family))
            .unwrap_or(MpiFamily::OpenMpi)
    }

    /// With the version of its launcher, if that is there.
    pub(crate) fn title(&self) -> String {
        let version = self.launcher().ok().and_then(|mpirun| mpirun.version.as_ref());
        format!("{}{}", self.family().title(), version.map(|v| format!(" {v}")).unwrap_or_default())
    }

    /// The launcher, or why there is none and what to do. The wrong one would start every process
    /// as rank 0 of 1.
    pub(crate) fn launcher(&self) -> Result<&Mpirun, String> {
        let Some(mpirun) = &self.mpirun else {
            return Err(format!(
                "{} was not found: install Open MPI or MPICH, or name the launcher with --mpirun",
                self.wanted
            ));
        };
        match self.linked.zip(mpirun.family) {
            Some((linked, own)) if linked != own && self.is_of_program => Err(format!(
                "the program was built with {}, but {} belongs to {}: name the other launcher with --mpirun",
                linked.title(),
                mpirun.name,
                own.title()
            )),
            Some((linked, own)) if linked != own => Err(format!(
                "the workloads were built with {}, but {} belongs to {}: name the other launcher \
                 with --mpirun, or rebuild with `make MPICC=...`",
                linked.title(),
                mpirun.name,
                own.title()
            )),
            _ => Ok(mpirun),
        }
    }
}

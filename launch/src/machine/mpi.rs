//! Which MPI the workloads were built with, and the launcher that belongs to it.

use std::path::Path;

use super::probe;
use crate::version::Version;

/// Stands for all MPI workloads, which are built together.
const WITNESS: &str = "allreduce";
const LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"];

/// A family of MPIs that share a binary interface and a launcher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flavour {
    OpenMpi,
    Mpich,
}

impl Flavour {
    pub(crate) const ALL: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    /// Its word in cases, sites and profiler files.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
        }
    }

    /// The first flavour with one of its signs in `text`.
    fn by_signs(text: &str, signs: [&[&str]; 2]) -> Option<Self> {
        let mut flavours = Self::ALL.into_iter().zip(signs);
        flavours
            .find(|(_, signs)| signs.iter().any(|sign| text.contains(sign)))
            .map(|found| found.0)
    }
}

pub(crate) struct Mpirun {
    pub(crate) name: String,
    pub(crate) flavour: Option<Flavour>,
    pub(crate) version: Option<Version>,
}

impl Mpirun {
    fn probe(name: &str) -> Option<Self> {
        let path = which::which(name).ok()?;
        let answer = probe::ask(&path, &["--version"]);
        let signs: [&[&str]; 2] = [&["Open MPI", "OpenRTE"], &["HYDRA", "Intel(R) MPI"]];
        let flavour = Flavour::by_signs(&answer.text, signs);
        Some(Self { name: name.to_owned(), flavour, version: answer.version() })
    }
}

pub(crate) struct Mpi {
    /// What the workloads are linked to.
    pub(crate) linked: Option<Flavour>,
    pub(crate) mpirun: Option<Mpirun>,
    /// Why the workloads cannot start.
    pub(crate) unloadable: Option<String>,
    wanted: String,
}

impl Mpi {
    pub(super) fn find(named: Option<&str>, workloads: &Path) -> Self {
        let libraries = probe::ask(Path::new("ldd"), &[workloads.join(WITNESS).to_string_lossy()]);
        let signs: [&[&str]; 2] = [&["libmpi.so.40"], &["libmpich", "libmpi.so.12", "libmpi_"]];
        let linked = Flavour::by_signs(&libraries.text, signs).filter(|_| libraries.succeeded);
        let named = named.filter(|name| !name.is_empty());
        let candidates = || LAUNCHERS.into_iter().filter_map(Mpirun::probe);
        let fitting = || candidates().find(|found| linked.is_none() || found.flavour == linked);
        let mpirun = named.map_or_else(|| fitting().or_else(|| candidates().next()), Mpirun::probe);
        let absent =
            libraries.text.lines().find_map(|line| line.trim().strip_suffix(" => not found"));
        let unloadable = absent
            .map(|name| format!("they need {name}: load its module, or add it to LD_LIBRARY_PATH"));
        Self { linked, mpirun, unloadable, wanted: named.unwrap_or(LAUNCHERS[0]).to_owned() }
    }

    pub(crate) fn flavour(&self) -> Flavour {
        self.linked
            .or(self.mpirun.as_ref().and_then(|found| found.flavour))
            .unwrap_or(Flavour::OpenMpi)
    }

    /// With the version of its launcher, if that is there.
    pub(crate) fn title(&self) -> String {
        let version = self.launcher().ok().and_then(|mpirun| mpirun.version.as_ref());
        format!(
            "{}{}",
            self.flavour().title(),
            version.map(|v| format!(" {v}")).unwrap_or_default()
        )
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
        match self.linked.zip(mpirun.flavour) {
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

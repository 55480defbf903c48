//! Where a process's ledger goes.

use std::path::{Path, PathBuf};

use tracewitness_ledger::{Header, WriteError, Writer};

use crate::{Environment, Profiler};

/// How the files of Open MPI and MPICH start, and those of Cray MPICH, which name the compiler.
const MPI_LIBRARIES: [&str; 8] = [
    "libmpi.so",
    "libmpich.so",
    "libmpi_gnu",
    "libmpi_cray",
    "libmpi_intel",
    "libmpi_amd",
    "libmpi_aocc",
    "libmpi_nvidia",
];

/// A ledger's directory and its complete header. Nothing is written before [`open`](Self::open).
#[derive(Clone, Debug)]
pub struct Destination {
    dir: PathBuf,
    header: Header,
    profiler: Option<Profiler>,
}

impl Destination {
    /// Adds the attached profiler and the MPI to the header, and chooses the directory: `out`, else
    /// `$TRACEWITNESS_OUT`, else the profiler's own if each rank has one, else `rank.%rank%`.
    pub fn new(env: &Environment, mut header: Header, out: Option<&str>) -> Self {
        let profiler = Profiler::detect(env, &header);
        let chosen = out.filter(|dir| !dir.is_empty()).or(env.get("TRACEWITNESS_OUT"));
        let dir = chosen
            .map(|dir| PathBuf::from(dir.replace("%rank%", &header.rank.to_string())))
            .or_else(|| profiler.as_ref()?.rank_dir.clone())
            .unwrap_or_else(|| format!("rank.{}", header.rank).into());
        header.attached = profiler.as_ref().map(|profiler| profiler.for_header(&dir));
        let mpi = MPI_LIBRARIES.iter().find_map(|start| env.library(start));
        header.mpi_library = mpi.map(|path| path.display().to_string());
        Self { dir, header, profiler }
    }

    /// The ledger's directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The profiler that the process runs under.
    pub fn profiler(&self) -> Option<&Profiler> {
        self.profiler.as_ref()
    }

    /// Starts the rank's ledger, in place of an earlier run's.
    pub fn open(&self) -> Result<Writer, WriteError> {
        Writer::create(&self.dir, &self.header)
    }

    /// Starts the ledger of the calling process, which the rank has forked.
    pub fn open_in_child(&self) -> Result<Writer, WriteError> {
        let mut header = self.header.clone();
        header.pid = std::process::id().into();
        Writer::create_child(&self.dir, &header)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mpi_is_neither_a_binding_nor_a_profiler() {
        let mpi = |env| Destination::new(env, Header::new("w", 0, 1), None).header.mpi_library;
        let others = Environment::of(&[])
            .with_library("/l/libmpiP.so")
            .with_library("/l/libmpi_mpifh.so.40");
        let all = others.clone().with_library("/l/libmpi.so.40.30.4");
        assert_eq!((mpi(&others), mpi(&all)), (None, Some("/l/libmpi.so.40.30.4".into())));
    }

    #[test]
    fn the_option_comes_before_the_variable_and_that_before_the_profiler() {
        let dir = |pairs: &[(&str, &str)], out| {
            Destination::new(&Environment::of(pairs), Header::new("w", 1, 2), out).dir
        };
        let (variable, profiler) = (("TRACEWITNESS_OUT", "v/%rank%"), ("UFTRACE_DIR", "/x/u1"));
        assert_eq!(dir(&[variable, profiler], Some("o%rank%")), Path::new("o1"));
        assert_eq!(dir(&[variable, profiler], None), Path::new("v/1"));
        assert_eq!(dir(&[profiler], None), Path::new("/x/u1"));
        assert_eq!(dir(&[], Some("")), Path::new("rank.1"));
    }
}

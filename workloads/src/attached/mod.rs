//! Which profiler is watching, what it was asked for and where it will write.

mod nsys;
pub(crate) mod rocprofv3;

use std::path::{Path, PathBuf};

use tracewitness_ledger::{Attached, Header, Layer};

use crate::environment::Environment;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Profiler {
    pub(crate) name: &'static str,
    pub(crate) layers: Option<Vec<Layer>>,
    formats: Vec<String>,
    /// Where its files will be.
    output: Option<PathBuf>,
    /// `output`, or the directory above it, that belongs to this rank alone.
    pub(crate) rank_dir: Option<PathBuf>,
}

impl Profiler {
    pub(crate) fn detect(env: &Environment, process: &Header) -> Option<Self> {
        if rocprofv3::is_attached(env) {
            Some(rocprofv3::describe(env, process))
        } else if env.get("ROCPROFSYS_ROOT_PROCESS").is_some() {
            Some(rocprof_sys(env, process))
        } else if env.contains("LD_PRELOAD", "libeztrace") {
            Some(eztrace(env, process))
        } else if let Some(dir) = env.get("UFTRACE_DIR") {
            Some(uftrace(Path::new(dir), process.rank))
        } else if env.contains("LD_PRELOAD", "libToolsInjection") {
            Some(Self { name: "nsys", layers: nsys::layers(env), ..Self::default() })
        } else {
            None
        }
    }

    /// The header's account of the profiler, for a ledger in `ledger_dir`.
    pub(crate) fn for_header(&self, ledger_dir: &Path) -> Attached {
        let relative = |output: &PathBuf| {
            let path = pathdiff::diff_paths(resolve(output)?, resolve(ledger_dir)?)?;
            Some(if path.as_os_str().is_empty() { ".".into() } else { path.to_str()?.into() })
        };
        let mut attached = Attached::default();
        attached.profiler = self.name.to_owned();
        attached.layers = self.layers.clone();
        attached.formats = self.formats.clone();
        attached.output = self.output.as_ref().and_then(relative);
        attached
    }
}

/// An absolute path without links, for a directory that may not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors()
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)))
}

fn program(process: &Header) -> &str {
    process.argv.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// rocprof-sys shares most of rocprofv3's placeholders.
fn rocprof_sys(env: &Environment, process: &Header) -> Profiler {
    let template = env.get("ROCPROFSYS_OUTPUT_PATH").unwrap_or("rocprofsys-%tag%-output");
    let (output, rank_dir) = rocprofv3::expand_directory(Path::new(template), env, process);
    Profiler { name: "rocprof-sys", output: Some(output), rank_dir, ..Profiler::default() }
}

/// EZTrace writes one archive for all ranks.
fn eztrace(env: &Environment, process: &Header) -> Profiler {
    let modules = env.get("EZTRACE_TRACE").unwrap_or_default().split_whitespace();
    let layers = modules.filter_map(|module| match module {
        "mpi" | "openmpi" | "mpich" => Some(Layer::Mpi),
        "openmp" | "ompt" => Some(Layer::Openmp),
        _ => None,
    });
    let dir = Path::new(env.get("EZTRACE_TRACE_DIR").unwrap_or("."));
    Profiler {
        name: "eztrace",
        layers: Some(layers.collect()),
        output: Some(dir.join(format!("{}_trace", program(process)))),
        ..Profiler::default()
    }
}

/// uftrace needs a directory per process, so a rank's number in it is no accident. The checker
/// reads a dump of that directory, and the user chooses where the dump goes.
fn uftrace(dir: &Path, rank: u32) -> Profiler {
    let here = std::env::current_dir().unwrap_or_default();
    let numbered = |dir: &&Path| {
        let name = dir.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let number = name.rsplit(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty());
        number.is_some_and(|number| number.parse() == Ok(rank))
    };
    // Above its own directory only `rank.N` will do: all ranks may share a `run1`.
    let parent = dir.parent().filter(|up| !here.starts_with(up) && names_rank(up, rank));
    let rank_dir = parent.or(Some(dir).filter(numbered)).map(Path::to_owned);
    Profiler { name: "uftrace", rank_dir, ..Profiler::default() }
}

/// Whether the last component is `rank.N`, `rank-N`, `rank_N` or `rankN`.
fn names_rank(dir: &Path, rank: u32) -> bool {
    let name = dir.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.strip_prefix("rank")
        .is_some_and(|n| n.trim_start_matches(['.', '-', '_']).parse() == Ok(rank))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uftrace_directories_that_belong_to_rank_1() {
        for (dir, expected) in [
            ("/x/rank.1", Some("/x/rank.1")),
            ("/x/u1.data", Some("/x/u1.data")),
            ("/x/rank.1/uftrace.data", Some("/x/rank.1")),
            ("/x/run1/uftrace.data", None),
            ("/x/rank.11", None),
        ] {
            assert_eq!(uftrace(Path::new(dir), 1).rank_dir, expected.map(PathBuf::from), "{dir}");
        }
    }
}

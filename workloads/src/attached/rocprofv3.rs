//! What rocprofv3 tells a program through its environment.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tracewitness_ledger::{Header, Layer};

use super::{Profiler, names_rank, program};
use crate::environment::Environment;

const MARKER_TRACE: &str = "ROCPROF_MARKER_API_TRACE";

const LAYERS: [(&str, Layer); 5] = [
    (MARKER_TRACE, Layer::Marker),
    ("ROCPROF_KERNEL_TRACE", Layer::Kernel),
    ("ROCPROF_MEMORY_COPY_TRACE", Layer::Copy),
    ("ROCPROF_ROCSHMEM_API_TRACE", Layer::Shmem),
    ("ROCPROF_OMPT_TRACE", Layer::Openmp),
];

/// Where rocprofv3 takes `%rank%` from. `PMI_RANK` is not among them.
const RANK_VARIABLES: [&str; 6] = [
    "SLURM_PROCID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "MPI_RANKID",
    "MPI_LOCALRANKID",
    "MPI_RANK",
];

pub(super) fn is_attached(env: &Environment) -> bool {
    env.contains("ROCP_TOOL_LIBRARIES", "rocprofiler-sdk-tool")
}

/// Whether rocprofv3 was started with no tracing option, and so will write nothing.
pub(crate) fn is_idle(env: &Environment) -> bool {
    let collects = |name: &str| {
        name.starts_with("ROCPROF_")
            && (name.ends_with("_TRACE")
                || name.contains("COUNTER")
                || name.contains("PC_SAMPLING"))
    };
    is_attached(env) && !env.names().any(|name| collects(name) && env.is_on(name))
}

/// Replaces this process by itself with marker tracing on. The tool reads its settings before
/// `main`, so setting the variable now would come too late. Returns only on failure.
pub(crate) fn restart_with_markers() -> std::io::Error {
    let mut words = std::env::args_os();
    match std::env::current_exe() {
        Ok(program) => Command::new(program)
            .arg0(words.next().unwrap_or_default())
            .args(words)
            .env(MARKER_TRACE, "1")
            .exec(),
        Err(error) => error,
    }
}

pub(super) fn describe(env: &Environment, process: &Header) -> Profiler {
    let dir = env.get("ROCPROF_OUTPUT_PATH").unwrap_or(".");
    let file = env.get("ROCPROF_OUTPUT_FILE_NAME").unwrap_or("%hostname%/%pid%");
    let mut template = PathBuf::from(format!("{dir}/{file}_results"));
    template.pop();
    let (output, rank_dir) = expand_directory(&template, env, process);
    let formats = env.get("ROCPROF_OUTPUT_FORMAT").unwrap_or_default().to_lowercase();
    let formats = formats.split([',', ' ']).filter_map(|word| match word {
        "json" => Some("rocprofv3-json"),
        "pftrace" => Some("perfetto"),
        "csv" | "rocpd" | "otf2" => Some(word),
        _ => None,
    });
    Profiler {
        name: "rocprofv3",
        layers: Some(LAYERS.iter().filter(|(name, _)| env.is_on(name)).map(|l| l.1).collect()),
        formats: formats.map(str::to_owned).collect(),
        output: Some(output),
        rank_dir,
    }
}

/// Expands a directory's placeholders as far as they are known. Also gives the part of the result
/// that belongs to this rank alone.
pub(super) fn expand_directory(
    template: &Path,
    env: &Environment,
    process: &Header,
) -> (PathBuf, Option<PathBuf>) {
    let here = std::env::current_dir().unwrap_or_default();
    let (mut path, mut rank_dir) = (PathBuf::new(), None);
    for component in template {
        let Some((text, own)) = component.to_str().and_then(|c| expand(c, env, process)) else {
            break;
        };
        path.push(text);
        if rank_dir.is_none()
            && (own || names_rank(&path, process.rank) && !here.starts_with(&path))
        {
            rank_dir = Some(path.clone());
        }
    }
    (path, rank_dir)
}

/// One path component, and whether a placeholder put this rank or process into it.
fn expand(mut rest: &str, env: &Environment, process: &Header) -> Option<(String, bool)> {
    let (mut text, mut own) = (String::new(), false);
    while let Some(at) = rest.find(['%', '$', '{']) {
        text.push_str(&rest[..at]);
        let (key, len) = placeholder(&rest[at..])?;
        let value = match key {
            Key::Variable(name) => env.get(name).unwrap_or_default().replace(['/', ' ', '\t'], "_"),
            Key::Word("rank" | "nid" | "r") => env.first(&RANK_VARIABLES).unwrap_or("0").into(),
            Key::Word("pid" | "p") => process.pid.to_string(),
            Key::Word("hostname" | "h") => process.host.clone(),
            Key::Word("tag") => program(process).into(),
            Key::Word("job" | "j") => env.get("SLURM_JOB_ID").unwrap_or("0").into(),
            Key::Word("cwd") => std::env::current_dir().ok()?.to_str()?.into(),
            Key::Word(_) => return None,
        };
        own |= match key {
            Key::Word("pid" | "p") => true,
            Key::Word("rank" | "nid" | "r") => value == process.rank.to_string(),
            Key::Variable(name) if name.contains("RANK") || name.contains("PROCID") => {
                value == process.rank.to_string()
            }
            _ => false,
        };
        text.push_str(value.trim_start_matches('_'));
        rest = &rest[at + len..];
    }
    Some((text + rest, own))
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Word(&'a str),
    Variable(&'a str),
}

/// The placeholder that `text` starts with, and its length.
fn placeholder(text: &str) -> Option<(Key<'_>, usize)> {
    let between = |open: &str, close: &str| {
        let (inside, _) = text.strip_prefix(open)?.split_once(close)?;
        Some((inside, open.len() + inside.len() + close.len()))
    };
    let variables =
        [("%env{", "}%"), ("%ENV{", "}%"), ("%q{", "}"), ("$env{", "}"), ("$ENV{", "}")];
    if let Some((name, len)) = variables.iter().find_map(|(open, close)| between(open, close)) {
        return Some((Key::Variable(name), len));
    }
    let is_word = |word: &str| {
        word.len() > 1
            && !word.ends_with('_')
            && word.bytes().all(|b| b.is_ascii_lowercase() || b == b'_')
    };
    let long = between("%", "%").or(between("{", "}")).filter(|(word, _)| is_word(word));
    let short = || Some((text.strip_prefix('%')?.get(..1)?, 2));
    long.or_else(short).map(|(word, len)| (Key::Word(word), len))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOL: (&str, &str) = ("ROCP_TOOL_LIBRARIES", "/opt/rocm/lib/librocprofiler-sdk-tool.so");

    #[test]
    fn only_a_run_without_any_tracing_option_is_idle() {
        assert!(is_idle(&Environment::of(&[TOOL, ("ROCPROF_KERNEL_TRACE", "0")])));
        assert!(!is_idle(&Environment::of(&[TOOL, ("ROCPROF_HIP_RUNTIME_API_TRACE", "1")])));
        assert!(!is_idle(&Environment::of(&[TOOL, ("ROCPROF_COUNTERS", "pmc: SQ_WAVES")])));
        assert!(!is_idle(&Environment::of(&[])));
    }

    #[test]
    fn output_directories_of_rank_1() {
        let mut process = Header::new("w", 1, 2);
        (process.host, process.pid, process.argv) = ("n01".into(), 77, vec!["bin/demo".into()]);
        for (dir, file, output, rank_dir) in [
            ("/w", "", "/w/n01", None),
            ("rank.%env{OMPI_COMM_WORLD_RANK}%", "out", "rank.1", Some("rank.1")),
            ("/w/%tag%-trace/r%rank%", "", "/w/demo-trace/r1/n01", Some("/w/demo-trace/r1")),
            ("/w", "%r_%h/out", "/w/1_n01", Some("/w/1_n01")),
            ("/w/{pid}", "out", "/w/77", Some("/w/77")),
            ("/w/rank.1", "out", "/w/rank.1", Some("/w/rank.1")),
            ("/w/out1", "out", "/w/out1", None),
            ("rank.%env{PMI_RANK}%", "out", "rank.", None),
            ("/w/%launch_time%/%rank%", "out", "/w", None),
        ] {
            let env = Environment::of(&[
                ("OMPI_COMM_WORLD_RANK", "1"),
                ("ROCPROF_OUTPUT_PATH", dir),
                ("ROCPROF_OUTPUT_FILE_NAME", file),
            ]);
            let found = describe(&env, &process);
            assert_eq!(found.output, Some(output.into()), "{dir} {file}");
            assert_eq!(found.rank_dir, rank_dir.map(PathBuf::from), "{dir} {file}");
        }
    }
}

//! The placeholders in rocprofv3's paths. rocprof-sys has most of them too.

use tracewitness_ledger::Header;

use crate::Environment;

/// Where rocprofv3 takes `%rank%` from, unless it names its choice in `ROCPROF_MPI_RANK_VAR`.
const RANK_VARIABLES: [&str; 6] = [
    "SLURM_PROCID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "MPI_RANKID",
    "MPI_LOCALRANKID",
    "MPI_RANK",
];

fn rank(env: &Environment) -> &str {
    let named = env.get("ROCPROF_MPI_RANK_VAR").and_then(|variable| env.get(variable));
    named.or(env.first(&RANK_VARIABLES)).unwrap_or("0")
}

pub(super) fn program(process: &Header) -> &str {
    process.argv.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// One path component, and whether a placeholder put this rank or process into it.
pub(super) fn expand(
    mut rest: &str,
    env: &Environment,
    process: &Header,
) -> Option<(String, bool)> {
    let (mut text, mut own) = (String::new(), false);
    while let Some(at) = rest.find(['%', '$', '{']) {
        text.push_str(&rest[..at]);
        let (key, len) = placeholder(&rest[at..])?;
        let value = match key {
            Key::Variable(name) => env.get(name).unwrap_or_default().replace(['/', ' ', '\t'], "_"),
            Key::Word("rank" | "nid" | "r") => rank(env).into(),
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

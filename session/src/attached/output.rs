//! The directory that a profiler writes to, and the part of it that one rank has to itself.

use std::path::{Path, PathBuf};

use tracewitness_ledger::Header;

use super::template;
use crate::Environment;
use crate::detect::{Output, PathStyle};

/// The directory of the files to check, and the rank's own directory.
type Location = (Option<PathBuf>, Option<PathBuf>);

pub(super) fn locate(rule: &Output, env: &Environment, process: &Header) -> Location {
    let mut dir = PathBuf::from(rule.directory.value(env));
    if let Some(file) = &rule.file {
        let file = file.value(env).replace("%tag%", template::program(process));
        // A profiler joins them as text, also if the second is an absolute path.
        let path = format!("{}/{file}", dir.display());
        dir = path.rsplit_once('/').map_or(dir, |(parent, _)| parent.into());
    }
    match rule.style {
        PathStyle::Shared => (Some(dir), None),
        PathStyle::PerProcess => (None, numbered_dir(&dir, process.rank)),
        PathStyle::RocmTemplate => expand(&dir, env, process),
    }
}

/// Expands a directory's placeholders as far as they are known.
fn expand(dir: &Path, env: &Environment, process: &Header) -> Location {
    let here = std::env::current_dir().unwrap_or_default();
    let (mut path, mut rank_dir) = (PathBuf::new(), None);
    for component in dir {
        let expanded = component.to_str().and_then(|text| template::expand(text, env, process));
        let Some((text, own)) = expanded else { break };
        path.push(text);
        if rank_dir.is_none()
            && (own || names_rank(&path, process.rank) && !here.starts_with(&path))
        {
            rank_dir = Some(path.clone());
        }
    }
    (Some(path), rank_dir)
}

/// Where each process needs its own directory, a rank's number in its name is no accident.
fn numbered_dir(dir: &Path, rank: u32) -> Option<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let numbered = |dir: &&Path| {
        let name = dir.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let number = name.rsplit(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty());
        number.is_some_and(|number| number.parse() == Ok(rank))
    };
    // Above its own directory only `rank.N` will do: all ranks may share a `run1`.
    let parent = dir.parent().filter(|up| !here.starts_with(up) && names_rank(up, rank));
    parent.or(Some(dir).filter(numbered)).map(Path::to_owned)
}

/// Whether the last component is `rank.N`, `rank-N`, `rank_N` or `rankN`.
fn names_rank(dir: &Path, rank: u32) -> bool {
    let name = dir.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.strip_prefix("rank")
        .is_some_and(|n| n.trim_start_matches(['.', '-', '_']).parse() == Ok(rank))
}

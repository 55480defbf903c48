//! JSON files that later releases must open. The first key names the kind and its version.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// The version of every stored file that this release writes, and the newest that it reads.
pub(crate) const VERSION: u64 = 1;

pub(crate) fn read<T: DeserializeOwned>(path: &Path, key: &str) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::io(path))?;
    let damaged = |error| Error::file(path, format!("this is no {key} file of launch: {error}"));
    let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    match json[key].as_u64() {
        Some(version) if version > VERSION => Err(Error::file(
            path,
            format!("{key} file version {version} is newer than this release reads; upgrade it"),
        )),
        _ => T::deserialize(json).map_err(damaged),
    }
}

/// Replaces the file in one step, so that no reader finds half of it.
pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::file(path, error))?;
    let draft = path.with_extension("part");
    fs::write(&draft, json + "\n").and_then(|()| fs::rename(&draft, path)).map_err(Error::io(path))
}

//! JSON files that later releases must open. The first key names the kind and its version.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::Error;
use crate::base::plain;

/// The version of every stored file that this release writes, and the newest that it reads.
pub(super) const VERSION: u64 = 1;

/// `migrate` brings what an earlier release wrote up to date.
pub(super) fn read<T: DeserializeOwned>(
    path: &Path,
    key: &str,
    migrate: fn(&mut serde_json::Value),
) -> Result<T, Error> {
    let bytes = plain::read(path).map_err(Error::io(path))?;
    let damaged = |error| Error::file(path, format!("this is no {key} file of launch: {error}"));
    let mut json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    match json[key].as_u64() {
        Some(version) if version > VERSION => Err(Error::file(
            path,
            format!("{key} file version {version} is newer than this release reads; upgrade it"),
        )),
        _ => {
            migrate(&mut json);
            T::deserialize(json).map_err(damaged)
        }
    }
}

/// Replaces the file in one step, so that no reader finds half of it.
pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::file(path, error))?;
    let draft = path.with_extension("part");
    let written =
        plain::create(&draft).and_then(|mut file| file.write_all((json + "\n").as_bytes()));
    written.and_then(|()| fs::rename(&draft, path)).map_err(Error::io(path))
}

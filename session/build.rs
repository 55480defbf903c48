//! Turns the `[detect]` tables of the profiler files into JSON, so that the library, which runs
//! inside other people's programs, needs no TOML parser.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

const PROFILERS: &str = "../profile/profilers";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PROFILERS}");
    let mut tables = BTreeMap::new();
    for entry in fs::read_dir(PROFILERS)? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let in_file = |reason: String| format!("{}: {reason}", path.display());
        let file = fs::read_to_string(&path)?.parse::<toml::Table>();
        let mut file = file.map_err(|error| in_file(error.to_string()))?;
        if let Some(table) = file.remove("detect") {
            let name = file.get("name").and_then(|name| name.as_str());
            tables.insert(name.ok_or(in_file("it has no name".into()))?.to_owned(), table);
        }
    }
    let (json, out) = (serde_json::to_string(&tables)?, env::var("OUT_DIR")?);
    Ok(fs::write(Path::new(&out).join("detect.json"), json)?)
}

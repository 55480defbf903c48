//! Packing evidence into an archive that is safe to send.
//!
//! The files are copied to a temporary directory and cleaned there. The copy is judged as the
//! original was, so that the bundle can say whether it gives the same verdict, and then packed.

mod archive;
mod copy;
mod database;
mod gather;
mod hiding;
mod json;
mod kind;
mod manifest;
mod secrets;
mod verdicts;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use self::copy::CleanCopy;
use self::gather::Selection;
pub(crate) use self::manifest::Manifest;
use self::verdicts::{Judgement, Judges};
use crate::base::error::Error;
use crate::process::signals;
use crate::stored::Conditions;

/// Packs the directory `path` into the archive `output`. `options` are for `checker verify`.
pub(crate) fn write(
    path: &Path,
    output: &Path,
    options: &[String],
    hide_args: bool,
) -> Result<Manifest, Error> {
    let dir = path.canonicalize().map_err(Error::io(path))?;
    if !dir.is_dir() {
        return Err(Error::file(path, "this is no directory; give the one that holds it"));
    }
    archive::check_path(output)?;
    let inputs = tracewitness_checker::inputs(&dir).map_err(Error::Usage)?;
    let alone = Selection::alone(&dir, &inputs)?;
    let judges = Judges::new(alone.runs(), &inputs, options);
    if judges.runs().is_empty() && inputs.is_empty() {
        return Err(Error::file(path, "it holds no run, no case, no ledger and no trace"));
    }
    let original = judges.judge(&dir)?;
    let runs = alone.runs().into_iter().map(|run| dir.join(run)).chain([dir.clone()]);
    let hide_args = hide_args || runs.into_iter().any(|run| Conditions::around(&run).hide_args);

    // A bundle is easiest to use if its top is the directory that was asked for.
    let name = archive::top_directory(output);
    let mut draft = Draft::new(alone, &name, &judges, &original, hide_args)?;
    if !draft.judged.iter().zip(&original).all(|(a, b)| a.has_the_evidence_of(b))
        && let Some(wider) = Selection::with_surroundings(&dir, &inputs)?
    {
        draft = Draft::new(wider, &name, &judges, &original, hide_args)?;
    }
    let Draft { copy, judged, .. } = &draft;
    judges.write_pages(copy)?;
    let manifest = Manifest::new(copy, &judges, &original, judged);
    manifest.write(&copy.top)?;
    archive::write(&copy.top, output)?;
    Ok(manifest)
}

/// A bundle before it is packed.
struct Draft {
    copy: CleanCopy,
    judged: Vec<Judgement>,
    _place: TempDir,
}

impl Draft {
    fn new(
        selection: Selection,
        name: &Path,
        judges: &Judges,
        original: &[Judgement],
        hide_args: bool,
    ) -> Result<Self, Error> {
        // Until they are cleaned, the copies are for nobody else's eyes.
        let place = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let place = place.map_err(Error::io(&std::env::temp_dir()))?;
        let top = place.path().canonicalize().map_err(Error::io(place.path()))?.join(name);
        let arguments = hide_args.then(|| hiding::arguments(&selection)).transpose()?;
        let mut copy = CleanCopy::new(selection, top, arguments)?;
        let mut judged = judges.judge_copy(&copy)?;
        // A verdict can rest on the presence of a file: first try the traces, then any.
        for only_traces in [true, false] {
            let agrees = judged.iter().zip(original).all(|(a, b)| a.has_the_faults_of(b));
            if !agrees && copy.add_placeholders(only_traces)? {
                judged = judges.judge_copy(&copy)?;
            }
        }
        Ok(Self { copy, judged, _place: place })
    }
}

fn stop_if_interrupted() -> Result<(), Error> {
    if signals::interrupted() {
        return Err(Error::Usage("interrupted; no archive was written".into()));
    }
    Ok(())
}

/// The file whose name is this one's and a suffix, such as a database's journal.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The way from one directory to a path. Both start at the same place, and hold no link.
fn way(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(to.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    fs::write(path, bytes).map_err(Error::io(path))
}

//! The `.tar.gz` file. Its first file is the manifest, by which it is known as a bundle.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, Header, HeaderMode};
use walkdir::WalkDir;

use super::{manifest, stop_if_interrupted};
use crate::base::absolute;
use crate::base::error::Error;

/// `fault.tar.gz` unpacks to `fault/`.
pub(super) fn top_directory(archive: &Path) -> PathBuf {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = [".tar.gz", ".tgz"].iter().find_map(|end| name.strip_suffix(end));
    // The checker would not enter a hidden directory.
    stem.filter(|stem| !stem.is_empty() && !stem.starts_with('.')).unwrap_or("bundle").into()
}

fn directory(path: &Path) -> PathBuf {
    absolute(path).parent().unwrap_or(Path::new("/")).to_owned()
}

/// Only an empty file or an earlier bundle may be replaced.
pub(super) fn check_path(path: &Path) -> Result<(), Error> {
    match path.symlink_metadata() {
        Err(_) if directory(path).is_dir() => Ok(()),
        Err(_) => Err(Error::file(path, "its directory does not exist")),
        Ok(file) if file.is_file() && (file.len() == 0 || is_bundle(path) == Some(true)) => Ok(()),
        Ok(_) => Err(Error::file(path, "it is no bundle, so it will not be replaced")),
    }
}

fn is_bundle(path: &Path) -> Option<bool> {
    let mut archive = Archive::new(GzDecoder::new(File::open(path).ok()?));
    let first = archive.entries().ok()?.next()?.ok()?;
    let is_named_so = first.path().ok()?.ends_with(manifest::FILE);
    let json: serde_json::Value = serde_json::from_reader(is_named_so.then_some(first)?).ok()?;
    Some(json["bundle"].is_u64() && json["tracewitness"].is_string())
}

/// The archive gets its name only when it is whole.
pub(super) fn write(top: &Path, path: &Path) -> Result<(), Error> {
    let mut draft = tempfile::Builder::new();
    let draft = draft.permissions(Permissions::from_mode(0o666)).tempfile_in(directory(path));
    let draft = draft.map_err(Error::io(path))?;
    pack(top, draft.as_file()).map_err(Error::io(path))?;
    stop_if_interrupted()?;
    check_path(path)?;
    draft.persist(path).map(drop).map_err(|failure| Error::io(path)(failure.error))
}

fn pack(top: &Path, file: &File) -> io::Result<()> {
    let mut archive = Builder::new(GzEncoder::new(BufWriter::new(file), Compression::default()));
    let first = top.join(manifest::FILE);
    append(&mut archive, top, &first)?;
    for entry in WalkDir::new(top).sort_by_file_name() {
        stop_if_interrupted().map_err(io::Error::other)?;
        let path = entry?.into_path();
        if path != first {
            append(&mut archive, top, &path)?;
        }
    }
    archive.into_inner()?.finish()?.into_inner()?.sync_all()
}

fn append(archive: &mut Builder<impl io::Write>, top: &Path, path: &Path) -> io::Result<()> {
    let name = path.strip_prefix(top.parent().unwrap_or(top)).unwrap_or(path);
    let (file, mut header) = (path.symlink_metadata()?, Header::new_gnu());
    // This mode names no owner.
    header.set_metadata_in_mode(&file, HeaderMode::Deterministic);
    header.set_mtime(file.mtime().try_into().unwrap_or_default());
    if file.is_symlink() {
        archive.append_link(&mut header, name, fs::read_link(path)?)
    } else if file.is_dir() {
        archive.append_data(&mut header, name, io::empty())
    } else {
        // The header has whole seconds, in which two short runs cannot be told apart.
        let time = format!("{}.{:09}", file.mtime(), file.mtime_nsec());
        archive.append_pax_extensions([("mtime", time.as_bytes())])?;
        archive.append_data(&mut header, name, File::open(path)?)
    }
}

//! The files of a tree of cases, on disk or built in.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::Error;
use crate::base::{plain, text};

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/cases.rs"));

pub(super) enum Tree {
    BuiltIn,
    Directory(PathBuf),
}

impl Tree {
    /// The relative paths of the YAML files, in order.
    pub(super) fn names(&self) -> Result<Vec<String>, Error> {
        let mut names: Vec<String> = match self {
            Self::BuiltIn => BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).collect(),
            Self::Directory(root) => walk(root)?,
        };
        names.retain(|name| is_yaml(Path::new(name)));
        Ok(names)
    }

    /// The path to show for a file.
    pub(super) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        match self {
            Self::BuiltIn => Path::new("ci/cases").join(name),
            Self::Directory(root) => root.join(name),
        }
    }

    pub(super) fn read(&self, name: impl AsRef<Path>) -> Result<Cow<'static, str>, Error> {
        let path = self.path(&name);
        if let Self::Directory(_) = self {
            plain::open(&path).map_err(Error::io(&path))?;
            return text::read(&path).map(Cow::Owned);
        }
        let name = without_dots(name.as_ref());
        let found = BUILT_IN.iter().find(|(known, _)| Path::new(known) == name);
        found
            .map(|(_, text)| Cow::Borrowed(*text))
            .ok_or_else(|| Error::file(&path, "no such file"))
    }
}

pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if plain.pop() => {}
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

fn is_yaml(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

fn walk(root: &Path) -> Result<Vec<String>, Error> {
    if !root.metadata().map_err(Error::io(root))?.is_dir() {
        return Err(Error::file(root, "--cases takes a directory; choose a file in it with -k"));
    }
    // A run may lie inside the tree, and what its programs wrote is no case.
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_run =
            || entry.file_type().is_dir() && crate::stored::layout::is_run_directory(entry.path());
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".") && !is_run()
    };
    let mut names = Vec::new();
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        let entry = match entry {
            Ok(entry) => entry,
            // A link back up the tree holds no further case, and nor does a stray broken one.
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) if error.path().is_some_and(|p| p.is_symlink() && !is_yaml(p)) => continue,
            Err(error) => return Err(Error::Usage(error.to_string())),
        };
        if !entry.file_type().is_dir() && is_yaml(entry.path()) {
            if !entry.file_type().is_file() {
                return Err(Error::file(entry.path(), "this is no plain file"));
            }
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            names.push(name.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

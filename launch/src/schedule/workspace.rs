//! Giving each run of a program its files afresh, so that no run changes them for the user or for
//! the next run.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::stored::layout::{self, WORK};
use crate::stored::{Job, Workspace};

/// Keeps the checker, `launch bundle` and backups out of a directory.
const CACHE_TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

/// How much may still be copied. The rest is linked.
#[derive(Clone, Copy)]
struct Budget {
    bytes: u64,
    entries: usize,
}

impl Budget {
    /// The user may stand anywhere, even in a home directory.
    const DIRECTORY: Self = Self { bytes: 256 << 20, entries: 2000 };
    const UNLIMITED: Self = Self { bytes: u64::MAX, entries: usize::MAX };
}

enum Action {
    Directory,
    Copy(PathBuf),
    /// With the link's target.
    Link(PathBuf),
}

/// What a workspace is made of. Each directory comes before its contents.
#[derive(Default)]
struct Listing {
    /// Each with its path in the workspace.
    actions: Vec<(PathBuf, Action)>,
    /// The user's own paths of what the budget did not cover.
    too_large: Vec<PathBuf>,
}

/// The files and directories that a copy of `dir` only links to, for their size.
pub(crate) fn too_large_to_copy(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut listing = Listing::default();
    listing.add_tree(dir, Path::new(""), Budget::DIRECTORY)?;
    Ok(listing.too_large)
}

impl Listing {
    fn of(workspace: &Workspace, top: &Path, work_dir: &Path) -> io::Result<Self> {
        let mut listing = Self::default();
        match workspace {
            Workspace::InPlace(_) => {}
            Workspace::Inputs(inputs) => {
                for input in inputs {
                    let to = top.join(input.file_name().unwrap_or_default());
                    if input.is_dir() {
                        listing.actions.push((to.clone(), Action::Directory));
                        listing.add_tree(&input.canonicalize()?, &to, Budget::UNLIMITED)?;
                    } else {
                        listing.actions.push((to, Action::Copy(input.clone())));
                    }
                }
            }
            Workspace::CopyOf { dir, .. } => {
                let levels = dir.ancestors().zip(work_dir.ancestors());
                let levels: Vec<_> = levels.take_while(|(_, copy)| *copy != top).collect();
                levels.iter().rev().for_each(|(real, copy)| listing.add_among_siblings(real, copy));
                listing.add_tree(dir, work_dir, Budget::DIRECTORY)?;
            }
        }
        Ok(listing)
    }

    /// Links to all that lies beside a directory, so that paths with `..` lead where they did.
    fn add_among_siblings(&mut self, real: &Path, copy: &Path) {
        self.actions.push((copy.to_owned(), Action::Directory));
        // Directories above one's own are often closed to reading.
        let entries = real.parent().and_then(|parent| parent.read_dir().ok());
        for entry in entries.into_iter().flatten().flatten().filter(|own| own.path() != real) {
            self.actions.push((copy.with_file_name(entry.file_name()), Action::Link(entry.path())));
        }
    }

    /// What is near and small is copied first: a program's inputs and its logs mostly are.
    fn add_tree(&mut self, root: &Path, copy: &Path, mut budget: Budget) -> io::Result<()> {
        let device = root.metadata()?.dev();
        let mut waiting = VecDeque::from([entries(root, usize::MAX)?]);
        let place = |real: &Path| Some(copy.join(real.strip_prefix(root).ok()?));
        while let Some(level) = waiting.pop_front() {
            for (path, data) in level {
                let link = || Action::Link(path.clone());
                let action = if data.is_symlink() {
                    let inside = path.canonicalize().ok().and_then(|target| place(&target));
                    inside.map_or_else(link, Action::Link)
                } else if data.is_file() && data.len() <= budget.bytes {
                    budget.bytes -= data.len();
                    Action::Copy(path.clone())
                } else if data.is_file() {
                    self.too_large.push(path.clone());
                    link()
                } else if layout::is_run_directory(&path) {
                    continue;
                } else if !data.is_dir() || data.dev() != device || is_hidden_or_a_cache(&path) {
                    link()
                } else {
                    match entries(&path, budget.entries.saturating_add(1)) {
                        Ok(inner) if inner.len() <= budget.entries => {
                            budget.entries -= inner.len();
                            waiting.push_back(inner);
                            Action::Directory
                        }
                        Ok(_) => {
                            self.too_large.push(path.clone());
                            link()
                        }
                        Err(_) => link(),
                    }
                };
                self.actions.extend(place(&path).map(|to| (to, action)));
            }
        }
        Ok(())
    }
}

/// At most so many, the smallest first.
fn entries(dir: &Path, most: usize) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let found = dir.read_dir()?.flatten().take(most);
    let mut found: Vec<_> =
        found.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    found.sort_by(|a, b| (a.1.len(), &a.0).cmp(&(b.1.len(), &b.0)));
    Ok(found)
}

fn is_hidden_or_a_cache(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        || dir.join(CACHE_TAG.0).exists()
}

/// A file's device, inode, size and time of modification.
pub(super) type Identity = (u64, u64, u64, i64, i64);

pub(super) fn identity(data: &Metadata) -> Identity {
    (data.dev(), data.ino(), data.len(), data.mtime(), data.mtime_nsec())
}

/// A job's workspace while the job runs. Dropping it leaves only what the program has written.
#[derive(Default)]
pub(super) struct Filled(Vec<(PathBuf, Metadata)>);

impl Filled {
    pub(super) fn new(job: &Job) -> io::Result<Self> {
        let mut filled = Self::default();
        let Some((workspace, work_dir)) = job.workspace.as_ref().zip(job.work_dir()) else {
            return Ok(filled);
        };
        let top = job.dir.join(WORK);
        fs::create_dir_all(&job.dir)?;
        // The originals may be private only through the directories above them.
        DirBuilder::new().mode(0o700).create(&top)?;
        fs::write(top.join(CACHE_TAG.0), CACHE_TAG.1)?;
        for (path, action) in Listing::of(workspace, &top, &work_dir)?.actions {
            if path != top.join(CACHE_TAG.0) {
                let made = action.make(&path).and_then(|()| path.symlink_metadata());
                let named = |error| io::Error::other(format!("{}: {error}", path.display()));
                let data = made.map_err(named)?;
                filled.0.push((path, data));
            }
        }
        Ok(filled)
    }
}

impl Action {
    fn make(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Directory => fs::create_dir(path),
            Self::Link(target) => symlink(target, path),
            Self::Copy(source) => match fs::copy(source, path) {
                Ok(_) => File::open(path)?.set_modified(source.metadata()?.modified()?),
                // Whether that matters is for the program to say.
                Err(e) if matches!(e.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {
                    symlink(source, path)
                }
                Err(error) => Err(error),
            },
        }
    }
}

impl Drop for Filled {
    fn drop(&mut self) {
        for (path, before) in self.0.iter().rev() {
            // By now the path may lead through a link of the program's, to one of the user's files.
            let Ok(now) = path.symlink_metadata() else { continue };
            // What cannot be removed, as a directory that has been written in, stays.
            if now.is_dir() && (now.dev(), now.ino()) == (before.dev(), before.ino()) {
                let _ = fs::remove_dir(path);
            } else if identity(&now) == identity(before) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

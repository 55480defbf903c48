//! Which files a bundle is made from, and where in it each will lie.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use tracewitness_ledger::FILE_NAME;
use walkdir::WalkDir;

use super::kind::{self, Omission};
use super::{beside, way};
use crate::base::error::Error;
use crate::stored::layout::{COMMANDS, WORK};
use crate::stored::{Record, Run};

pub(super) enum Item {
    Directory,
    /// With the file to copy.
    File(PathBuf),
    /// With the way to its target, which is in the bundle too.
    Link(PathBuf),
    LeftOut(Omission),
}

pub(super) struct Selection {
    /// The real directory that becomes the bundle's top.
    pub(super) root: PathBuf,
    /// The place of the directory that was asked for. All places are paths from the top.
    pub(super) subject: PathBuf,
    pub(super) items: BTreeMap<PathBuf, Item>,
    /// The real paths of the checker's ledgers and traces.
    pub(super) inputs: Vec<PathBuf>,
    /// The place of each real tree that has been taken.
    trees: BTreeMap<PathBuf, PathBuf>,
    /// The places and paths of the links that have yet to be followed.
    links: VecDeque<(PathBuf, PathBuf)>,
}

impl Selection {
    /// The directory as the top. What a link leads to outside it takes the link's place.
    pub(super) fn alone(dir: &Path, inputs: &[PathBuf]) -> Result<Self, Error> {
        Self::new(dir, dir, inputs, &[])
    }

    /// The directory and what its verdict needs from outside it, each where it lay among the
    /// others. `None` if it needs nothing.
    pub(super) fn with_surroundings(dir: &Path, inputs: &[PathBuf]) -> Result<Option<Self>, Error> {
        let judged_case = Record::read(dir).map(|record| record.evidence).unwrap_or_default();
        let needed = inputs.iter().flat_map(|file| parts(file)).chain([dir.join(&judged_case)]);
        let mut outside: Vec<PathBuf> = needed.flat_map(|path| path.canonicalize()).collect();
        outside.retain(|path| !path.starts_with(dir));
        let holds_all = |root: &&Path| outside.iter().all(|path| path.starts_with(root));
        // The way to another case leads through the run's directory.
        let climbs = judged_case.iter().take_while(|step| *step == "..").count();
        let root = dir.ancestors().skip(climbs).find(holds_all).filter(|_| !outside.is_empty());
        root.map(|root| Self::new(root, dir, inputs, &outside)).transpose()
    }

    fn new(
        root: &Path,
        dir: &Path,
        inputs: &[PathBuf],
        outside: &[PathBuf],
    ) -> Result<Self, Error> {
        let place = |real: &Path| real.strip_prefix(root).map(Path::to_owned).ok();
        let mut own = Self {
            root: root.to_owned(),
            subject: place(dir).unwrap_or_default(),
            items: BTreeMap::new(),
            inputs: inputs.iter().flat_map(|file| file.canonicalize()).collect(),
            trees: BTreeMap::new(),
            links: VecDeque::new(),
        };
        for real in [dir].into_iter().chain(outside.iter().map(PathBuf::as_path)) {
            own.take(real, &place(real).unwrap_or_default())?;
        }
        while let Some((at, link)) = own.links.pop_front() {
            let item = match link.canonicalize() {
                Ok(target) => match own.place_of(&target) {
                    Some(to) => Item::Link(way(at.parent().unwrap_or(&at), &to)),
                    None if target.is_file() => Item::File(link),
                    None if own.holds_evidence(&target) && !dir.starts_with(&target) => {
                        let to = place(&target).unwrap_or(at.clone());
                        own.take(&target, &to)?;
                        own.links.extend((to != at).then_some((at, link)));
                        continue;
                    }
                    None => Item::LeftOut(Omission::Link),
                },
                Err(_) => Item::LeftOut(Omission::Link),
            };
            own.items.insert(at, item);
        }
        Ok(own)
    }

    fn take(&mut self, real: &Path, place: &Path) -> Result<(), Error> {
        self.trees.insert(real.to_owned(), place.to_owned());
        let mut walk = WalkDir::new(real).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| Error::file(real, error))?;
            let (path, file_type) = (entry.path(), entry.file_type());
            let at = place.iter().chain(path.iter().skip(real.iter().count())).collect();
            let item = if file_type.is_symlink() {
                self.links.push_back((at, path.to_owned()));
                continue;
            } else if file_type.is_file() {
                Item::File(path.to_owned())
            } else if file_type.is_dir() && (entry.depth() == 0 || !is_private(path)) {
                Item::Directory
            } else {
                if file_type.is_dir() {
                    walk.skip_current_dir();
                }
                Item::LeftOut(Omission::Unknown)
            };
            self.items.insert(at, item);
        }
        Ok(())
    }

    fn place_of(&self, real: &Path) -> Option<PathBuf> {
        real.ancestors().find_map(|tree| {
            Some(self.trees.get(tree)?.iter().chain(real.strip_prefix(tree).ok()?).collect())
        })
    }

    fn holds_evidence(&self, dir: &Path) -> bool {
        self.inputs.iter().any(|file| file.starts_with(dir))
            || dir.join(FILE_NAME).exists()
            || is_run_or_case(dir)
    }

    /// The places of all runs, and of the cases that lie in none. Outer ones come first.
    pub(super) fn runs(&self) -> Vec<PathBuf> {
        let mut runs: Vec<PathBuf> = Vec::new();
        for (file, source) in self.files() {
            let Some((place, dir)) = file.parent().zip(source.parent()) else { continue };
            let is_new = !runs.iter().any(|run| run == place);
            let is_inner = runs.iter().any(|run| place.starts_with(run));
            if is_new && kind::is_stored_by_launch(file) && is_run_or_case(dir) {
                runs.extend((!is_inner || !Record::is_in(dir)).then(|| place.to_owned()));
            }
        }
        runs
    }

    /// The place and the source of each file, those nearest to the top first.
    pub(super) fn files(&self) -> Vec<(&Path, &Path)> {
        let files = self.items.iter().filter_map(|(place, item)| match item {
            Item::File(source) => Some((place.as_path(), source.as_path())),
            _ => None,
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by_key(|(place, _)| place.iter().count());
        files
    }
}

fn is_run_or_case(dir: &Path) -> bool {
    Record::read(dir).is_ok() || Run::read(dir).is_ok()
}

/// Hidden directories and caches, which the checker does not enter either, and a job's copy of the
/// user's own files.
fn is_private(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        || dir.join("CACHEDIR.TAG").exists()
        || dir.ends_with(WORK) && dir.with_file_name(COMMANDS).is_file()
}

/// All that may belong to a trace: an OTF2 archive has definitions and a directory of events.
fn parts(file: &Path) -> Vec<PathBuf> {
    if file.extension().is_some_and(|extension| extension == "otf2") {
        vec![file.to_owned(), file.with_extension("def"), file.with_extension("")]
    } else {
        vec![file.to_owned(), beside(file, "-wal"), beside(file, "-journal")]
    }
}

//! A tree's files, read into cases with their marks and dependencies.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::expand::{self, Expansion};
use super::settings::{Axis, Reader};
use super::tree::{self, Tree};
use super::{Case, Environments, Kind, environments, marks, tensile};
use crate::error::{Error, Mistake};
use crate::machine::Machine;
use crate::profiler::Profilers;
use crate::text;
use crate::yaml::{self, Node};

const KEY: &str = "case";
const VERSION: u32 = 1;

pub(crate) struct Suite {
    /// Each after those that it depends on.
    pub(crate) cases: Vec<Case>,
    pub(crate) environments: Environments,
    /// Why each case that is marked `syntax_error` is.
    pub(crate) warnings: Vec<Error>,
}

struct File {
    name: String,
    path: PathBuf,
    text: Cow<'static, str>,
    root: Result<Node, Mistake>,
}

/// A file's cases. One that has no workload has only its stem, until its dependency is known.
struct Family<'a> {
    file: &'a File,
    stem: Case,
    cases: Vec<Case>,
    depends_on: &'a [Node],
}

impl Suite {
    /// `ranks`, unless empty, replace those of every case that has any.
    pub(crate) fn load(
        directory: Option<&Path>,
        profilers: &Profilers,
        machine: &Machine,
        ranks: &[u32],
    ) -> Result<Self, Error> {
        let tree = directory.map_or(Tree::BuiltIn, |root| Tree::Directory(root.to_owned()));
        let mut environments = Environments::default();
        if directory.is_some() {
            take_environments(&mut read_files(&Tree::BuiltIn)?, &mut environments)?;
        }
        let mut files = read_files(&tree)?;
        take_environments(&mut files, &mut environments)?;

        let expansion = Expansion { profilers, ranks };
        let families = files.par_iter().map(|file| {
            let directory = Path::new(&file.name).parent().unwrap_or(Path::new(""));
            let reader = Reader { tree: &tree, directory, profilers, environments: &environments };
            Family::read(file, &reader, &expansion).map_err(|mistake| file.locate(mistake))
        });
        let families: Vec<_> = families.collect();
        let mut cases = link(families.into_iter().collect::<Result<_, _>>()?)?;

        let mut ids = HashSet::new();
        for case in &mut cases {
            marks::add_for_archs(&mut case.marks, || &machine.gpus().archs);
            if !ids.insert(case.id.clone()) {
                let reason = format!("two cases have the id {}; is a value listed twice?", case.id);
                return Err(Error::file(&case.file, reason));
            }
        }
        let warning = |file: &File| Some(file.locate(file.root.as_ref().err()?.clone()));
        Ok(Self { cases, environments, warnings: files.iter().filter_map(warning).collect() })
    }

    /// Refuses a mark that no case has and no rule gives, which is more likely a slip than meant.
    pub(crate) fn check_mark(&self, mark: &str, profilers: &Profilers) -> Result<(), String> {
        let given = self.cases.iter().flat_map(|case| &case.marks).map(String::as_str);
        let mut known: BTreeSet<&str> =
            given.chain(profilers.names()).chain(profilers.modes()).collect();
        known.extend(marks::STANDARD);
        known.extend(tensile::data_types());
        let is_known = known.contains(mark) || marks::conditional(mark).is_some();
        if is_known { Ok(()) } else { Err(text::unknown("mark", mark, known)) }
    }
}

impl File {
    fn locate(&self, mistake: Mistake) -> Error {
        mistake.in_file(&self.path, &self.text)
    }

    /// Tells one of `launch`'s own files even if it cannot be parsed.
    fn is_own(&self) -> bool {
        let keys = [KEY, environments::KEY, "workload", "depends_on"];
        self.text
            .lines()
            .filter_map(|line| line.split_once(':'))
            .any(|(key, _)| keys.contains(&key))
    }
}

fn read_files(tree: &Tree) -> Result<Vec<File>, Error> {
    let read = |name: String| {
        let text = tree.read(&name)?;
        Ok(File { path: tree.path(&name), root: yaml::parse(&text), text, name })
    };
    let files: Vec<_> = tree.names()?.into_par_iter().map(read).collect();
    let mut files: Vec<File> = files.into_iter().collect::<Result<_, _>>()?;
    // Tensile does not read these. One of ours must not be passed over in silence.
    let misnamed: Vec<File> = files.extract_if(.., |file| file.name.ends_with(".yml")).collect();
    match misnamed.iter().find(|file| file.is_own()) {
        Some(file) => Err(Error::file(&file.path, "only .yaml files are cases; rename it")),
        None => Ok(files),
    }
}

fn take_environments(files: &mut Vec<File>, into: &mut Environments) -> Result<(), Error> {
    let is_of_environments = |file: &mut File| {
        let has = |key| file.root.as_ref().is_ok_and(|root| root.get(key).is_some());
        has(environments::KEY) && !has(KEY)
    };
    let taken: Vec<File> = files.extract_if(.., is_of_environments).collect();
    let roots: Vec<&Node> = taken.iter().flat_map(|file| &file.root).collect();
    into.add(&roots).map_err(|(index, mistake)| taken[index].locate(mistake))
}

impl<'a> Family<'a> {
    fn read(
        file: &'a File,
        reader: &Reader<'_>,
        expansion: &Expansion<'_>,
    ) -> Result<Self, Mistake> {
        let mut stem = Case {
            id: file.name.clone(),
            file: file.path.clone(),
            name: file.name.strip_suffix(".yaml").unwrap_or(&file.name).to_owned(),
            marks: marks::of_path(&file.name),
            kind: Kind::Tensile,
            point: Default::default(),
            settings: Default::default(),
            baseline: None,
            depends_on: Vec::new(),
        };
        let root = match &file.root {
            // Marking it would let `-m` drop it unseen, with the marks that could not be read.
            Err(mistake) if file.is_own() => return Err(mistake.clone()),
            Ok(root) if file.is_own() || !tensile::is_configuration(root) => root,
            foreign => {
                let broken = || Ok(["syntax_error".to_owned()].into());
                stem.marks.extend(foreign.as_ref().map_or_else(|_| broken(), tensile::marks)?);
                return Ok(Self { file, cases: vec![stem.clone()], stem, depends_on: &[] });
            }
        };
        root.versioned(KEY, VERSION)?;
        stem.kind = Kind::Run;
        stem.settings = reader.read(root, &Axis::ALL, &[KEY, "depends_on", "TestParameters"])?;
        stem.marks.extend(tensile::listed_marks(root)?);
        let depends_on = root.get("depends_on").map_or(&[][..], Node::items);
        let cases = match (root.get("workload"), depends_on) {
            (Some(_), _) => expansion.cases(&stem)?,
            (None, [_]) => {
                check_only(root)?;
                Vec::new()
            }
            (None, _) => {
                return Err(root.mistake(
                    "add a `workload` to run, or name one case to check with `depends_on`",
                ));
            }
        };
        Ok(Self { file, stem, cases, depends_on })
    }

    /// Gives its cases their dependencies among `parents`, which the file names at `node`.
    fn depend(&mut self, node: &Node, parents: &[Case], is_check: bool) -> Result<(), Mistake> {
        if is_check {
            let runs: Vec<&Case> = parents.iter().filter(|case| case.kind == Kind::Run).collect();
            self.cases = expand::checks_of(&self.stem, &runs);
            if self.cases.is_empty() {
                return Err(
                    node.mistake("that case has no run on these axes, so nothing would be checked")
                );
            }
            if !self.cases.iter().all(|case| case.settings.checks_something()) {
                return Err(node.mistake("nothing is checked; add `pass`, `fail`, `files`, `expect`, `rules` or `checks`"));
            }
            return Ok(());
        }
        for case in &mut self.cases {
            let mut fitting: Vec<&Case> =
                parents.iter().filter(|p| p.point.agrees_with(&case.point)).collect();
            if fitting.is_empty() {
                fitting.extend(parents);
            }
            case.depends_on.extend(fitting.iter().map(|parent| parent.id.clone()));
        }
        Ok(())
    }
}

/// Refuses the keys that would do nothing without a workload.
fn check_only(root: &Node) -> Result<(), Mistake> {
    let of_a_run = ["args", "options", "prefix", "launcher", "environment", "env"];
    match of_a_run.iter().find_map(|key| Some((key, root.get(key)?))) {
        Some((key, node)) => {
            Err(node.mistake(format!("`{key}` needs a `workload`; move it to the case that runs")))
        }
        None => Ok(()),
    }
}

/// Resolves the dependencies, and puts each family after those that it depends on.
fn link(mut families: Vec<Family<'_>>) -> Result<Vec<Case>, Error> {
    let names = families.iter().map(|family| family.stem.name.clone());
    let mut linker =
        Linker { index: names.zip(0..).collect(), order: Vec::new(), done: HashSet::new() };
    for index in 0..families.len() {
        linker.visit(&mut families, &[index])?;
    }
    Ok(linker.order.iter().flat_map(|&index| std::mem::take(&mut families[index].cases)).collect())
}

struct Linker {
    index: HashMap<String, usize>,
    order: Vec<usize>,
    done: HashSet<usize>,
}

impl Linker {
    /// Visits the last family of `path`, on which the ones before it depend.
    fn visit(&mut self, families: &mut [Family<'_>], path: &[usize]) -> Result<(), Error> {
        let own = path[path.len() - 1];
        if self.done.contains(&own) {
            return Ok(());
        }
        let Family { file, depends_on, .. } = families[own];
        let is_check = families[own].cases.is_empty();
        for node in depends_on {
            let parent = self.find(file, node).map_err(|mistake| file.locate(mistake))?;
            if path.contains(&parent) {
                let circle: Vec<&str> =
                    path.iter().map(|&index| &*families[index].stem.name).collect();
                let message = format!("these depend on each other: {}", circle.join(", "));
                return Err(file.locate(node.mistake(message)));
            }
            self.visit(families, &[path, &[parent]].concat())?;
            let parents = families[parent].cases.clone();
            families[own]
                .depend(node, &parents, is_check)
                .map_err(|mistake| file.locate(mistake))?;
        }
        self.done.insert(own);
        self.order.push(own);
        Ok(())
    }

    /// A name is a path from the file's own directory, or else from the top of the tree.
    fn find(&self, file: &File, node: &Node) -> Result<usize, Mistake> {
        let name = node.text()?.trim_end_matches(".yaml");
        let beside = tree::without_dots(&Path::new(&file.name).with_file_name(name));
        let found = self.index.get(&*beside.to_string_lossy()).or(self.index.get(name));
        found.copied().ok_or_else(|| node.mistake(text::unknown("case", name, self.index.keys())))
    }
}

//! A tree's files, read into cases with their marks and dependencies.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::expand::{self, Expansion};
use super::settings::{Axis, Reader};
use super::tree::{self, Tree};
use super::{Case, Environments, Kind, environments, marks, tensile};
use crate::base::error::{Error, Mistake};
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::profiler::Profilers;

const KEY: &str = "case";
const VERSION: u32 = 1;

#[derive(Default)]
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
struct CaseFile<'a> {
    file: &'a File,
    stem: Case,
    cases: Vec<Case>,
    depends_on: &'a [Node],
}

impl Suite {
    /// `ranks`, unless empty, replace those of every case that has any.
    /// `archs` gives the architectures of the machine's GPUs.
    pub(crate) fn load<'a>(
        directory: Option<&Path>,
        profilers: &Profilers,
        archs: impl Fn() -> &'a [String],
        ranks: &[u32],
    ) -> Result<Self, Error> {
        let tree = directory.map_or(Tree::BuiltIn, |root| Tree::Directory(root.to_owned()));
        let mut environments = Environments::default();
        if directory.is_some() {
            take_environments(&mut read_files(&Tree::BuiltIn)?, &mut environments)?;
        }
        let mut files = read_files(&tree)?;
        take_environments(&mut files, &mut environments)?;

        let expansion = Expansion { profilers, ranks, budget: Default::default() };
        let case_files = files.par_iter().map(|file| {
            let directory = Path::new(&file.name).parent().unwrap_or(Path::new(""));
            let reader = Reader { tree: &tree, directory, profilers, environments: &environments };
            CaseFile::read(file, &reader, &expansion).map_err(|mistake| file.locate(mistake))
        });
        let case_files: Vec<_> = case_files.collect();
        let mut cases = link(case_files.into_iter().collect::<Result<_, _>>()?)?;

        let mut ids = HashSet::new();
        for case in &mut cases {
            marks::add_for_archs(&mut case.marks, &archs);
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

    fn is_own(&self) -> bool {
        is_own(&self.text)
    }
}

/// Tells one of `launch`'s own files even if it cannot be parsed.
fn is_own(text: &str) -> bool {
    let keys = [KEY, environments::KEY, "workload", "depends_on"];
    text.lines().filter_map(|line| line.split_once(':')).any(|(key, _)| keys.contains(&key))
}

fn read_files(tree: &Tree) -> Result<Vec<File>, Error> {
    let read = |name: String| {
        let text = tree.read(&name);
        // What Tensile passes over in silence is still read if it is one of ours.
        if tensile::is_passed_over(&name) && !text.as_ref().is_ok_and(|text| is_own(text)) {
            return Ok(None);
        }
        let (path, text) = (tree.path(&name), text?);
        if !name.ends_with(".yaml") {
            return Err(Error::file(&path, "only files that end in .yaml are cases; rename it"));
        }
        Ok(Some(File { path, root: yaml::parse(&text), text, name }))
    };
    let files: Vec<_> = tree.names()?.into_par_iter().map(read).collect();
    files.into_iter().filter_map(Result::transpose).collect()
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

impl<'a> CaseFile<'a> {
    fn read(
        file: &'a File,
        reader: &Reader<'_>,
        expansion: &Expansion<'_>,
    ) -> Result<Self, Mistake> {
        let mut stem = Case {
            id: file.name.clone(),
            file: file.path.clone(),
            name: file.name.strip_suffix(".yaml").unwrap_or(&file.name).to_owned(),
            marks: marks::of_case_path(&file.name),
            kind: Kind::Tensile,
            point: Default::default(),
            settings: Default::default(),
            baseline: None,
            depends_on: Vec::new(),
            program: None,
        };
        let root = match &file.root {
            // Marking it would let `-m` drop it unseen, with the marks that could not be read.
            Err(mistake) if file.is_own() => return Err(mistake.clone()),
            Ok(root) if file.is_own() || !tensile::is_configuration(root) => root,
            foreign => {
                stem.marks = marks::of_tensile_path(&file.name);
                let broken = || Ok(["syntax_error".to_owned()].into());
                stem.marks.extend(foreign.as_ref().map_or_else(|_| broken(), tensile::marks)?);
                return Ok(Self { file, cases: vec![stem.clone()], stem, depends_on: &[] });
            }
        };
        root.versioned(KEY, VERSION)?;
        stem.kind = Kind::Run;
        stem.settings = reader.read(root, Axis::ALL, &[KEY, "depends_on", "TestParameters"])?;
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
    let of_a_run =
        ["args", "options", "prefix", "launcher", "environment", "env", "witness", "inputs"];
    match of_a_run.iter().find_map(|key| Some((key, root.get(key)?))) {
        Some((key, node)) => {
            Err(node.mistake(format!("`{key}` needs a `workload`; move it to the case that runs")))
        }
        None => Ok(()),
    }
}

/// Resolves the dependencies, and puts each file after those that it depends on.
fn link(mut case_files: Vec<CaseFile<'_>>) -> Result<Vec<Case>, Error> {
    let names = case_files.iter().map(|case_file| case_file.stem.name.clone());
    let mut linker =
        Linker { index: names.zip(0..).collect(), order: Vec::new(), done: HashSet::new() };
    for index in 0..case_files.len() {
        linker.visit(&mut case_files, &[index])?;
    }
    Ok(linker
        .order
        .iter()
        .flat_map(|&index| std::mem::take(&mut case_files[index].cases))
        .collect())
}

struct Linker {
    index: HashMap<String, usize>,
    order: Vec<usize>,
    done: HashSet<usize>,
}

impl Linker {
    /// Visits the last file of `path`, on which the ones before it depend.
    fn visit(&mut self, case_files: &mut [CaseFile<'_>], path: &[usize]) -> Result<(), Error> {
        let own = path[path.len() - 1];
        if self.done.contains(&own) {
            return Ok(());
        }
        let CaseFile { file, depends_on, .. } = case_files[own];
        let is_check = case_files[own].cases.is_empty();
        for node in depends_on {
            let parent = self.find(file, node).map_err(|mistake| file.locate(mistake))?;
            if path.contains(&parent) {
                let circle: Vec<&str> =
                    path.iter().map(|&index| &*case_files[index].stem.name).collect();
                let message = format!("these depend on each other: {}", circle.join(", "));
                return Err(file.locate(node.mistake(message)));
            }
            self.visit(case_files, &[path, &[parent]].concat())?;
            let parents = case_files[parent].cases.clone();
            case_files[own]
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

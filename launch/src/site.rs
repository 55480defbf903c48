//! How a machine launches things. `docs/sites.md` describes the files.

use std::path::{Path, PathBuf};

use strum::VariantArray;

use crate::base::error::{Error, Mistake};
use crate::base::platform::{LauncherKind, MpiFamily};
use crate::base::template::{self, ENV_PLACEHOLDERS};
use crate::base::text;
use crate::base::yaml::{self, Key, Node};

const VERSION: u32 = 1;
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sites.rs"));
/// The section for HPE Cray MPICH, which applies after that for all of MPICH's family.
const CRAY: &str = "cray";
const TOP_KEYS: &[&str] = &["site", "about", "extends", "modules", "openmpi", "mpich", CRAY];
const KEYS: &[Key<Site>] = &[
    ("mpi", |site, node| Launcher::read(node).map(|value| site.mpi = Some(value))),
    ("shmem", |site, node| Launcher::read(node).map(|value| site.shmem = Some(value))),
    ("single", |site, node| node.words(Some(PLACEHOLDERS)).map(|value| site.single = value)),
    ("unset", |site, node| {
        node.strings().map(|names| site.env.retain(|(name, _)| !names.contains(name)))
    }),
    ("env", |site, node| node.variables(ENV_PLACEHOLDERS).map(|more| site.env.extend(more))),
    ("batch", |site, node| Batch::read(node).map(|value| site.batch = Some(value))),
    ("check_on_nodes", |site, node| Large::read(node).map(|value| site.check_on_nodes = value)),
    ("cores", |site, node| node.positive().map(|value| site.cores = Some(value))),
    ("gpus", |site, node| node.strings().map(|value| site.gpus = Some(value))),
    ("oversubscribe", |site, node| node.flag().map(|value| site.oversubscribe = value)),
    ("assign_gpus", |site, node| node.flag().map(|value| site.assign_gpus = value)),
];
const PLACEHOLDERS: &[&str] = &["mpirun", "ranks", "threads", "gpus", "minutes", "run", "out"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Site {
    pub(crate) name: String,
    /// Loaded before anything is looked for.
    pub(crate) modules: Vec<String>,
    pub(crate) mpi: Option<Launcher>,
    pub(crate) shmem: Option<Launcher>,
    /// The words before a program that has no ranks.
    pub(crate) single: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) batch: Option<Batch>,
    /// The cases that are converted and checked under their own launcher.
    pub(crate) check_on_nodes: Option<Large>,
    /// In place of this machine's.
    pub(crate) cores: Option<u32>,
    /// The architecture of each GPU, in place of this machine's.
    pub(crate) gpus: Option<Vec<String>>,
    /// Whether a case may have more threads than there are cores.
    pub(crate) oversubscribe: bool,
    /// Whether `launch` chooses each case's GPUs, because no scheduler does.
    pub(crate) assign_gpus: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Launcher {
    pub(crate) command: Vec<String>,
    /// The variable in which each process finds its rank.
    pub(crate) rank_variable: String,
    /// It sets a rank and a size that the workloads find by themselves.
    pub(crate) standard_variables: bool,
    /// The ranks are its own children, so that their memory can be measured.
    pub(crate) local: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    /// Is given a script, and prints the job's id.
    pub(crate) submit: Vec<String>,
    /// Prints something for as long as the job is queued or running.
    pub(crate) status: Vec<String>,
    pub(crate) cancel: Vec<String>,
}

/// A case is large if it reaches either.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Large {
    pub(crate) ranks: u32,
    /// Of its ledgers and traces.
    pub(crate) megabytes: u32,
}

impl Site {
    pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(file, _)| file.trim_end_matches(".yaml"))
    }

    pub(crate) fn launcher(&self, kind: LauncherKind) -> Option<&Launcher> {
        match kind {
            LauncherKind::Mpi => self.mpi.as_ref(),
            LauncherKind::Shmem => self.shmem.as_ref(),
        }
    }

    /// `name` is a built-in site's, or a file's.
    pub(crate) fn load(name: &str, mpi: MpiFamily, is_cray: bool) -> Result<Self, Error> {
        let (path, text) = match built_in(name) {
            Some(text) => (PathBuf::from(format!("ci/sites/{name}.yaml")), text.to_owned()),
            None if Path::new(name).is_file() || name.contains(['/', '.']) => {
                (name.into(), text::read(Path::new(name))?)
            }
            None => return Err(Error::Usage(text::unknown("site", name, Self::built_in_names()))),
        };
        let site =
            Self::parse(&text, mpi, is_cray).map_err(|mistake| mistake.in_file(&path, &text))?;
        Ok(Self { name: name.to_owned(), ..site })
    }

    fn parse(text: &str, mpi: MpiFamily, is_cray: bool) -> Result<Self, Mistake> {
        let root = yaml::parse(text)?;
        root.versioned("site", VERSION)?;
        let parent = |node: &Node| {
            let name = node.one_of("built-in site", &Self::built_in_names().collect::<Vec<_>>())?;
            Self::parse(built_in(&name).unwrap_or_default(), mpi, is_cray)
        };
        let plain = Self { oversubscribe: true, assign_gpus: true, ..Self::default() };
        let mut site = root.optional("extends", parent)?.unwrap_or(plain);
        root.read_into(&mut site, KEYS, TOP_KEYS)?;
        // No MPI's section can have them: they decide which MPI there is.
        site.modules.extend(root.optional("modules", |node| node.words(None))?.unwrap_or_default());
        let families =
            MpiFamily::VARIANTS.iter().map(|&family| (family.to_string(), family == mpi));
        for (key, applies) in families.chain([(CRAY.to_owned(), is_cray)]) {
            // Another MPI's section is read too, so that its mistakes show on every machine.
            let target = if applies { &mut site } else { &mut Self::default() };
            root.optional(&key, |section| section.read_into(target, KEYS, &[]))?;
        }
        Ok(site)
    }
}

fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(file, _)| file.strip_suffix(".yaml") == Some(name)).map(|file| file.1)
}

/// A command that would be wrong without the placeholder `needed`.
fn command(node: &Node, placeholders: &[&str], needed: &str) -> Result<Vec<String>, Mistake> {
    let words = node.words(Some(placeholders))?;
    if !template::uses(&words, needed) {
        return Err(node.mistake(format!("this command must use \"{{{needed}}}\"")));
    }
    Ok(words)
}

impl Launcher {
    fn read(node: &Node) -> Result<Self, Mistake> {
        node.only(&["command", "rank_variable", "standard_variables", "local"])?;
        Ok(Self {
            command: command(node.required("command")?, PLACEHOLDERS, "ranks")?,
            rank_variable: node.required("rank_variable")?.variable_name()?,
            standard_variables: node.optional("standard_variables", Node::flag)?.unwrap_or(false),
            local: node.optional("local", Node::flag)?.unwrap_or(false),
        })
    }
}

impl Large {
    /// `false` says that no case is.
    fn read(node: &Node) -> Result<Option<Self>, Mistake> {
        if node.flag().is_ok_and(|flag| !flag) {
            return Ok(None);
        }
        node.only(&["ranks", "megabytes"])?;
        let least = |key| node.required(key)?.positive();
        Ok(Some(Self { ranks: least("ranks")?, megabytes: least("megabytes")? }))
    }
}

impl Batch {
    fn read(node: &Node) -> Result<Self, Mistake> {
        node.only(&["submit", "status", "cancel"])?;
        Ok(Self {
            submit: command(
                node.required("submit")?,
                &[PLACEHOLDERS, &["script"]].concat(),
                "script",
            )?,
            status: command(node.required("status")?, &["job"], "job")?,
            cancel: command(node.required("cancel")?, &["job"], "job")?,
        })
    }
}

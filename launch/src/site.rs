//! How a machine launches things. `docs/sites.md` describes the files.

use std::path::{Path, PathBuf};

use crate::case::{self, ENV_PLACEHOLDERS};
use crate::error::{Error, Mistake};
use crate::machine::Flavour;
use crate::yaml::{self, Node};
use crate::{template, text};

const VERSION: u32 = 1;
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sites.rs"));
const KEYS: &[&str] =
    &["mpi", "shmem", "single", "env", "batch", "cores", "gpus", "oversubscribe", "assign_gpus"];
const TOP_KEYS: &[&str] = &["site", "about", "extends", "openmpi", "mpich"];
const PLACEHOLDERS: &[&str] = &["mpirun", "ranks", "threads", "gpus", "minutes", "run", "out"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Site {
    pub(crate) name: String,
    pub(crate) mpi: Option<Launcher>,
    pub(crate) shmem: Option<Launcher>,
    /// The words before a program that has no ranks.
    pub(crate) single: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) batch: Option<Batch>,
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
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    /// Is given a script, and prints the job's id.
    pub(crate) submit: Vec<String>,
    /// Prints something for as long as the job is queued or running.
    pub(crate) status: Vec<String>,
    pub(crate) cancel: Vec<String>,
}

impl Site {
    pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(file, _)| file.trim_end_matches(".yaml"))
    }

    pub(crate) fn launcher(&self, kind: case::Launcher) -> Option<&Launcher> {
        match kind {
            case::Launcher::Mpi => self.mpi.as_ref(),
            case::Launcher::Shmem => self.shmem.as_ref(),
        }
    }

    /// `name` is a built-in site's, or a file's.
    pub(crate) fn load(name: &str, flavour: Flavour) -> Result<Self, Error> {
        let (path, text) = match built_in(name) {
            Some(text) => (PathBuf::from(format!("ci/sites/{name}.yaml")), text.to_owned()),
            None if Path::new(name).is_file() || name.contains(['/', '.']) => {
                (name.into(), text::read(Path::new(name))?)
            }
            None => return Err(Error::Usage(text::unknown("site", name, Self::built_in_names()))),
        };
        let site = Self::parse(&text, flavour).map_err(|mistake| mistake.in_file(&path, &text))?;
        Ok(Self { name: name.to_owned(), ..site })
    }

    fn parse(text: &str, flavour: Flavour) -> Result<Self, Mistake> {
        let root = yaml::parse(text)?;
        root.versioned("site", VERSION)?;
        root.only(&[KEYS, TOP_KEYS].concat())?;
        let parent = |node: &Node| {
            let name = node.one_of("built-in site", &Self::built_in_names().collect::<Vec<_>>())?;
            Self::parse(built_in(&name).unwrap_or_default(), flavour)
        };
        let plain = Self { oversubscribe: true, assign_gpus: true, ..Self::default() };
        let mut site = root.optional("extends", parent)?.unwrap_or(plain);
        site.apply(&root)?;
        for other in Flavour::ALL {
            // Another MPI's section is read too, so that its mistakes show on every machine.
            let target = if other == flavour { &mut site } else { &mut Self::default() };
            root.optional(other.key(), |section| target.apply(section.only(KEYS)?))?;
        }
        Ok(site)
    }

    fn apply(&mut self, section: &Node) -> Result<(), Mistake> {
        for (key, node) in section.entries()? {
            match key.text()? {
                "mpi" => self.mpi = Some(Launcher::read(node)?),
                "shmem" => self.shmem = Some(Launcher::read(node)?),
                "single" => self.single = node.words(Some(PLACEHOLDERS))?,
                "env" => self.env.extend(node.variables(ENV_PLACEHOLDERS)?),
                "batch" => self.batch = Some(Batch::read(node)?),
                "cores" => self.cores = Some(node.positive()?),
                "gpus" => self.gpus = Some(node.strings()?),
                "oversubscribe" => self.oversubscribe = node.flag()?,
                "assign_gpus" => self.assign_gpus = node.flag()?,
                _ => {}
            }
        }
        Ok(())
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
        node.only(&["command", "rank_variable"])?;
        Ok(Self {
            command: command(node.required("command")?, PLACEHOLDERS, "ranks")?,
            rank_variable: node.required("rank_variable")?.variable_name()?,
        })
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

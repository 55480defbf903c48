//! The cases of `launch qualify -- PROGRAM`, which no file describes.

use std::path::{Path, PathBuf};

use tracewitness_ledger::Layer;

use super::{Case, Kind, Mark, Point, Settings};
use crate::profiler::{BASELINE, Runnable};
use crate::stored::Workspace;

/// With one, no message would have a peer.
const USUAL_RANKS: u32 = 2;

/// The user's own program, and how it is to be run.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    /// Absolute, or a path from the working directory.
    pub(crate) path: String,
    pub(crate) args: Vec<String>,
    /// Further words for the profiler.
    pub(crate) options: Vec<String>,
    pub(crate) workspace: Workspace,
    /// The file that each run gets as its standard input.
    pub(crate) stdin: Option<String>,
}

impl Program {
    /// For each number of ranks: the program alone, then with the witness, then under each profiler.
    pub(crate) fn cases(&self, profilers: &[Runnable<'_>], ranks: &[u32]) -> Vec<Case> {
        let mut cases = Vec::new();
        for &ranks in if ranks.is_empty() { &[USUAL_RANKS] } else { ranks } {
            let mut alone = self.case("alone", BASELINE, ranks);
            alone.settings.ledger = Some(false);
            let mut witnessed = self.case("witness", BASELINE, ranks);
            witnessed.settings.witness = Some(Some(Vec::new()));
            witnessed.depends_on.push(alone.id.clone());
            let profiled = profilers.iter().map(|own| self.profiled(own, ranks, &witnessed));
            let profiled: Vec<Case> = profiled.collect();
            cases.extend([alone, witnessed].into_iter().chain(profiled));
        }
        cases
    }

    fn profiled(&self, profiler: &Runnable<'_>, ranks: u32, witnessed: &Case) -> Case {
        let (name, mode) = (profiler.name(), &profiler.launch().default_mode);
        let mut case = self.case(&format!("{name}-{mode}"), mode, ranks);
        case.point.profiler = Some(name.to_owned());
        case.marks.extend([name, "validate", Mark::Cost.into()].map(str::to_owned));
        case.settings = witnessed.settings.clone();
        case.settings.expect = Some(vec![Layer::Mpi]);
        case.settings.options = Some(self.options.clone());
        case.baseline = Some(witnessed.settings.clone().into());
        case.depends_on.push(witnessed.id.clone());
        case
    }

    fn case(&self, label: &str, mode: &str, ranks: u32) -> Case {
        let plain = |text: &str| text.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let name = plain(&Path::new(&self.path).file_name().unwrap_or_default().to_string_lossy());
        let marks = ["mpi", mode, Mark::Qualify.into(), Mark::Serialize.into()];
        Case {
            id: format!("{name}/{}-np{ranks}", plain(label)),
            file: PathBuf::new(),
            name,
            marks: marks.map(str::to_owned).into(),
            kind: Kind::Run,
            point: Point {
                workload: Some(self.path.clone()),
                mode: Some(mode.to_owned()),
                ranks: Some(ranks),
                ..Point::default()
            },
            settings: Settings { args: Some(self.args.clone()), ..Settings::default() },
            baseline: None,
            depends_on: Vec::new(),
            program: Some(self.clone().into()),
        }
    }
}

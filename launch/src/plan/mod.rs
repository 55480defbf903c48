//! From a case and a machine to commands and expectations. Nothing here runs a case.

mod environment;
mod expectations;
mod job;
mod on_nodes;
mod resolve;
mod unmet;
mod witness;

use std::path::{Path, PathBuf};

pub(crate) use self::environment::parse_override;
pub(crate) use self::resolve::Resolved;
pub(crate) use self::unmet::{Capability, Unmet};
use tracewitness_report::words::counted;

use crate::base::platform::Vendor;
use crate::case::{Environments, Kind, Mark};
use crate::machine::Machine;
use crate::profiler::Profilers;
use crate::stored::{Job, JobSpec, layout};

pub(crate) struct Plan {
    pub(crate) first: JobSpec,
    /// Run only if the first job fails.
    pub(crate) baseline: Option<JobSpec>,
    /// Run only if the profiler is about to be blamed.
    pub(crate) repeat: Option<JobSpec>,
    /// With neither profiler nor witness. Run only if the job with the witness alone fails.
    pub(crate) alone: Option<JobSpec>,
    /// Run only if the job fails with both profiler and witness, and not for its traces.
    pub(crate) unwitnessed: Option<JobSpec>,
    /// Its time limit follows from how long the case took that it depends on.
    pub(crate) has_relative_timeout: bool,
    /// Run after the first job, to measure the profiler's cost.
    pub(crate) overhead: Option<OverheadMeasurement>,
    pub(crate) is_burst: bool,
    pub(crate) program: Option<PathBuf>,
    /// Files for the case's directory, which the checker needs: their names and texts.
    pub(crate) attachments: Vec<(String, String)>,
    pub(crate) cores: u32,
    pub(crate) gpus: (u32, Option<Vendor>),
    pub(crate) notes: Vec<String>,
}

/// The same case with and without its profiler, each in a directory of its own.
pub(crate) struct OverheadMeasurement {
    pub(crate) rounds: usize,
    pub(crate) baseline: JobSpec,
    pub(crate) profiled: JobSpec,
    /// A launcher that starts the ranks elsewhere says nothing of their memory.
    pub(crate) is_local: bool,
    /// The program marks no phases, so the whole job is timed.
    pub(crate) times_whole_job: bool,
}

impl Plan {
    pub(crate) fn jobs_mut(&mut self) -> impl Iterator<Item = &mut Job> {
        let rounds =
            self.overhead.iter_mut().flat_map(|own| [&mut own.baseline, &mut own.profiled]);
        let specs = [&mut self.first].into_iter().chain(&mut self.baseline).chain(&mut self.repeat);
        let specs = specs.chain(&mut self.alone).chain(&mut self.unwitnessed);
        specs.chain(rounds).map(|spec| &mut spec.job)
    }
}

pub(crate) struct Planner<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) profilers: &'a Profilers,
    pub(crate) environments: &'a Environments,
    /// In place of each case's own.
    pub(crate) timeout: Option<f64>,
    /// Variables in place of each case's own.
    pub(crate) overrides: &'a [(String, String)],
    /// What runs a Tensile configuration.
    pub(crate) command: Option<Vec<String>>,
    /// The rounds of each cost measurement. With them, no known defect is excused.
    pub(crate) qualifying: Option<usize>,
}

impl<'a> Planner<'a> {
    /// `dir` is the case's directory, and `run` tells its processes from all others.
    pub(crate) fn plan(&self, resolved: &Resolved<'a>, dir: &Path, run: &str) -> Plan {
        let spec = |resolved: &Resolved<'a>, job_dir: &Path, suffix: &str| JobSpec {
            job: self.job(resolved, dir, job_dir, &format!("{run}{suffix}")),
            expectations: self.expectations(resolved),
        };
        let (case, site) = (resolved.case, &self.machine.site);
        let plain = resolved.without_profiler();
        let alone = plain.as_ref().unwrap_or(resolved).without_witness();
        let unwitnessed = plain.as_ref().and_then(|_| resolved.without_witness());
        let rounds = self.qualifying.filter(|&rounds| rounds > 0 && case.is(Mark::Cost));
        let overhead = rounds.zip(plain.as_ref()).map(|(rounds, plain)| OverheadMeasurement {
            rounds,
            baseline: spec(alone.as_ref().unwrap_or(plain), &dir.join(layout::COST_WITHOUT), "c"),
            profiled: spec(
                unwitnessed.as_ref().unwrap_or(resolved),
                &dir.join(layout::COST_WITH),
                "d",
            ),
            times_whole_job: unwitnessed.is_some(),
            is_local: site.batch.is_none()
                && resolved.launcher.map_or(site.single.is_empty(), |launcher| launcher.local),
        });
        let asked = case.point.ranks.filter(|&asked| asked != resolved.ranks);
        let note = |asked| {
            let ranks = counted(asked, "rank");
            format!("ran as one process, not {ranks}: there is no launcher")
        };
        Plan {
            first: spec(resolved, dir, ""),
            baseline: plain.as_ref().map(|plain| spec(plain, &dir.join(layout::BASELINE), "b")),
            repeat: plain.as_ref().map(|_| spec(resolved, &dir.join(layout::REPEAT), "r")),
            alone: alone.map(|alone| spec(&alone, &dir.join(layout::ALONE), "a")),
            unwitnessed: unwitnessed.map(|own| spec(&own, &dir.join(layout::UNWITNESSED), "u")),
            has_relative_timeout: case.program.is_some() && self.timeout.is_none(),
            overhead,
            is_burst: case.is(Mark::Burst),
            program: resolved.program.clone(),
            attachments: resolved.attachments(),
            cores: resolved.cores(),
            gpus: self.gpus(resolved),
            notes: asked.map(note).into_iter().collect(),
        }
    }

    /// A case that needs a GPU gets one for each rank, as far as they go.
    fn gpus(&self, resolved: &Resolved<'_>) -> (u32, Option<Vendor>) {
        let (least, vendor) = match (resolved.case.kind, resolved.settings.requires.gpus()) {
            (Kind::Run, Some(needed)) => needed,
            (Kind::Tensile, _) => (1, Some(Vendor::Amd)),
            _ => return (0, None),
        };
        (least.max(resolved.ranks).min(self.machine.gpus().of(vendor).count() as u32), vendor)
    }
}

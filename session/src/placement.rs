//! Rank, size and run, from the launcher's environment: the ledger starts before `MPI_Init`.

use tracewitness_ledger::Header;

use crate::Environment;

const OWN_SIZE: &str = "TRACEWITNESS_SIZE";
/// Names the variable that holds the rank, for a launcher that is not listed here.
const OWN_RANK_VARIABLE: &str = "TRACEWITNESS_RANK_VARIABLE";
const FLUX_RANK: &str = "FLUX_TASK_RANK";
const PALS_RANK: &str = "PALS_RANKID";

/// Rank and size variables, innermost launcher first: `mpirun` and Flux may run inside a Slurm
/// step. A batch script has `SLURM_PROCID` but no step, and a program run there is alone.
const LAUNCHERS: [(&str, &str); 9] = [
    ("TRACEWITNESS_RANK", OWN_SIZE),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    (FLUX_RANK, "FLUX_JOB_SIZE"),
    // Cray's PALS has no variable of its own for the size.
    (PALS_RANK, "PMI_SIZE"),
    (PALS_RANK, OWN_SIZE),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    // Nor has PMIx. The launchers above that use it set their own variables too.
    ("PMIX_RANK", OWN_SIZE),
];

/// The variables that give the rank among the processes of one host, in the same order.
const LOCAL_RANKS: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "FLUX_TASK_LOCAL_ID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// A process's place in its run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// Its rank in the world.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// The same for all processes of the run; may be empty.
    pub run: String,
    /// The variable that gave the rank; `None` without a launcher.
    pub source: Option<String>,
}

/// The launcher's variables do not place the process.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlacementError {
    /// They are no numbers, or the rank is not below the size.
    #[error("{}={:?} and {}={:?} are no rank and size", rank.0, rank.1, size.0, size.1)]
    Invalid {
        /// The rank's variable and its value.
        rank: (String, String),
        /// The size's variable and its value.
        size: (String, String),
    },
    /// This variable gives a rank above 0, and none gives the size.
    #[error("{0} gives a rank, but the launcher does not say of how many: set {OWN_SIZE}")]
    NoSize(&'static str),
}

impl Placement {
    /// A process with no launcher is rank 0 of 1.
    pub fn of(env: &Environment) -> Result<Self, PlacementError> {
        let named = env.get(OWN_RANK_VARIABLE).map(|variable| (variable, OWN_SIZE));
        let mut launchers = named.into_iter().chain(LAUNCHERS);
        let found = launchers.find_map(|(r, s)| Some(((r, env.get(r)?), (s, env.get(s)?))));
        let Some((rank, size)) = found else {
            if env.get(PALS_RANK).is_some_and(|rank| rank != "0") {
                return Err(PlacementError::NoSize(PALS_RANK));
            }
            return Ok(Self { rank: 0, size: 1, run: run_id(env, None), source: None });
        };
        let (run, source) = (run_id(env, Some(rank.0)), Some(rank.0.to_owned()));
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        match (rank.1.parse(), size.1.parse()) {
            (Ok(rank), Ok(size)) if rank < size => Ok(Self { rank, size, run, source }),
            _ => Err(PlacementError::Invalid { rank: owned(rank), size: owned(size) }),
        }
    }

    /// The header of the calling process's ledger, still without the profiler.
    pub fn header(&self, workload: &str) -> Header {
        let mut header = Header::new(workload, self.rank, self.size);
        header.run.clone_from(&self.run);
        header
    }
}

/// The rank among the processes of this host, if the launcher says.
pub fn local_rank(env: &Environment) -> Option<u32> {
    env.first(&LOCAL_RANKS)?.parse().ok()
}

fn run_id(env: &Environment, rank_variable: Option<&str>) -> String {
    let named = ["TRACEWITNESS_RUN", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID"];
    let of_flux = || env.get("FLUX_JOB_ID").filter(|_| rank_variable == Some(FLUX_RANK));
    match (env.first(&named).or_else(of_flux), env.get("SLURM_JOB_ID"), env.get("SLURM_STEP_ID")) {
        (Some(id), ..) => id.to_owned(),
        (None, Some(job), Some(step)) => format!("{job}.{step}"),
        // MPICH's launcher gives none. A bare Slurm job id would differ between the ranks on
        // the launcher's own host and those that it starts through a step.
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: [(&str, &str); 5] = [
        ("SLURM_PROCID", "0"),
        ("SLURM_LOCALID", "0"),
        ("SLURM_STEP_NUM_TASKS", "2"),
        ("SLURM_JOB_ID", "41"),
        ("SLURM_STEP_ID", "3"),
    ];

    fn place(pairs: &[(&str, &str)]) -> Result<(u32, u32, String), PlacementError> {
        Placement::of(&Environment::of(pairs)).map(|p| (p.rank, p.size, p.run))
    }

    #[test]
    fn a_launcher_inside_a_slurm_step_wins() {
        assert_eq!(place(&STEP), Ok((0, 2, "41.3".into())));
        let mpich = [&STEP[..], &[("PMI_RANK", "5"), ("PMI_SIZE", "8")]].concat();
        assert_eq!(place(&mpich), Ok((5, 8, "41.3".into())));
        let flux = [("FLUX_TASK_RANK", "5"), ("FLUX_JOB_SIZE", "8"), ("FLUX_JOB_ID", "f2b")];
        assert_eq!(place(&[&STEP[..], &flux].concat()), Ok((5, 8, "f2b".into())));
    }

    #[test]
    fn a_program_in_a_batch_script_is_alone() {
        assert_eq!(place(&[("SLURM_PROCID", "0"), ("SLURM_NTASKS", "4")]), Ok((0, 1, "".into())));
    }

    #[test]
    fn pals_and_unknown_launchers_need_to_be_told_the_size() {
        let (pals, size) = (("PALS_RANKID", "3"), ("TRACEWITNESS_SIZE", "4"));
        assert_eq!(place(&[pals]), Err(PlacementError::NoSize("PALS_RANKID")));
        assert_eq!(place(&[pals, size, ("PALS_APID", "a")]), Ok((3, 4, "a".into())));
        let named = [("TRACEWITNESS_RANK_VARIABLE", "ALPS_APP_PE"), ("ALPS_APP_PE", "2"), size];
        assert_eq!(place(&named), Ok((2, 4, "".into())));
    }

    #[test]
    fn nonsense_is_refused() {
        let refused = place(&[("PMI_RANK", "2"), ("PMI_SIZE", "2")]);
        assert!(
            matches!(refused, Err(PlacementError::Invalid { rank, .. }) if rank.0 == "PMI_RANK")
        );
    }

    #[test]
    fn each_launcher_gives_the_local_rank_inside_a_slurm_step() {
        assert_eq!(local_rank(&Environment::of(&[])), None);
        assert_eq!(local_rank(&Environment::of(&STEP)), Some(0));
        for variable in ["OMPI_COMM_WORLD_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "PALS_LOCAL_RANKID"] {
            let env = Environment::of(&[&STEP[..], &[(variable, "3")]].concat());
            assert_eq!(local_rank(&env), Some(3), "{variable}");
        }
    }
}

//! Rank, size and run, from the launcher's environment: the ledger starts before `MPI_Init`.

use crate::environment::Environment;

/// Rank and size variables, innermost launcher first: `mpirun` may run inside a Slurm step.
/// A batch script has `SLURM_PROCID` but no step, and a program run there is alone.
const LAUNCHERS: [(&str, &str); 5] = [
    ("TRACEWITNESS_RANK", "TRACEWITNESS_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Placement {
    pub(crate) rank: u32,
    pub(crate) size: u32,
    pub(crate) run: String,
    /// The variable that gave the rank; `None` without a launcher.
    source: Option<&'static str>,
}

impl Placement {
    pub(crate) fn from(env: &Environment) -> Result<Self, String> {
        let found = LAUNCHERS.iter().find_map(|&(r, s)| Some((r, env.get(r)?, s, env.get(s)?)));
        let Some((source, rank, size_source, size)) = found else {
            return Ok(Self { rank: 0, size: 1, run: run_id(env), source: None });
        };
        match (rank.parse(), size.parse()) {
            (Ok(rank), Ok(size)) if rank < size => {
                Ok(Self { rank, size, run: run_id(env), source: Some(source) })
            }
            _ => Err(format!("{source}={rank:?} and {size_source}={size:?} are no rank and size")),
        }
    }

    /// Explains why the runtime's answer (`rank` or `size`) is not the launcher's.
    pub(crate) fn disagreement(&self, what: &str, answer: u32) -> String {
        let Self { rank, size, .. } = self;
        match self.source {
            Some(source) => format!(
                "the launcher started rank {rank} of {size} ({source}), but MPI says that the \
                 {what} is {answer}: the launcher belongs to a different MPI than the one this \
                 program was built with. Use that MPI's mpirun, or rebuild with `make MPICC=...`"
            ),
            None => format!(
                "MPI says that the {what} is {answer}, but the launcher set no variable that this \
                 program knows: set TRACEWITNESS_RANK and TRACEWITNESS_SIZE for each process"
            ),
        }
    }
}

fn run_id(env: &Environment) -> String {
    let named = ["TRACEWITNESS_RUN", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID"];
    match (env.first(&named), env.get("SLURM_JOB_ID"), env.get("SLURM_STEP_ID")) {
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

    fn place(pairs: &[(&str, &str)]) -> Result<(u32, u32, String), String> {
        Placement::from(&Environment::of(pairs)).map(|p| (p.rank, p.size, p.run))
    }

    #[test]
    fn mpirun_inside_a_slurm_step_wins() {
        let slurm = [
            ("SLURM_PROCID", "0"),
            ("SLURM_STEP_NUM_TASKS", "2"),
            ("SLURM_JOB_ID", "41"),
            ("SLURM_STEP_ID", "3"),
        ];
        assert_eq!(place(&slurm), Ok((0, 2, "41.3".into())));
        let both = [&slurm[..], &[("PMI_RANK", "5"), ("PMI_SIZE", "8")]].concat();
        assert_eq!(place(&both), Ok((5, 8, "41.3".into())));
    }

    #[test]
    fn a_program_in_a_batch_script_is_alone() {
        assert_eq!(place(&[("SLURM_PROCID", "0"), ("SLURM_NTASKS", "4")]), Ok((0, 1, "".into())));
    }

    #[test]
    fn nonsense_is_refused() {
        assert!(place(&[("PMI_RANK", "2"), ("PMI_SIZE", "2")]).unwrap_err().contains("PMI_RANK"));
    }
}

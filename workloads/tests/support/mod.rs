//! Running workloads as users do, and reading what they leave.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const SMALL_PROGRAMS: [&str; 7] =
    ["all2all", "allgather", "allreduce", "bcast", "reduce", "scatter-gather", "send-recv"];

/// An MPI, and the workloads built with it.
#[derive(Clone)]
pub struct Mpi {
    pub mpirun: String,
    pub mpicc: String,
    pub bin: PathBuf,
}

impl Mpi {
    pub fn default() -> Self {
        let from = |name: &str, default: &str| std::env::var(name).unwrap_or(default.into());
        let bin = Path::new(env!("CARGO_BIN_EXE_allreduce")).parent().unwrap().to_owned();
        Self { mpirun: from("MPIRUN", "mpirun"), mpicc: from("MPICC", "mpicc"), bin }
    }

    pub fn mpich() -> Self {
        let bin = std::env::var("MPICH_WORKLOADS").expect("`make test` sets MPICH_WORKLOADS");
        Self { mpirun: "mpirun.mpich".into(), mpicc: "mpicc.mpich".into(), bin: bin.into() }
    }

    pub fn is_mpich(&self) -> bool {
        let version = Command::new(&self.mpirun).arg("--version").output().unwrap();
        String::from_utf8_lossy(&version.stdout).contains("HYDRA")
    }
}

/// A scratch directory to run jobs in.
pub struct Site {
    pub mpi: Mpi,
    dir: TempDir,
}

pub struct Done {
    pub code: Option<i32>,
    /// stdout, then stderr.
    pub text: String,
}

impl Done {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.text);
        self
    }

    /// It failed by itself, and did not have to be stopped.
    #[track_caller]
    pub fn failed_saying(&self, text: &str) {
        assert!(!matches!(self.code, Some(0 | 124 | 137)), "{:?}: {}", self.code, self.text);
        assert!(self.text.contains(text), "{}", self.text);
    }
}

impl Site {
    pub fn new(mpi: &Mpi) -> Self {
        Self { mpi: mpi.clone(), dir: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Runs a shell line, with the workloads on the PATH.
    pub fn sh(&self, line: &str) -> Done {
        // Open MPI jobs that start together race to create a shared session directory.
        let session = tempfile::tempdir().unwrap();
        let output = Command::new("timeout")
            .args(["-k", "5", "120", "sh", "-c", line])
            .current_dir(self.dir.path())
            .env("PATH", format!("{}:{}", self.mpi.bin.display(), std::env::var("PATH").unwrap()))
            .env("TMPDIR", session.path())
            .envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")])
            .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
            .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
            // One host needs no network, and probing for one takes most of a small job's time.
            .envs([("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "^tcp,openib,ofi,uct")])
            .env("OMPI_MCA_mpi_yield_when_idle", "1")
            .env_remove("TRACEWITNESS_OUT")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Done { code: output.status.code(), text }
    }

    /// Runs a shell line on each rank, with the rank in `$RANK`.
    pub fn mpirun(&self, ranks: usize, line: &str) -> Done {
        let rank = "RANK=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}";
        self.sh(&format!("exec {} -np {ranks} sh -c '{rank}; {line}'", self.mpi.mpirun))
    }

    /// Records a job with uftrace and dumps each rank's trace beside its ledger.
    pub fn uftrace(&self, ranks: usize, options: &str, workload: &str) {
        let record =
            format!("uftrace record --force --no-event {options} -d rank.$RANK {workload}");
        let dump = "uftrace dump -d rank.$RANK --chrome > rank.$RANK/trace.json";
        self.mpirun(ranks, &format!("{record} && {dump}")).ok();
    }

    /// Builds one of the C files beside the tests into a library to preload.
    pub fn library(&self, name: &str) -> String {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/support/{name}.c"));
        let library = self.path(&format!("{name}.so")).display().to_string();
        self.sh(&format!("{} -shared -fPIC -o '{library}' '{}'", self.mpi.mpicc, source.display()))
            .ok();
        library
    }

    pub fn ledger(&self, dir: &str) -> Vec<Value> {
        let text =
            std::fs::read_to_string(self.path(dir).join(tracewitness_ledger::FILE_NAME)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A rank's MPI calls in the order made, without the `MPI_`.
    pub fn calls(&self, rank: usize) -> Vec<String> {
        let mut events = self.ledger(&format!("rank.{rank}"));
        events.retain(|line| line["layer"] == "mpi");
        events.sort_by_key(|event| event["t0"].as_u64());
        events.iter().map(|event| event["name"].as_str().unwrap()[4..].to_owned()).collect()
    }

    pub fn counts(&self, rank: usize) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        self.calls(rank).into_iter().for_each(|call| *counts.entry(call).or_default() += 1);
        counts
    }

    /// The JSON that a checker command prints for a path in this site.
    pub fn checker(&self, command: &str, path: &str) -> Value {
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let path = self.path(path);
        tracewitness_checker::run(
            ["checker", command, path.to_str().unwrap(), "--json"],
            &mut out,
            &mut err,
        );
        serde_json::from_slice(&out).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&err)))
    }

    /// Verifies a path that must pass with no finding, and gives the report.
    #[track_caller]
    pub fn passes(&self, path: &str) -> Value {
        let report = self.checker("verify", path);
        assert!(
            report["verdict"] == "pass" && report["findings"] == serde_json::json!([]),
            "{report:#}"
        );
        report
    }
}

pub fn errors(report: &Value) -> Vec<&Value> {
    report["findings"].as_array().unwrap().iter().filter(|f| f["severity"] == "error").collect()
}

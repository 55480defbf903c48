//! Building and running programs in a scratch directory, and reading what they leave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const UFTRACE: &str = "uftrace record --force --no-event -F ^MPI_ -F ^mpi_";

/// Shell lines run here. They have `witness` on the PATH, `$SOURCES`, and `$MPICC`, `$MPICXX`,
/// `$MPIFC` and `$MPIRUN` of one MPI.
pub struct Site {
    dir: TempDir,
    /// Debian's suffix of that MPI's commands; empty for the default one.
    suffix: &'static str,
}

pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Done {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.err.lines().filter(|line| line.starts_with("witness: warning: ")).collect()
    }

    #[track_caller]
    pub fn warns_once(&self, text: &str) {
        assert!(matches!(self.warnings()[..], [only] if only.contains(text)), "{}", self.err);
    }
}

impl Site {
    pub fn new() -> Self {
        Self::with("")
    }

    pub fn with(suffix: &'static str) -> Self {
        Self { dir: tempfile::tempdir().unwrap(), suffix }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn sh(&self, line: &str) -> Done {
        let tool = |variable: &'static str, name: &str| {
            let chosen = env::var(variable).ok().filter(|_| self.suffix.is_empty());
            (variable, chosen.unwrap_or(format!("{name}{}", self.suffix)))
        };
        let (_, mpicc) = tool("MPICC", "mpicc");
        let bin = Path::new(env!("CARGO_BIN_EXE_witness")).parent().unwrap();
        // Open MPI jobs that start together race to create a shared session directory.
        let session = tempfile::tempdir().unwrap();
        let output = Command::new("timeout")
            .args(["-k", "5", "120", "sh", "-c", line])
            .current_dir(self.dir.path())
            .env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()))
            .env("SOURCES", Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs"))
            .envs([tool("MPIRUN", "mpirun"), tool("MPICC", "mpicc")])
            .env("MPICXX", mpicc.replace("mpicc", "mpicxx"))
            .env("MPIFC", mpicc.replace("mpicc", "mpif90"))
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
        let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into());
        Done { code: output.status.code().unwrap_or(-1), out, err }
    }

    /// Builds one of the C sources into a program of its name.
    pub fn build(self, name: &str) -> Self {
        self.sh(&format!("$MPICC -o {name} \"$SOURCES/{name}.c\" -lpthread")).ok();
        self
    }

    /// Runs a line on each rank, with the rank in `$RANK`.
    pub fn mpirun(&self, ranks: usize, line: &str) -> Done {
        let rank = "RANK=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}";
        self.sh(&format!("exec $MPIRUN -np {ranks} sh -c '{rank}; {line}'"))
    }

    /// Records two ranks, and dumps each trace beside its ledger.
    pub fn uftrace(&self, options: &str, command: &str) {
        let record = format!("{UFTRACE} {options} -d rank.$RANK {command}");
        let dump = "uftrace dump -d rank.$RANK --chrome > rank.$RANK/trace.json";
        self.mpirun(2, &format!("{record} && {dump}")).ok();
    }

    pub fn eztrace(&self, module: &str, command: &str) -> Done {
        self.mpirun(2, &format!("exec eztrace -t {module} \"$(command -v witness)\" {command}"))
    }

    pub fn lines(&self, rank: usize) -> Vec<Value> {
        let text = fs::read_to_string(self.path(&format!("rank.{rank}/ledger.jsonl"))).unwrap();
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A rank's calls in the order made.
    pub fn events(&self, rank: usize) -> Vec<Value> {
        let mut events = self.lines(rank);
        events.retain(|line| line["layer"] == "mpi");
        events.sort_by_key(|event| event["t0"].as_u64());
        events
    }

    pub fn counts(&self, rank: usize) -> BTreeMap<String, usize> {
        count(self.events(rank).iter().map(|event| event["name"].as_str().unwrap().to_owned()))
    }

    /// The word in the end line.
    pub fn end(&self, rank: usize) -> Option<String> {
        self.lines(rank).last()?["end"].as_str().map(str::to_owned)
    }

    pub fn verify(&self) -> Report {
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let words = ["checker", "verify", self.dir.path().to_str().unwrap(), "--json"];
        tracewitness_checker::run(words, &mut out, &mut err);
        let report = serde_json::from_slice(&out);
        Report(report.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&err))))
    }
}

pub fn count(names: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

pub struct Report(pub Value);

impl Report {
    pub fn errors(&self) -> Vec<&Value> {
        let findings = self.0["findings"].as_array().unwrap();
        findings.iter().filter(|finding| finding["severity"] == "error").collect()
    }

    /// Each error's defect, or else its cause.
    pub fn faults(&self) -> BTreeSet<&str> {
        let errors = self.errors().into_iter();
        errors.map(|error| error["defect"].as_str().or(error["cause"].as_str()).unwrap()).collect()
    }

    #[track_caller]
    pub fn passes(&self, least_compared: u64) {
        let compared = self.0["compared"].as_u64().unwrap();
        assert!(self.0["verdict"] == "pass" && compared >= least_compared, "{:#}", self.0);
    }

    /// The one error without a defect is that rank 1 has lost one such call.
    #[track_caller]
    pub fn names_the_loss_of_one(&self, name: &str) {
        let mut errors = self.errors();
        errors.retain(|error| error["defect"].is_null());
        let is_it = |error: &Value| {
            error["cause"] == "lost"
                && error["name"] == name
                && error["count"] == 1
                && error["rank"] == 1
        };
        assert!(matches!(errors[..], [only] if is_it(only)), "{errors:#?}");
    }

    pub fn leaves_unchecked(&self, cause: &str) -> bool {
        self.0["not_checked"].as_array().unwrap().iter().any(|entry| entry["cause"] == cause)
    }
}

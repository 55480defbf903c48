//! A scratch tree of cases, and `launch` run on it as a user would.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const LAUNCH: &str = env!("CARGO_BIN_EXE_launch");

pub struct Tree {
    dir: TempDir,
    env: Vec<(String, String)>,
}

pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Tree {
    pub fn new() -> Self {
        // Every path then has to survive a space and a quote.
        let dir = tempfile::Builder::new().prefix("it's a ").tempdir().unwrap();
        fs::create_dir(dir.path().join("cases")).unwrap();
        Self { dir, env: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> &mut Self {
        self.env.push((name.into(), value.as_ref().to_str().unwrap().into()));
        self
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, name: &str, script: &str) -> &Self {
        // A copy made by another process is open for writing in no child of this one, which
        // would make it "busy".
        self.write(&format!("{name}.txt"), format!("#!/bin/sh\n{script}\n"));
        Command::new("cp")
            .arg(self.path(&format!("{name}.txt")))
            .arg(self.path(name))
            .status()
            .unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Unpacks an archive of tests/fixtures.
    pub fn unpack(&self, name: &str) -> &Self {
        let path = format!("{}/tests/fixtures/{name}.tar.xz", env!("CARGO_MANIFEST_DIR"));
        let mut bytes = Vec::new();
        lzma_rs::xz_decompress(&mut &fs::read(path).unwrap()[..], &mut bytes).unwrap();
        tar::Archive::new(&bytes[..]).unpack(self.dir.path()).unwrap();
        self
    }

    /// Puts `bin` first on the PATH.
    pub fn with_programs() -> Self {
        let mut tree = Self::new();
        let path = format!("{}:{}", tree.path("bin").display(), std::env::var("PATH").unwrap());
        tree.env("PATH", path);
        tree
    }

    pub fn case(&self, name: &str, keys: &str) -> &Self {
        self.write(&format!("cases/{name}.yaml"), format!("case: 1\n{keys}\n"))
    }

    /// A case that runs a shell script, in which `$T` is this tree.
    pub fn script(&self, name: &str, script: &str, keys: &str) -> &Self {
        let script = serde_json::to_string(script).unwrap();
        self.case(name, &format!("workload: sh\nledger: false\nargs: [-c, {script}]\n{keys}"))
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(LAUNCH);
        command.args(shell_words::split(line).unwrap()).current_dir(self.dir.path());
        let steering = [
            "TRACEWITNESS_",
            "ROCPROFSYS_",
            "OMP_",
            "SLURM_JOB",
            "MPIRUN",
            "TENSILE_",
            "CUDA_",
            "ROCR_",
            "HIP_",
        ];
        for (name, _) in
            std::env::vars().filter(|(name, _)| steering.iter().any(|s| name.starts_with(s)))
        {
            command.env_remove(name);
        }
        command
            .env("ROCM_PATH", self.path("rocm"))
            .env("T", self.dir.path())
            .envs(self.env.iter().cloned());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn launch(&self, line: &str) -> Done {
        finish(self.start(line))
    }

    pub fn run(&self, options: &str) -> Done {
        self.launch(&format!("run --cases cases --json {options}"))
    }

    pub fn list(&self, options: &str) -> Done {
        self.launch(&format!("list --cases cases --json {options}"))
    }

    /// Waits for a file to have a whole line, and gives it.
    pub fn await_file(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.path(name)).ok().filter(|text| text.ends_with('\n'));
        wait_until(name, || read().is_some());
        read().unwrap()
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn finish(child: Child) -> Done {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn signal(child: &Child, signal: i32) {
    // SAFETY: a plain system call, to a child that has not been reaped.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

pub fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "no {text:?} in\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }

    #[track_caller]
    pub fn blames(self, id: &str, party: &str) -> Self {
        let case = self.case(id);
        assert!(case["outcome"] != "passed" && case["blame"] == party, "{case:#}");
        self
    }

    pub fn cases(&self) -> Vec<Value> {
        self.json()["cases"].as_array().unwrap().clone()
    }

    pub fn ids(&self) -> Vec<String> {
        self.cases().iter().map(|case| case["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn case(&self, id: &str) -> Value {
        let found = self.cases().into_iter().find(|case| case["id"] == id);
        found.unwrap_or_else(|| panic!("no {id} among {:?}", self.ids()))
    }

    /// Checks a case's outcome, and that its reasons hold `reason`.
    #[track_caller]
    pub fn has(self, id: &str, outcome: &str, reason: &str) -> Self {
        let case = self.case(id);
        assert!(
            case["outcome"] == outcome && case["reasons"].to_string().contains(reason),
            "{case:#}"
        );
        self
    }
}

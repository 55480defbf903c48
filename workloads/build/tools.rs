//! Settings, paths and running compilers.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A setting that holds flags.
pub fn flags(name: &str) -> Vec<String> {
    setting(name).unwrap_or_default().split_whitespace().map(String::from).collect()
}

pub fn rocm() -> PathBuf {
    crate::rocm::root(setting("ROCM_PATH").or_else(|| setting("HIP_PATH")).as_deref())
}

/// Repeats the build when a file or directory changes. For an absent one cargo would always do so.
pub fn watch(path: impl AsRef<Path>) {
    if path.as_ref().exists() {
        println!("cargo::rerun-if-changed={}", path.as_ref().display());
    }
}

/// For a part whose compiler is absent: repeats the build when a program has been installed.
pub fn await_installation() {
    watch("/var/lib/dpkg/status");
    // The PATH may also hold this build's own output, which changes every time.
    let path = setting("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|dir| dir.is_absolute() && dir.ends_with("bin")).for_each(watch);
}

pub fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").expect("cargo sets OUT_DIR").into()
}

/// A file of the package, whose change repeats the build.
pub fn source(path: &str) -> PathBuf {
    println!("cargo::rerun-if-changed={path}");
    std::path::absolute(path).expect("the package has a directory")
}

/// What a program prints, if it exists and succeeds.
pub fn answer(program: impl AsRef<OsStr>, question: &str) -> Option<String> {
    let output = Command::new(program).arg(question).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Where a compiler would find a library. It answers with the bare name if nowhere.
pub fn find_library(compiler: impl AsRef<OsStr>, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(answer(compiler, &format!("-print-file-name={name}"))?);
    path.is_absolute().then_some(path)
}

/// A command that builds a shared library of this name from C++, honouring `CXXFLAGS`.
pub fn shared_library(compiler: &Path, name: &str) -> Command {
    let mut build = cc::Build::new();
    let mut command = build.cpp(true).compiler(compiler).opt_level(2).get_compiler().to_command();
    command.args(["-std=c++17", "-shared", "-o", name]);
    command
}

/// A command's own `Debug` would put the whole environment into the build's log.
pub fn words(command: &Command) -> Vec<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Runs a command in the output directory. The error holds all that it said.
pub fn attempt(command: &mut Command) -> Result<(), String> {
    let line = words(command).join(" ");
    match command.current_dir(out_dir()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "`{line}` ended with {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )),
        Err(error) => Err(format!("cannot run `{line}`: {error}")),
    }
}

pub fn run(command: &mut Command) {
    attempt(command).unwrap_or_else(|error| panic!("{error}"));
}

/// Tells the crate where a library is that it will open at run time.
pub fn announce(variable: &str, library: &str) {
    println!("cargo::rustc-env={variable}={}", out_dir().join(library).display());
}

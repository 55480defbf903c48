//! Builds the preloaded library, which the launcher then carries inside it: Cargo installs no
//! libraries. Nothing here needs MPI.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

#[allow(dead_code, reason = "the library uses the rest")]
#[path = "preload/entry.rs"]
mod entry;

use entry::{Binding, Effect, Role};

const ROLES: [(&str, Role); Role::COUNT] = [
    ("comm", Role::Comm),
    ("freed-comm", Role::FreedComm),
    ("peer", Role::Peer),
    ("tag", Role::Tag),
    ("root", Role::Root),
    ("count", Role::Count),
    ("type", Role::Type),
    ("root-count", Role::RootCount),
    ("root-type", Role::RootType),
    ("counts", Role::Counts),
    ("buffer", Role::Buffer),
    ("flag", Role::Flag),
    ("status", Role::Status),
    ("statuses", Role::Statuses),
    ("request", Role::Request),
    ("requests", Role::Requests),
    ("length", Role::Length),
    ("completed", Role::Completed),
    ("indices", Role::Indices),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=functions.txt");
    println!("cargo::rerun-if-changed=preload");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (entries, names) = generate(&fs::read_to_string("functions.txt")?)?;
    fs::write(out.join("entries.inc"), entries)?;
    fs::write(out.join("names.rs"), format!("{names:?}"))?;
    compile(&out)
}

/// The C entry points, and the C names in the order of their numbers.
fn generate(table: &str) -> Result<(String, Vec<String>), Box<dyn Error>> {
    let (mut entries, mut names, mut shape) = (String::new(), Vec::new(), Shape::parse("")?);
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            shape = Shape::parse(heading)?;
            continue;
        }
        for word in line.split_whitespace() {
            let name = format!("MPI_{}", word.trim_end_matches(['+', '*']));
            let mut add = |c_suffix: &str, fortran_suffixes: &[&str]| {
                let (c_name, large) = (format!("{name}{c_suffix}"), !c_suffix.is_empty());
                let fortran = fortran_suffixes.iter().filter(|_| shape.in_fortran);
                let fortran = fortran.map(|end| (name.to_lowercase() + end, binding_of(end)));
                for (symbol, binding) in [(c_name.clone(), Binding::C)].into_iter().chain(fortran) {
                    shape.write(&mut entries, &symbol, binding, large, names.len())?;
                }
                names.push(c_name);
                Ok::<(), std::fmt::Error>(())
            };
            let suffixes = ["_", "__", "_f08_", "_f08ts_", "_cptr_", "_cptr__"];
            add("", &suffixes[..if word.contains('*') { 6 } else { 4 }])?;
            if word.contains('+') {
                add("_c", &["_f08_large_", "_f08ts_large_"])?;
            }
        }
    }
    Ok((entries, names))
}

fn binding_of(fortran_suffix: &str) -> Binding {
    if fortran_suffix.starts_with("_f08ts") { Binding::Descriptors } else { Binding::Fortran }
}

/// A line in brackets.
struct Shape {
    parameters: usize,
    positions: [usize; Role::COUNT],
    effect: Effect,
    in_fortran: bool,
}

impl Shape {
    fn parse(heading: &str) -> Result<Self, String> {
        let (parameters, remark) = heading.split_once(';').unwrap_or((heading, ""));
        let parameters: Vec<&str> = parameters.split_whitespace().collect();
        let mut positions = [u8::MAX.into(); Role::COUNT];
        for (position, word) in parameters.iter().enumerate().filter(|(_, word)| **word != "_") {
            let known = ROLES.iter().find(|(name, _)| name == word);
            positions[known.ok_or(format!("unknown role in [{heading}]"))?.1 as usize] = position;
        }
        let effect = match remark.trim() {
            "" | "c-only" => Effect::None,
            "starts" => Effect::Starts,
            "starts-session" => Effect::StartsSession,
            "ends" => Effect::Ends,
            "cancels" => Effect::Cancels,
            "returns-double" => Effect::ReturnsDouble,
            _ => return Err(format!("unknown remark in [{heading}]")),
        };
        let in_fortran = remark.trim() != "c-only";
        Ok(Self { parameters: parameters.len(), positions, effect, in_fortran })
    }

    fn write(
        &self,
        to: &mut String,
        symbol: &str,
        binding: Binding,
        large: bool,
        function: usize,
    ) -> std::fmt::Result {
        let Self { parameters, positions, effect, .. } = self;
        let result = if *effect == Effect::ReturnsDouble { "real" } else { "whole" };
        let (binding, effect) = (binding as u8, *effect as u8);
        let positions = positions.map(|position| position.to_string()).join(",");
        writeln!(
            to,
            "ENTRY({result}, {symbol}, {function}, {binding}, {large}, {effect}, {parameters}, {{{positions}}})"
        )
    }
}

/// The user's flags are left out on purpose. The library is optimised in every profile, and has no
/// PLT in which a profiler could see its calls.
fn compile(out: &Path) -> Result<(), Box<dyn Error>> {
    run(Command::new(env::var("RUSTC")?)
        .args(["preload/lib.rs", "--edition=2024", "--crate-type=staticlib"])
        .args(["--crate-name=preload", "-Copt-level=3", "-Ccodegen-units=1"])
        .args(["--target", &env::var("TARGET")?, "--out-dir"])
        .arg(out))?;
    // Thousands of entry points take long to optimise, and they only pass their arguments on.
    run(Command::new(cc::Build::new().try_get_compiler()?.path())
        .args(["-O0", "-shared", "-fPIC", "-fno-plt", "-fexceptions", "-fno-stack-protector"])
        .arg(format!("-DROLES={}", Role::COUNT))
        .arg("-I")
        .args([out, Path::new("preload/entries.c"), &out.join("libpreload.a")])
        .args(["-s", "-Wl,--gc-sections,--exclude-libs,ALL,-z,now,-z,defs", "-ldl", "-lpthread"])
        .arg("-o")
        .arg(out.join("libwitness.so")))?;
    Ok(fs::remove_file(out.join("libpreload.a"))?)
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let status = command.status().map_err(|error| format!("{command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}

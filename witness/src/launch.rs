//! Starting the scribe, and becoming the program.

use std::ffi::{CString, OsStr, c_int};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, fs, process};

use preload::channel::{CHANNEL_FD, Channel, LIBRARY_FD};
use preload::warn;

use crate::options::Options;
use crate::{FUNCTIONS, scribe, sys};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwitness.so"));
const PRELOAD: &[u8] = b"LD_PRELOAD=";

/// Returns only if the program cannot be run, with the exit code that a shell would give.
pub fn run(options: &Options, own_arguments: &[CString], variables: &[CString]) -> c_int {
    let name = &options.command[0];
    let error = match find(name) {
        Ok(program) => {
            let variables = start_scribe(options, own_arguments, variables)
                .map(|library| with_preload(variables, &library))
                .inspect_err(|error| warn(format_args!("no MPI call is recorded: {error}")))
                .unwrap_or_else(|_| variables.to_vec());
            let command = &own_arguments[own_arguments.len() - options.command.len()..];
            execute(program, command, &variables)
        }
        Err(error) => error,
    };
    // If stderr is gone, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "witness: error: cannot run {}: {error}", name.display());
    if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
}

/// Searches as `execvp` does.
fn find(name: &OsStr) -> io::Result<CString> {
    let candidates: Vec<PathBuf> = if name.as_bytes().contains(&b'/') {
        vec![name.into()]
    } else {
        let path = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
        env::split_paths(&path).map(|dir| dir.join(name)).collect()
    };
    let mut reason = libc::ENOENT;
    for path in candidates.into_iter().filter(|path| !name.is_empty() && path.exists()) {
        let (is_file, path) = (path.is_file(), CString::new(path.into_os_string().into_vec())?);
        if is_file && sys::is_executable(&path) {
            return Ok(path);
        }
        reason = libc::EACCES;
    }
    Err(io::Error::from_raw_os_error(reason))
}

/// A script without a `#!` line is for the shell.
fn execute(program: CString, command: &[CString], variables: &[CString]) -> io::Error {
    let error = sys::execute(&program, command, variables);
    if error.raw_os_error() != Some(libc::ENOEXEC) {
        return error;
    }
    sys::execute(c"/bin/sh", &[&[c"sh".into(), program], &command[1..]].concat(), variables)
}

/// Returns the path of the library. It lies in the scribe's memory, so nothing has to be installed,
/// and nothing is left behind.
fn start_scribe(
    options: &Options,
    arguments: &[CString],
    variables: &[CString],
) -> io::Result<String> {
    let shared = sys::memory_file(c"witness-channel", size_of::<Channel>() as u64)?;
    let mut library = sys::memory_file(c"libwitness.so", LIBRARY.len() as u64)?;
    library.write_all(LIBRARY)?;
    let channel = Channel::map(&shared)?;
    channel.launched.store(process::id(), SeqCst);
    for (flag, name) in channel.left_out.iter().zip(FUNCTIONS) {
        flag.store(options.leaves_out(name), SeqCst);
    }

    let arguments = [&[scribe::NAME.into()], &arguments[1..]].concat();
    let loads_tool = |variable: &CString| {
        [PRELOAD, b"LD_AUDIT="].iter().any(|name| variable.as_bytes().starts_with(name))
    };
    let variables: Vec<CString> = variables.iter().filter(|v| !loads_tool(v)).cloned().collect();
    sys::detach(
        &[(&library, LIBRARY_FD), (&shared, CHANNEL_FD)],
        |scribe| channel.scribe.store(scribe, SeqCst),
        || warn(sys::execute(c"/proc/self/exe", &arguments, &variables)),
    )?;
    let path = format!("/proc/{}/fd/{LIBRARY_FD}", channel.scribe.load(SeqCst));
    fs::metadata(&path).map_err(|error| io::Error::other(format!("{path}: {error}")))?;
    Ok(path)
}

/// The library comes first, so that it stands outside any profiler that is preloaded too.
fn with_preload(variables: &[CString], library: &str) -> Vec<CString> {
    let (earlier, others): (Vec<_>, Vec<_>) =
        variables.iter().cloned().partition(|variable| variable.as_bytes().starts_with(PRELOAD));
    let mut preload = [PRELOAD, library.as_bytes()].concat();
    if let Some(earlier) = earlier.last() {
        preload.push(b':');
        preload.extend(&earlier.as_bytes()[PRELOAD.len()..]);
    }
    others.into_iter().chain(CString::new(preload)).collect()
}

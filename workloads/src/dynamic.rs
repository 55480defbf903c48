//! Libraries that are opened at run time, so that one binary serves machines with and without them.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

/// Opens the first of these files that loads, for good. The error is the loader's.
pub(crate) fn open(files: &[PathBuf]) -> Result<(), String> {
    let mut reasons = Vec::new();
    for file in files {
        // SAFETY: these are runtimes and our own libraries, which are made to be loaded.
        match unsafe { Library::open(Some(file), RTLD_NOW | RTLD_GLOBAL) } {
            Ok(library) => {
                std::mem::forget(library);
                return Ok(());
            }
            Err(error) => {
                let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
                // A file that is there and does not load says more than those that are not there.
                let absent = cause.starts_with(&format!("{}: cannot open", file.display()));
                reasons.push((absent, cause));
            }
        }
    }
    Err(reasons.into_iter().min_by_key(|reason| reason.0).unwrap_or_default().1)
}

/// Each name as the loader finds it, then each in the directories.
pub(crate) fn candidates(names: &[&str], dirs: &[PathBuf]) -> Vec<PathBuf> {
    let dirs = [Path::new("")].into_iter().chain(dirs.iter().map(PathBuf::as_path));
    dirs.flat_map(|dir| names.iter().map(|name| dir.join(name))).collect()
}

/// Opens a library that the build made: a copy beside the program, else the build's own.
pub(crate) fn open_own(built: &str) -> Result<PathBuf, String> {
    let beside = std::env::current_exe().ok().zip(Path::new(built).file_name());
    let beside = beside.map(|(program, name)| program.with_file_name(name));
    let file = beside.filter(|file| file.exists()).unwrap_or(built.into());
    open(std::slice::from_ref(&file)).map(|()| file)
}

/// Looks a function up in the whole process. A library's own handle would bypass the tools that
/// were preloaded to intercept it.
///
/// # Safety
/// `F` must be the function's type.
pub(crate) unsafe fn function<F: Copy>(name: &CStr) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and no library is ever closed.
    let found = unsafe { Library::this().get::<F>(name) };
    found
        .map(|function| *function)
        .map_err(|_| format!("its library is too old: it has no {}", name.to_string_lossy()))
}

/// A function, with the name that it was found under.
#[derive(Clone, Copy)]
pub(crate) struct Function<F> {
    pub(crate) name: &'static CStr,
    pub(crate) call: F,
}

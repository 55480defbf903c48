//! `witness` runs an unmodified MPI program, and writes a ledger of its MPI calls.
//!
//! Three parts work together. The launcher ([`launch`]) starts a [`scribe`], and then becomes the
//! program, with the library of `../preload` loaded first. The library brackets each call. The
//! scribe writes the ledger, so that no disk can harm the program and no crash can harm the ledger.

#![no_main]

mod launch;
mod options;
mod scribe;
mod sys;

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use clap::Parser;

use crate::options::Options;

/// The C names of MPI's functions, by the library's numbers for them.
const FUNCTIONS: &[&str] = &include!(concat!(env!("OUT_DIR"), "/names.rs"));
const _: () = assert!(FUNCTIONS.len() <= preload::channel::MOST_FUNCTIONS);

type List = *const *const c_char;

/// A profiler that was told to run `witness` is loaded into it. All is done here, before any
/// library's constructor: the profiler then starts only once, in the program, with the variables
/// that it was given. Rust's own start, which would ignore SIGPIPE, is left out too.
#[used]
#[unsafe(link_section = ".preinit_array")]
static START: extern "C" fn(c_int, List, List) -> c_int = main;

#[unsafe(no_mangle)]
extern "C" fn main(_: c_int, arguments: List, variables: List) -> c_int {
    // SAFETY: the loader passes two lists of strings, and no other thread exists yet.
    let (arguments, variables) = unsafe {
        sys::set_environment(variables);
        (strings(arguments), strings(variables))
    };
    let words = arguments.iter().map(|word| OsStr::from_bytes(word.to_bytes()));
    let code = match Options::try_parse_from(words) {
        Ok(options) if arguments[0].as_c_str() == scribe::NAME => scribe::run(&options),
        Ok(options) => launch::run(&options, &arguments, &variables),
        Err(error) => {
            // If the output is gone, the exit code is all that is left.
            let _ = error.print();
            error.exit_code()
        }
    };
    sys::exit(code)
}

/// # Safety
/// The list must end in a null.
unsafe fn strings(list: List) -> Vec<CString> {
    // SAFETY: the caller's word.
    let items = (0..).map(|index| unsafe { list.add(index).read() });
    // SAFETY: as above.
    items
        .take_while(|item| !item.is_null())
        .map(|item| unsafe { CStr::from_ptr(item) }.into())
        .collect()
}

//! Writes each input to the file that `FUZZ_FILE` names, and parses it. The name chooses the parser.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

static FILE: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("FUZZ_FILE").expect("FUZZ_FILE is not set").into());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    std::fs::write(&*FILE, input).expect("FUZZ_FILE cannot be written");
    tracewitness_checker::parse(&FILE);
});

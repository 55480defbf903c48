//! The one place where the bytes of a file become text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// How much of a large file to read at once. It is no multiple of 4 KiB, or every block could meet
/// 4K aliasing between the buffer and the page cache, which makes AMD's processors copy slowly.
pub const BLOCK_BYTES: usize = 130_000;

/// The reader that [`decoder`] gives.
pub type Decoder<R> = DecodeReaderBytes<R, Vec<u8>>;

/// Drops a byte order mark, and turns UTF-16 that has one into UTF-8. All other bytes pass as they
/// are, valid or not.
pub fn decoder<R: Read>(input: R) -> Decoder<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// A whole file through [`decoder`]. Invalid UTF-8 is an error.
pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(decoder(File::open(path)?))
}

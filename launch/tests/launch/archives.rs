//! Looking into fixtures and bundles.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use regex::bytes::Regex;

pub type Members = BTreeMap<String, Vec<u8>>;

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn unxz(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    lzma_rs::xz_decompress(&mut &fs::read(path).unwrap()[..], &mut bytes).unwrap();
    bytes
}

pub fn members(archive: impl Read) -> Members {
    let mut archive = tar::Archive::new(archive);
    let read = |entry: std::io::Result<tar::Entry<'_, _>>| {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let packed = std::mem::take(&mut bytes);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
        }
        (entry.path().unwrap().display().to_string(), bytes)
    };
    archive.entries().unwrap().map(read).collect()
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    Regex::new(&regex::escape(text)).unwrap().is_match(bytes)
}

//! What `--hide-args` adds to the cleaning of a bundle.

use std::path::Path;

use tracewitness_checker::Input;

use super::copy::unpacked;
use super::gather::Selection;
use crate::base::error::Error;
use crate::present::arguments::{Arguments, CommandLines};
use crate::stored::Record;
use crate::stored::layout::RECORD;

/// The tags of the fields that hold packets compressed with zlib and with zstd.
const COMPRESSED_PACKETS: [[u8; 2]; 2] = [[0x92, 0x03], [0xaa, 0x08]];
const PACKET: u8 = 0x0a;

/// Those of every case and every ledger among the files.
pub(super) fn arguments(selection: &Selection) -> Result<Arguments, Error> {
    let mut lines = CommandLines::default();
    for (_, source) in selection.files() {
        if let Some(dir) = source.parent().filter(|_| source.ends_with(RECORD)) {
            Record::read(dir).iter().for_each(|record| lines.add_case(dir, record));
        } else if Input::of(source) == Some(Input::Ledger) {
            lines.add_ledger(unpacked(source).map_err(Error::io(source))?.0);
        }
    }
    if lines.is_empty() {
        let reason = "no case and no ledger here gives the arguments, so they cannot be hidden";
        return Err(Error::file(&selection.root.join(&selection.subject), reason));
    }
    Arguments::new(lines)
}

/// Whether a file is a Perfetto trace with compressed packets, which no mask can reach into.
pub(super) fn is_sealed(file: &Path, mut bytes: &[u8]) -> bool {
    if Input::of(file) != Some(Input::Trace(tracewitness_trace::Format::Perfetto)) {
        return false;
    }
    // As the checker does, this passes over zeros between packets.
    while let Some([PACKET, rest @ ..]) = bytes.iter().position(|&b| b != 0).map(|at| &bytes[at..])
    {
        let Some(last) = rest.iter().take(5).position(|&byte| byte < 0x80) else { break };
        let (digits, packet) = rest.split_at(last + 1);
        if COMPRESSED_PACKETS.iter().any(|tag| packet.starts_with(tag)) {
            return true;
        }
        let length = digits.iter().rev().fold(0, |sum, digit| sum << 7 | usize::from(digit & 0x7f));
        bytes = packet.get(length..).unwrap_or_default();
    }
    false
}

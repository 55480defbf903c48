//! Options that the MPI programs share.

use clap::builder::RangedU64ValueParser;

use crate::session;

/// Keeps every count within MPI's `int`.
const MAX_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub(super) struct Common {
    /// Seed of the data
    #[arg(long, default_value_t = 1)]
    pub(super) seed: u64,
    #[command(flatten)]
    pub(super) session: session::Options,
}

/// Options of the programs that scatter or bin an array, whose message is that array.
#[derive(clap::Args)]
pub(super) struct Array {
    /// Floats per rank
    #[arg(default_value_t = 30, value_parser = elements())]
    elements: usize,
    /// How often to make the exchange
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1, value_parser = positive())]
    pub(super) iterations: usize,
    /// Bytes per rank, instead of ELEMENTS
    #[arg(long = "bytes", value_name = "BYTES", value_parser = words, conflicts_with = "elements")]
    words: Option<usize>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Array {
    pub(super) fn len(&self) -> usize {
        self.words.unwrap_or(self.elements)
    }
}

/// Options of the programs that sum an array, whose message is its sum.
#[derive(clap::Args)]
pub(super) struct Sum {
    /// Floats that each rank adds up
    #[arg(default_value_t = 30, value_parser = elements())]
    pub(super) elements: usize,
    /// How often to reduce the sums
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1, value_parser = positive())]
    pub(super) iterations: usize,
    /// Size of the message: the sum, and seeded floats after it
    #[arg(long = "bytes", value_name = "BYTES", default_value = "4", value_parser = words)]
    pub(super) words: usize,
    #[command(flatten)]
    pub(super) common: Common,
}

pub(super) fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub(super) fn elements() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_BYTES as u64 / 4)
}

/// A message size in bytes, as a number of 4-byte elements.
pub(super) fn words(text: &str) -> Result<usize, String> {
    match text.parse::<usize>() {
        Ok(bytes @ 4..=MAX_BYTES) if bytes % 4 == 0 => Ok(bytes / 4),
        _ => Err(format!("expected a multiple of 4, from 4 to {MAX_BYTES}")),
    }
}

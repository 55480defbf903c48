//! `checker merge`.

use std::path::PathBuf;

use super::Console;
use super::report::Showing;
use crate::conclude::conclude;
use crate::error::Error;
use crate::shard::{Merged, merge};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The parts that `checker verify --shard` wrote, or a directory of them
    #[arg(value_name = "PART", required = true)]
    parts: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    showing: Showing,
}

impl Args {
    pub(super) fn run(mut self, out: &mut Console<'_>) -> Result<u8, Error> {
        let Merged { digest, options, profilers } =
            merge(&self.files()?, self.showing.has_timelines())?;
        let words = [options.words, self.showing.words(self.json, options.strict)].concat();
        let commands = self.showing.commands(&digest.inventory, &words);
        self.showing.strict |= options.strict;
        self.showing.show(conclude(digest, &profilers)?, self.json, &commands, out)
    }

    /// A part that is still being written is hidden.
    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for path in &self.parts {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let known = files.len();
            for entry in path.read_dir().map_err(Error::io(path))? {
                let entry = entry.map_err(Error::io(path))?;
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                files.extend((!is_hidden).then(|| entry.path()));
            }
            files[known..].sort();
        }
        Ok(files)
    }
}

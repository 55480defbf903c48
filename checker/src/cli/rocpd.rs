//! `checker rocpd`, with the flags and exit codes of validate-rocpd.py.

use std::ffi::OsString;
use std::path::PathBuf;

use tracewitness_report::text::findings;

use super::{Console, PASSED};
use crate::error::Error;
use crate::validate::rules::{Outcome, Rules, Settings};

const OTHER_ERROR: u8 = 1;
const NO_DATABASE: u8 = 64;
const CHECK_FAILED: u8 = 65;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rocpd database; also -db
    #[arg(long, value_name = "FILE")]
    database: Option<PathBuf>,
    /// Rules files
    #[arg(short = 'r', long, value_name = "FILE", num_args = 1.., default_value = "default-rules.json")]
    validation_rules: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

/// clap has no options of one dash and two letters.
pub(super) fn respell(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|command| command == "rocpd") {
        for word in &mut words {
            match word.to_str().and_then(|word| word.strip_prefix("-db")) {
                Some(rest) if rest.is_empty() || rest.starts_with('=') => {
                    *word = format!("--database{rest}").into()
                }
                _ => {}
            }
        }
    }
    words
}

impl Args {
    pub(super) fn run(self, out: &mut Console<'_>) -> Result<u8, (u8, Error)> {
        let database = self
            .database
            .ok_or((NO_DATABASE, Error::Usage("give a database with -db FILE".into())))?;
        let outcomes = Rules::load(&self.validation_rules, self.settings).and_then(|rules| {
            out.lines(&findings(&rules.warnings, true));
            rules.apply(&database)
        });
        let mut code = PASSED;
        for outcome in outcomes.map_err(|error| (OTHER_ERROR, error))? {
            let (word, text) = match &outcome {
                Outcome::Passed(text) => ("ok", text),
                Outcome::Skipped(text) => ("skipped", text),
                Outcome::Failed(text) | Outcome::Broken(text) => ("FAILED", text),
            };
            out.lines(&[format!("{word:8}{text}")]);
            code = match outcome {
                Outcome::Broken(_) => OTHER_ERROR,
                Outcome::Failed(_) if code == PASSED => CHECK_FAILED,
                _ => code,
            };
        }
        let database = database.display();
        out.lines(&[if code == PASSED {
            format!("{database} validated")
        } else {
            format!("Failure validating {database}")
        }]);
        Ok(code)
    }
}

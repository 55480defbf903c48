//! Asking a program a question, without hanging if it does.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::version::Version;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) succeeded: bool,
    /// stdout and stderr together.
    pub(crate) text: String,
}

impl Answer {
    pub(crate) fn version(&self) -> Option<Version> {
        Version::find(&self.text).filter(|_| self.succeeded)
    }

    pub(crate) fn first_line(&self) -> &str {
        self.text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("it said nothing")
    }
}

pub(super) fn ask(program: &Path, args: &[impl AsRef<str>]) -> Answer {
    let run = || {
        let (mut reader, writer) = std::io::pipe()?;
        let mut child = Command::new(program)
            .args(args.iter().map(AsRef::as_ref))
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(reader.read_to_end(&mut bytes).map(|_| bytes))
        });
        let Ok(bytes) = output.recv_timeout(PATIENCE) else {
            // A tool that is stuck in a GPU's driver may never end, so nobody waits for it.
            child.kill()?;
            return Err(std::io::Error::other(format!("no answer within {PATIENCE:?}")));
        };
        let text = String::from_utf8_lossy(&bytes?).into_owned();
        Ok(Answer { succeeded: child.wait()?.success(), text })
    };
    run().unwrap_or_else(|error| Answer { succeeded: false, text: error.to_string() })
}

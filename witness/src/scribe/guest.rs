//! The process that is recorded, as the scribe sees it from outside.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;

use preload::channel::Channel;
use tracewitness_ledger::Header;
use tracewitness_session::{Environment, Placement, PlacementError, detect};

use crate::options::Options;

const PRELOAD: &str = "LD_PRELOAD";

pub struct Guest {
    pub pid: u32,
    pub env: Environment,
    argv: Vec<String>,
    /// The clock's facts and the time, from when the program was launched.
    header: Header,
}

impl Guest {
    /// The process waits in its first MPI call meanwhile.
    pub fn attached(channel: &Channel, header: Header) -> Self {
        let pid = channel.owner.load(SeqCst);
        let words = channel.environment.read();
        let now = words.iter().map(|word| String::from_utf8_lossy(word).into_owned());
        // Some profilers take themselves out of it once they are loaded.
        let preload = proc_words(pid, "environ").into_iter().filter(|it| it.starts_with(PRELOAD));
        let pair = |word: String| word.split_once('=').map(|(k, v)| (k.to_owned(), v.to_owned()));
        let env = Environment::of_process(pid, now.chain(preload).filter_map(pair));
        Self { pid, env, argv: proc_words(pid, "cmdline"), header }
    }

    /// For a program that has ended without an MPI call, all that is known is how it was started.
    pub fn unseen(options: &Options, channel: &Channel, header: Header) -> Self {
        let argv = options.command.iter().map(|word| word.to_string_lossy().into_owned());
        let pid = channel.launched.load(SeqCst);
        Self { pid, env: Environment::current(), argv: argv.collect(), header }
    }

    /// The starts of the file names of the libraries that are a profiler's and not the program's.
    pub fn tools(&self) -> Vec<String> {
        let preloaded = self.env.get(PRELOAD).unwrap_or_default().split([':', ' ']);
        let others = preloaded.filter(|path| !path.starts_with("/proc/"));
        others.map(|path| file_name(path).to_owned()).chain(detect::tool_libraries()).collect()
    }

    pub fn header(&self) -> Result<Header, PlacementError> {
        let (Placement { rank, size, run, .. }, mut header) =
            (Placement::of(&self.env)?, self.header.clone());
        header.workload = self.argv.first().map_or("", |path| file_name(path)).to_owned();
        (header.rank, header.size, header.run) = (rank, size, run);
        (header.pid, header.argv) = (self.pid.into(), self.argv.clone());
        Ok(header)
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// None if the process has been killed since.
fn proc_words(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

//! The counts format, by which a profiler without events joins. `docs/counts.md` defines it.

use std::io::{BufRead, BufReader, Read};

use tracewitness_trace::collections::HashMap;
use tracewitness_trace::{Capabilities, DamageKind, Position, Process, Time, Trace};

use super::input::{Input, MAX_ITEM_BYTES, read_failed, too_long};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { many_ranks: true, states_ranks: true, ..Capabilities::NONE };

/// The first word of a file, and the version that follows it.
pub(crate) const SIGNATURE: &str = "tracewitness-counts";
pub(crate) const VERSION: &str = "1";
const CATEGORY: &str = "calls";
/// No run makes more calls, and sums of such counts do not overflow.
const MOST_CALLS: u64 = 1 << 48;

/// A line's words, without its comment. A spreadsheet parts them by other marks, and may quote them.
fn words(line: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || ",;\"".contains(c);
    let all = line.split(is_separator).filter(|word| !word.is_empty());
    all.take_while(|word| !word.starts_with('#')).collect()
}

/// Whether the first word of a text is the signature.
pub(super) fn starts(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let first = text.lines().find_map(|line| words(line).first().copied());
    first.is_some_and(|word| word.eq_ignore_ascii_case(SIGNATURE))
}

/// Fails only on a version that it does not know, which is not the file's fault.
pub(super) fn read(input: Input, trace: &mut Trace) -> Result<(), String> {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    let mut reader = Reader { trace, ranks: HashMap::default(), current: None, has_ended: false };
    for number in 1.. {
        bytes.clear();
        let fault = match (&mut input).take(MAX_ITEM_BYTES as u64).read_until(b'\n', &mut bytes) {
            Ok(0) if reader.has_ended => break,
            Ok(0) => DamageKind::CutShort,
            Ok(MAX_ITEM_BYTES) => too_long("a line"),
            Err(error) => read_failed(&error),
            Ok(_) => {
                reader.line(&words(&String::from_utf8_lossy(&bytes)), Position::Line(number))?;
                continue;
            }
        };
        reader.trace.damaged(fault, Position::Line(number));
        break;
    }
    Ok(())
}

struct Reader<'a> {
    trace: &'a mut Trace,
    /// The index of each rank's process.
    ranks: HashMap<u32, usize>,
    /// The process that the next counts are of.
    current: Option<usize>,
    has_ended: bool,
}

impl Reader<'_> {
    fn line(&mut self, words: &[&str], at: Position) -> Result<(), String> {
        let [first, rest @ ..] = words else { return Ok(()) };
        self.has_ended = false;
        let expected = match (&*first.to_ascii_lowercase(), rest) {
            (SIGNATURE, [VERSION]) => {
                self.current = None;
                None
            }
            (SIGNATURE, [_]) => {
                return Err(format!("this release reads only `{SIGNATURE} {VERSION}`"));
            }
            ("profiler", _) => {
                self.trace.creator = Some(rest.join(" "));
                None
            }
            ("rank", _) => {
                self.current = self.rank(rest);
                self.current.is_none().then_some("`rank NUMBER [pid NUMBER] [host NAME]`")
            }
            ("end", []) => {
                (self.current, self.has_ended) = (None, true);
                None
            }
            _ => match self.current {
                None => Some("a line `rank NUMBER` before any count"),
                Some(process) => (self.count(process, first, rest).is_none())
                    .then_some("`NAME CALLS [ns LEAST MOST]`, in plain digits"),
            },
        };
        if let Some(expected) = expected {
            self.trace.damaged(DamageKind::InvalidLine { expected: expected.into() }, at);
        }
        Ok(())
    }

    fn rank(&mut self, words: &[&str]) -> Option<usize> {
        let (rank, pairs) = words.split_first()?;
        let (rank, mut pid, mut host) = (rank.parse().ok()?, None, None);
        for pair in pairs.chunks(2) {
            let [key, value] = *pair else { return None };
            match &*key.to_ascii_lowercase() {
                "pid" => pid = Some(value.parse().ok()?),
                "host" => host = Some(value.to_owned()),
                _ => return None,
            }
        }
        let processes = &mut self.trace.processes;
        let index = *self.ranks.entry(rank).or_insert_with(|| {
            processes.push(Process::default());
            processes.len() - 1
        });
        let process = &mut processes[index];
        (process.rank, process.pid) = (Some(rank), process.pid.or(pid));
        process.host = process.host.take().or(host);
        Some(index)
    }

    fn count(&mut self, process: usize, name: &str, numbers: &[&str]) -> Option<()> {
        let (calls, time) = numbers.split_first()?;
        let calls: u64 = calls.parse().ok().filter(|&calls| calls <= MOST_CALLS)?;
        let (least, most): (Time, Time) = match *time {
            [] => (0, Time::MAX),
            // The word keeps `1,234,567` from being taken for a count and its time.
            [key, least, most] if key.eq_ignore_ascii_case("ns") => {
                (least.parse().ok()?, most.parse().ok()?)
            }
            _ => return None,
        };
        if !(0..=most).contains(&least) {
            return None;
        }
        if calls > 0 {
            let label = self.trace.label(CATEGORY, name);
            let process = &mut self.trace.processes[process];
            process.counts.push((label, calls));
            // The time is too short if even the most is, and too long if even the least is.
            process.times.push((label, (most, least)));
        }
        Some(())
    }
}

//! perf's samples, as `perf data convert --to-json` writes them.

use bitcode::{Decode, Encode};

use super::input::Input;
use super::json::{self, Json, Result};
use tracewitness_trace::collections::{IndexMap, List, TextId};
use tracewitness_trace::{Capabilities, DamageKind, Position, Trace};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { many_ranks: true, ..Capabilities::NONE };

const CATEGORY: &str = "sample";
const NO_SYMBOL: &str = "[unknown]";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
struct Sample {
    pid: u64,
    tid: Option<u64>,
    time: Option<u64>,
}

/// Counts, for each process and function, the samples that have the function on their stack.
pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut counts: IndexMap<(u64, TextId), u64> = IndexMap::default();
    let (mut stack, mut samples) = (Vec::new(), List::default());
    json::document(input, trace, |json, trace| {
        let mut sample = |json: &mut Json| {
            let at = json.window.offset();
            match read_sample(json, trace, &mut stack)? {
                Some(sample) => {
                    stack.iter().for_each(|&f| *counts.entry((sample.pid, f)).or_default() += 1);
                    samples.push(sample);
                }
                None => {
                    trace.damaged(DamageKind::incomplete("a sample", "its pid"), Position::Byte(at))
                }
            }
            Ok(())
        };
        json.member("samples", |json| json.each(&mut sample)).map(drop)
    });
    let category = trace.texts.add(CATEGORY);
    for ((pid, function), count) in counts {
        let label = trace.label_of(category, function);
        trace.process(Some(pid)).counts.push((label, count));
    }
    samples.sort();
    let mut before = None;
    for sample in &samples {
        let own = trace.process(Some(sample.pid)).samples.get_or_insert_default();
        own.total += 1;
        // Samples that were recorded without their times all have 0.
        own.repeated += u64::from(before.replace(sample) == Some(sample) && sample.time > Some(0));
    }
}

/// `None` without a pid. Leaves each of the stack's functions in `stack` once.
fn read_sample(
    json: &mut Json,
    trace: &mut Trace,
    stack: &mut Vec<TextId>,
) -> Result<Option<Sample>> {
    let (mut pid, mut tid, mut time) = (None, None, None);
    stack.clear();
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            b"pid" => pid = json.unsigned()?,
            b"tid" => tid = json.unsigned()?,
            b"timestamp" => time = json.unsigned()?,
            b"callchain" => json.each(|json| {
                stack.extend(json.member("symbol", |json| Ok(trace.texts.add(json.string()?)))?);
                Ok(())
            })?,
            _ => json.skip()?,
        }
    }
    if stack.is_empty() {
        stack.push(trace.texts.add(NO_SYMBOL));
    }
    stack.sort_unstable();
    stack.dedup();
    Ok(pid.map(|pid| Sample { pid, tid, time }))
}

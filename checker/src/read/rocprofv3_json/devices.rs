//! The agents, and the values of hardware counters.

use bitcode::{Decode, Encode};
use tracewitness_trace::collections::{HashMap, IndexMap, List, TextId};
use tracewitness_trace::{Counter, Gpu, Launch, Trace};

use super::record::{AGENT, KERNEL, Record};
use crate::read::json::{Json, Result};

/// The `type` of an agent that is a GPU.
const GPU: u64 = 2;

#[derive(Default)]
pub(super) struct Counters {
    names: HashMap<u64, TextId>,
    sums: List<Sum>,
}

/// One counter of one dispatch, with the file's ids.
#[derive(Clone, Copy, Encode, Decode)]
struct Sum {
    counter: u64,
    value: f64,
    kernel: Option<u64>,
    device: Option<u64>,
    launch: Option<Launch>,
}

impl Counters {
    pub(super) fn name(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut id, mut name) = (None, None);
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"id" => id = handle(json)?,
                b"name" => name = Some(trace.texts.add(json.string()?)),
                _ => json.skip()?,
            }
        }
        self.names.extend(id.zip(name));
        Ok(())
    }

    pub(super) fn dispatch(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut dispatch, mut sums) = (Record::default(), IndexMap::default());
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"dispatch_data" => dispatch.read(json, trace)?,
                b"records" => json.each(|json| add_counter(json, &mut sums))?,
                _ => json.skip()?,
            }
        }
        if sums.is_empty() {
            trace.not_read("section counter_collection");
        }
        let (kernel, device, launch) = (dispatch.id(KERNEL), dispatch.id(AGENT), dispatch.launch());
        let sum = |(counter, value)| Sum { counter, value, kernel, device, launch };
        self.sums.extend(sums.into_iter().map(sum));
        Ok(())
    }

    /// Names the counters and their kernels, whose tables may have come after them.
    pub(super) fn finish(self, kernels: &HashMap<u64, TextId>, trace: &mut Trace) {
        for Sum { counter, value, kernel, device, launch } in &self.sums {
            let kernel = kernel.and_then(|id| kernels.get(&id).copied());
            let kernel = kernel.unwrap_or_else(|| trace.texts.add(""));
            let named = |&name| Counter { name, value, kernel, device, launch };
            trace.counters.extend(self.names.get(&counter).map(named));
        }
    }
}

/// An id, which some versions wrap in an object.
fn handle(json: &mut Json) -> Result<Option<u64>> {
    if json.peek()? != b'{' {
        return json.unsigned();
    }
    Ok(json.member("handle", Json::unsigned)?.flatten())
}

pub(super) fn agent(json: &mut Json, trace: &mut Trace) -> Result<()> {
    let (mut id, mut kind, mut wave_size) = (None, None, None);
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            b"id" => id = handle(json)?,
            b"type" => kind = json.unsigned()?,
            b"wave_front_size" => wave_size = json.unsigned()?,
            _ => json.skip()?,
        }
    }
    let gpu = id.filter(|_| kind == Some(GPU)).map(|id| Gpu { ids: vec![id], wave_size });
    trace.devices.gpus.extend(gpu);
    Ok(())
}

/// A counter has a record for each of the device's units.
fn add_counter(json: &mut Json, sums: &mut IndexMap<u64, f64>) -> Result<()> {
    let (mut id, mut value) = (None, None::<f64>);
    json.object()?;
    while let Some(key) = json.key()? {
        match key {
            b"counter_id" => id = handle(json)?,
            b"value" => value = String::from_utf8_lossy(json.number()?).parse().ok(),
            _ => json.skip()?,
        }
    }
    if let Some((id, value)) = id.zip(value) {
        *sums.entry(id).or_default() += value;
    }
    Ok(())
}

//! The format has only processes and threads, so writers draw a device as a process and its streams
//! as threads. This puts such events back into the process that caused them.

use std::mem::take;

use tracewitness_trace::collections::{IdVec, IndexSet, List, Sorted, TextId};
use tracewitness_trace::{Event, Gpu, LabelId, Launch, Numbering, Process, Trace, Track, Work};

use crate::read::json::{Json, Result};

/// Kineto's categories of what happens on a device. Those with a capital are PyTorch 1's.
const KINETO_DEVICE: [&str; 8] = [
    "kernel",
    "gpu_memcpy",
    "gpu_memset",
    "gpu_user_annotation",
    "cuda_sync",
    "Kernel",
    "Memcpy",
    "Memset",
];
/// Its categories of calls of a device's runtime.
const KINETO_CALLS: [&str; 3] = ["cuda_runtime", "cuda_driver", "Runtime"];
/// Categories that no other writer has.
const KINETO_SIGNS: [&str; 4] = ["cpu_op", "cuda_runtime", "gpu_memcpy", "user_annotation"];

// The old rocprof's pids are the numbers of these sections, then of each GPU, then of its barriers.
const ROCPROF_SECTIONS: [&str; 5] =
    ["Markers and Ranges", "COPY", "CPU HIP API", "CPU HSA API", "CPU KFD API"];
const ROCPROF_COPIES: u64 = 1;
const ROCPROF_FIRST_GPU: u64 = 6;
const ROCPROF_FIRST_BARRIERS: u64 = ROCPROF_FIRST_GPU + 512;

pub(super) fn looks_like_kineto(trace: &Trace) -> bool {
    trace.labels().any(|(category, _)| KINETO_SIGNS.contains(&category))
}

/// Some versions put a number before the section's name.
pub(super) fn is_section_of_rocprof(pid: Option<u64>, name: &str) -> bool {
    let name = name.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    pid.and_then(|pid| ROCPROF_SECTIONS.get(pid as usize)) == Some(&name)
}

pub(super) fn arrange_kineto(trace: &mut Trace) {
    trace.creator = Some("Kineto".into());
    let on_device: IdVec<LabelId, bool> =
        trace.labels().map(|(category, _)| KINETO_DEVICE.contains(&category)).collect();
    let stream = trace.texts.find("stream");
    let (mut hosts, mut others) = (Vec::new(), Vec::new());
    for mut process in take(&mut trace.processes) {
        // Kineto's notes on itself have a word or -1 for a pid. In a container, a device's number
        // may also be the program's pid.
        let pid = process.pid;
        let is_host = pid.is_some_and(|pid| pid as i64 > 0)
            && process.events.iter().any(|event| !on_device[event.label]);
        move_events(&mut process, |process, event, track| match track {
            _ if on_device[event.label] => Track::Stream {
                device: pid,
                id: argument(process, event, stream).unwrap_or(number(track)),
            },
            Track::Thread(tid) if !is_host => Track::Numbered(tid),
            track => track,
        });
        if is_host { &mut hosts } else { &mut others }.push(process);
    }
    let mut stand_alone = Process::default();
    let host = hosts.iter_mut().max_by_key(|host| host.events.len()).unwrap_or(&mut stand_alone);
    others.into_iter().for_each(|other| host.append(&other, |label| label, |text| text));
    trace.processes = if hosts.is_empty() { vec![stand_alone] } else { hosts };
    note_kinetos_work(trace);
}

/// Kineto's `deviceProperties`.
pub(super) fn read_gpus(json: &mut Json, trace: &mut Trace) -> Result<()> {
    if json.peek()? != b'[' {
        return json.skip();
    }
    json.each(|json| {
        if json.peek()? != b'{' {
            return json.skip();
        }
        let id = json.member("id", Json::unsigned)?.flatten();
        trace.devices.gpus.extend(id.map(|id| Gpu { ids: vec![id], wave_size: None }));
        Ok(())
    })
}

/// On ROCm, Kineto's devices are agents and its streams are queues, so only CUDA's are the program's.
fn note_kinetos_work(trace: &mut Trace) {
    let is_call: IdVec<LabelId, bool> =
        trace.labels().map(|(category, _)| KINETO_CALLS.contains(&category)).collect();
    let is_cuda =
        trace.labels().zip(&is_call).any(|((_, name), &is_call)| is_call && name.starts_with("cu"));
    if is_cuda {
        trace.devices.numbering = Numbering::Program;
    } else {
        trace.devices.gpus.clear();
    }
    let [correlation, device, grid, block] =
        ["correlation", "device", "grid", "block"].map(|name| trace.texts.find(name));
    let has_calls = |process: &&mut Process| process.events.iter().any(|e| is_call[e.label]);
    if trace.processes.iter_mut().filter(has_calls).count() > 1 {
        return trace.not_read("launches, streams and sizes, which are those of several programs");
    }
    let has_work = |process: &&mut Process| {
        process.tracks.values().any(|track| matches!(track, Track::Stream { .. }))
    };
    let Some(process) = trace.processes.iter_mut().find(has_work) else { return };
    let (mut work, mut calls) = (List::default(), List::default());
    for (id, event) in process.events.enumerated() {
        let event = &event;
        let correlation = argument(process, event, correlation);
        let axes = |name: Option<TextId>| {
            let arguments = process.arguments_of(event);
            let named = arguments.iter().filter(|a| Some(a.name) == name);
            let mut values = named.map(|argument| argument.value.map(|value| value as u64));
            Some([values.next()??, values.next()??, values.next()??])
        };
        match process.tracks[event.track] {
            Track::Stream { id: stream, .. } => {
                let launch = axes(grid).zip(axes(block));
                let known = Work {
                    correlation,
                    stream: is_cuda.then_some(stream),
                    device: argument(process, event, device),
                    launch: launch.map(|(grid, block)| Launch::of_groups(grid, block)),
                    in_graph: false,
                };
                work.push((id, known));
            }
            _ => calls.extend(correlation.filter(|_| is_call[event.label]).map(|link| (id, link))),
        }
    }
    (process.work, process.runtime_calls) = (Sorted::new(work), calls);
}

/// Each event gets its section's name as its category. Later versions have the real pid and thread
/// among the arguments.
pub(super) fn arrange_rocprof(trace: &mut Trace) {
    trace.creator = Some("rocprof".into());
    let [pid, tid] = ["pid", "tid"].map(|name| trace.texts.find(name));
    let names: IdVec<LabelId, String> = trace.labels().map(|(_, name)| name.to_owned()).collect();
    let (mut whole, mut pids) = (Process::default(), IndexSet::default());
    for mut process in take(&mut trace.processes) {
        let section = process.pid.unwrap_or_default();
        let (category, device) = match section {
            ROCPROF_FIRST_BARRIERS.. => ("GPU Barriers", Some(section - ROCPROF_FIRST_BARRIERS)),
            ROCPROF_FIRST_GPU.. => ("GPU", Some(section - ROCPROF_FIRST_GPU)),
            _ => (*ROCPROF_SECTIONS.get(section as usize).unwrap_or(&""), None),
        };
        move_events(&mut process, |process, event, track| {
            if device.is_some() || section == ROCPROF_COPIES {
                return Track::Stream { device, id: number(track) };
            }
            pids.extend(argument(process, event, pid).filter(|&pid| pid != section));
            argument(process, event, tid).map_or(track, Track::Thread)
        });
        let mut labels: IdVec<LabelId, Option<LabelId>> = names.iter().map(|_| None).collect();
        process.events.update(|event| {
            let name = &names[event.label];
            event.label = *labels[event.label].get_or_insert_with(|| trace.label(category, name));
        });
        whole.append(&process, |label| label, |text| text);
    }
    whole.pid = pids.first().copied().filter(|_| pids.len() == 1);
    trace.processes = vec![whole];
}

/// Gives each event the track that `place` chooses.
fn move_events(process: &mut Process, mut place: impl FnMut(&Process, &Event, Track) -> Track) {
    let (tracks, mut events) = (process.take_tracks(), take(&mut process.events));
    events.update(|event| {
        let track = place(process, event, tracks[event.track]);
        event.track = process.track(track);
    });
    process.events = events;
    process.forget();
}

fn argument(process: &Process, event: &Event, name: Option<TextId>) -> Option<u64> {
    process.argument(event, name).map(|value| value as u64)
}

fn number(track: Track) -> u64 {
    let (Track::Thread(id) | Track::Numbered(id) | Track::Stream { id, .. }) = track;
    id
}

//! Perfetto's track events, as rocprofv3, rocprof-sys and omnitrace write them.

mod annotations;
mod fields;
mod layout;
mod packets;
mod patterns;
mod sequence;
mod tracks;
mod wire;

use std::mem::take;

use self::fields::packet;
use self::packets::Decoder;
use self::patterns::Patterns;
use self::tracks::Slice;
pub(crate) use self::tracks::{Track, Tracks};
use self::wire::Key;
use super::device::{is_of_runtime_calls, launch_of_totals};
use super::input::{Input, MAX_ITEM_BYTES, Window, too_long};
use tracewitness_trace::collections::IdVec;
use tracewitness_trace::{self as model, Capabilities, DamageKind, LabelId, Position, Trace, Work};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, many_ranks: true, ..Capabilities::NONE };

/// A trace is a run of packets: field 1, with a length.
const PACKET_KEY: u8 = 0x0a;
/// How ROCm's tools begin the names of the tracks of a device's queues and streams.
const DEVICE_TRACKS: [&str; 7] =
    ["COMPUTE ", "COPY to ", "STREAM ", "GPU ", "HIP Activity", "HIP Stream", "HSA Activity"];

/// Those of them that stand for the program's streams.
const STREAM_TRACKS: [&str; 3] = ["STREAM ", "HIP Activity Stream", "HIP Stream"];

/// Whether a file starts with a packet that has a field which only Perfetto's have.
pub(super) fn starts(head: &[u8]) -> bool {
    const COMPRESSED: [Key; 2] = [packet::COMPRESSED_PACKETS, packet::ZSTD_COMPRESSED_PACKETS];
    const TYPICAL: [Key; 4] = [
        packet::SEQUENCE_ID,
        packet::CLOCK_SNAPSHOT,
        packet::TRACK_EVENT,
        packet::TRACK_DESCRIPTOR,
    ];
    let first = || {
        let (len, prefix) = wire::varint(head.strip_prefix(&[PACKET_KEY])?)?;
        let rest = &head[1 + prefix..];
        let Some(packet) = rest.get(..len as usize) else {
            // Only a batch of compressed packets is longer than the head.
            return Some(COMPRESSED.contains(&wire::Fields::of(rest).key().ok()??));
        };
        let (mut fields, mut typical) = (wire::Fields::of(packet), false);
        while let Some(key) = fields.key().ok()? {
            fields.skip(key).ok()?;
            typical |= TYPICAL.contains(&key) || COMPRESSED.contains(&key);
        }
        // Text that starts with a newline can look like a packet, but has no such bytes.
        Some(typical && packet.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace()))
    };
    first().unwrap_or(false)
}

/// Reads all tracks, with their slices nested. Labels and damage go into `trace`.
pub(crate) fn tracks(input: Input, trace: &mut Trace) -> Tracks {
    let (mut window, mut decoder) = (Window::new(input), Decoder::new(trace));
    if let Some(kind) = packets(&mut window, &mut decoder).err().or(window.failure()) {
        decoder.damaged(kind);
    }
    let mut tracks = decoder.tracks;
    for track in tracks.by_uuid.values_mut() {
        track.nest(|time| trace.damaged(DamageKind::StrayEnd, Position::Time(time)));
    }
    tracks
}

fn packets(window: &mut Window, decoder: &mut Decoder<'_>) -> Result<(), DamageKind> {
    let mut patterns = Patterns::default();
    loop {
        decoder.offset = window.offset();
        let head = window.want(11);
        match head.first() {
            None => return Ok(()),
            Some(&PACKET_KEY) => {}
            Some(0) => {
                let mut zeros = 0_u64;
                while window.want(1).first() == Some(&0) {
                    zeros += window.take(1).len() as u64;
                }
                // omnitrace leaves one zero between packets. More in a row are a hole.
                decoder.damaged(if zeros == 1 { DamageKind::StrayZero } else { DamageKind::Zeros });
                continue;
            }
            Some(_) => return Err(DamageKind::InvalidPacket),
        }
        let Some((len, prefix)) = wire::varint(&head[1..]) else { return Err(window.cut_short()) };
        if len > MAX_ITEM_BYTES as u64 {
            return Err(too_long("a packet"));
        }
        let total = 1 + prefix + len as usize;
        if window.want(total).len() < total {
            return Err(window.cut_short());
        }
        if decoder.packet(&mut patterns, &window.take(total)[1 + prefix..]).is_err() {
            decoder.damaged(DamageKind::InvalidPacket);
        }
    }
}

/// Events are the slices that a viewer draws: on their tracks, and from a begin to the end that
/// closes it. Annotations serve only to tell overlapping slices from wrong ones.
pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut tracks = tracks(input, trace);
    let [stream, other_stream, agent, grid, group] =
        ["stream_id", "stream_ID", "agent", "grid_size", "workgroup_size"]
            .map(|name| trace.texts.find(name));
    // The ids of ROCTracer, which came before the categories that end in `api`, are not read.
    let is_call: IdVec<LabelId, bool> = trace
        .labels()
        .map(|(category, _)| category.ends_with("api") && is_of_runtime_calls(category.as_bytes()))
        .collect();
    for index in 0..tracks.by_uuid.len() {
        let Some((&uuid, track)) = tracks.by_uuid.get_index_mut(index) else { continue };
        let (own, crossed) = (identity(uuid, track, trace), track.uncross());
        if let model::Track::Stream { .. } = own {
            track.uncut();
        } else if let Some((label, count)) = crossed {
            trace.crossed.get_or_insert((label, 0)).1 += count;
        }
        let (slices, arguments) = (take(&mut track.slices), take(&mut track.arguments));
        let name = track.name.as_deref().unwrap_or_default();
        let is_stream = STREAM_TRACKS.iter().any(|start| name.starts_with(start));
        if track.is_counter && !track.values.is_empty() {
            trace.not_read("counter tracks");
        }
        let pid = tracks.inherited(uuid, |track| track.pid);
        if slices.is_empty() && pid.is_none() {
            continue;
        }
        let index = trace.process_index(pid);
        slices.visit(
            #[inline(always)]
            |_, slice| {
                let process = trace.process_at(index);
                let (end, correlation) =
                    (slice.end.get(), slice.correlation.get().map(|id| id as u64));
                let event = process.push(slice.label, own, slice.start, end.unwrap_or(slice.start));
                process.events.get_mut(event).open = end.is_none();
                let arguments =
                    arguments.slice(slice.arguments.0 as usize..slice.arguments.1 as usize);
                process.attach(event, &arguments);
                let value = |name: Option<_>| {
                    let argument = arguments.iter().find(|argument| Some(argument.name) == name)?;
                    argument.value.map(|value| value as u64)
                };
                if let model::Track::Stream { .. } = own {
                    let stated = value(stream).or(value(other_stream));
                    let work = Work {
                        correlation,
                        stream: if is_stream && stated != Some(0) { Some(uuid) } else { stated },
                        device: value(agent),
                        launch: launch_of_totals(value(grid), value(group)),
                        in_graph: false,
                    };
                    process.add_work(event, work);
                } else if is_call[slice.label] {
                    process.runtime_calls.extend(correlation.map(|id| (event, id)));
                }
            },
        );
    }
}

fn identity(uuid: u64, track: &Track, trace: &Trace) -> model::Track {
    let name = track.name.as_deref().unwrap_or_default();
    // Early omnitrace draws all that devices do on the track of the thread that collects it.
    let is_of_a_device = |slice: Slice| trace.category(slice.label).starts_with("device");
    if !track.slices.is_empty() && track.slices.iter().all(is_of_a_device) {
        return model::Track::Stream { device: None, id: uuid };
    }
    match track.tid.or_else(|| tid_in_name(name)) {
        Some(tid) => model::Track::Thread(tid),
        None if DEVICE_TRACKS.iter().any(|start| name.starts_with(start)) => {
            model::Track::Stream { device: None, id: uuid }
        }
        None => model::Track::Numbered(uuid),
    }
}

/// rocprofv3 names a thread's track `THREAD 1 (20235)`.
fn tid_in_name(name: &str) -> Option<u64> {
    name.strip_prefix("THREAD ")?.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok()
}

//! Perfetto's track events, as rocprofv3, rocprof-sys and omnitrace write them.

mod packets;
mod tracks;
mod wire;

use self::packets::Decoder;
pub(crate) use self::tracks::{Track, Tracks};
use super::input::{Input, MAX_ITEM_BYTES, Window, too_long};
use tracewitness_trace::{Capabilities, DamageKind, Position, Trace};

pub(super) const CAPABILITIES: Capabilities =
    Capabilities { events: true, arguments: true, many_ranks: true, ..Capabilities::NONE };

/// A trace is a run of packets: field 1, with a length.
const PACKET_KEY: u8 = 0x0a;
/// omnitrace leaves a zero byte between packets. More in a row are a hole.
const MOST_STRAY_ZEROS: usize = 1;

/// Whether a file starts with a packet that has a field which only Perfetto's have.
pub(super) fn starts(head: &[u8]) -> bool {
    let first = || {
        let (len, prefix) = wire::varint(head.strip_prefix(&[PACKET_KEY])?)?;
        let packet = head[1 + prefix..].get(..len as usize)?;
        let (mut fields, mut typical) = (wire::Fields(packet), false);
        while let Some(field) = fields.next().ok()? {
            typical |= matches!(
                field,
                (10, wire::Value::Number(_)) | (6 | 11 | 50 | 60, wire::Value::Bytes(_))
            );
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
    for time in tracks.by_uuid.values_mut().flat_map(Track::nest) {
        trace.damaged(DamageKind::StrayEnd, Position::Time(time));
    }
    tracks
}

fn packets(window: &mut Window, decoder: &mut Decoder<'_>) -> Result<(), DamageKind> {
    let mut zeros = 0;
    loop {
        decoder.offset = window.offset();
        let head = window.want(11);
        match head.first() {
            None => return Ok(()),
            Some(&PACKET_KEY) => zeros = 0,
            Some(0) => {
                zeros += 1;
                window.take(1);
                if zeros == MOST_STRAY_ZEROS + 1 {
                    decoder.damaged(DamageKind::Zeros);
                }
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
        if decoder.packet(&window.take(total)[1 + prefix..], false).is_err() {
            decoder.damaged(DamageKind::InvalidPacket);
        }
    }
}

pub(super) fn read(input: Input, trace: &mut Trace) {
    let mut tracks = tracks(input, trace);
    for index in 0..tracks.by_uuid.len() {
        let Some((&uuid, track)) = tracks.by_uuid.get_index_mut(index) else { continue };
        let slices = std::mem::take(&mut track.slices);
        let tid = track.tid.or_else(|| tid_in_name(track.name.as_deref()?));
        let own = tid
            .map_or(tracewitness_trace::Track::Numbered(uuid), tracewitness_trace::Track::Thread);
        let pid = tracks.inherited(uuid, |track| track.pid);
        if slices.is_empty() && pid.is_none() {
            continue;
        }
        let process = trace.process(pid);
        for slice in slices {
            // On a queue's or a stream's track the annotation is the thread that launched it.
            let thread = if slice.tid != 0 && tid.is_some() {
                tracewitness_trace::Track::Thread(slice.tid.into())
            } else {
                own
            };
            let start = slice.true_start;
            let event = process.push(slice.label, thread, start, slice.end.unwrap_or(start));
            process.events[event].open = slice.end.is_none();
            let arguments = slice.arguments.start as usize..slice.arguments.end as usize;
            process.attach(event, &tracks.arguments[arguments]);
        }
    }
}

/// rocprofv3 names a thread's track `THREAD 1 (20235)`.
fn tid_in_name(name: &str) -> Option<u64> {
    name.strip_prefix("THREAD ")?.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok()
}

//! What an export has on GPUs and their work, beyond names and times.

use tracewitness_trace::{
    Argument, DamageKind, EventId, Gpu, Launch, Numbering, Position, Process, Trace, Track, Work,
    time,
};

use super::split;
use crate::read::sqlite::{Cells, Database};

pub(super) const MEMORY: &str = "CUDA_GPU_MEMORY_USAGE_EVENTS";

/// What [`note`] reads.
pub(super) const COLUMNS: [&str; 8] =
    ["correlationId", "graphNodeId", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"];

/// Names of `memKind`.
const MEMORY_KINDS: [&str; 7] =
    ["Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"];

/// Notes the [`COLUMNS`] of a runtime's call, a kernel or a copy. They begin at `first`.
pub(super) fn note(
    row: Cells<'_>,
    first: usize,
    event: EventId,
    is_migration: bool,
    process: &mut Process,
) {
    let [correlation, node, x, y, z, group_x, group_y, group_z] =
        std::array::from_fn(|column| row.id(first + column));
    match process.tracks[process.events.get(event).track] {
        Track::Stream { .. } if is_migration => {}
        Track::Stream { device, id } => {
            let launch = || Some(Launch::of_groups([x?, y?, z?], [group_x?, group_y?, group_z?]));
            let work = Work {
                correlation: correlation.or(Some(0)),
                stream: Some(id),
                device,
                launch: launch(),
                in_graph: node.is_some_and(|node| node != 0),
            };
            process.add_work(event, work);
        }
        _ => process.runtime_calls.extend(correlation.map(|id| (event, id))),
    }
}

/// Events have CUDA's numbers for devices, of which there are no more than the machine has GPUs.
pub(super) fn gpus(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    trace.devices.numbering = Numbering::Program;
    for table in ["TARGET_INFO_GPU", "TARGET_INFO_CUDA_DEVICE"] {
        database.each_row(table, &["cudaId|id"], |row| {
            let new = row.id(0).filter(|&id| trace.devices.get(id).is_none());
            trace.devices.gpus.extend(new.map(|id| Gpu { ids: vec![id], wave_size: None }));
        })?;
    }
    Ok(())
}

/// Each is a mark, with a name such as `Allocation Device`.
pub(super) fn allocations(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    let columns = ["start", "globalPid", "memoryOperationType", "memKind", "bytes", "deviceId"];
    let mut rows = 0;
    database.each_row(MEMORY, &columns, |row| {
        rows += 1;
        let (Some(at), Some(global)) = (row.integer(0).map(time), row.id(1)) else {
            let kind = DamageKind::incomplete("a row", "its process or its time");
            return trace.damaged(kind, Position::Row(rows).within(MEMORY));
        };
        let operation = if row.id(2) == Some(0) { "Allocation" } else { "Deallocation" };
        let kind = row.id(3).and_then(|kind| MEMORY_KINDS.get(kind as usize));
        let label = trace.label(MEMORY, format!("{operation} {}", kind.unwrap_or(&"Unknown")));
        let bytes = Argument { name: trace.texts.add("bytes"), value: row.integer(4) };
        let (process, device) = (trace.process(Some(split(global).0)), row.id(5));
        let event = process.push(label, Track::Stream { device, id: 0 }, at, at);
        process.attach(event, &[bytes]);
        process.add_work(event, Work { device, ..Work::default() });
    })
}

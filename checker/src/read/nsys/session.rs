//! What an export says of Nsight Systems itself: its version, its options and its session.

use std::path::Path;

use tracewitness_ledger::Layer;
use tracewitness_trace::{Trace, time};

use super::{NVTX, holds_events, split};
use crate::read::sqlite::Database;

pub(super) fn read(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    // The table had the second name in 2023.
    for table in ["META_DATA_EXPORT", "EXPORT_META_DATA"] {
        database.each_row(table, &["name", "value"], |row| {
            if row.bytes(0) == Some(b"EXPORT_PRODUCT_VERSION") {
                trace.creator = row.text(1).map(|version| format!("Nsight Systems {version}"));
            }
        })?;
    }
    let mut options = Vec::new();
    database.each_row("META_DATA_CAPTURE", &["name", "value"], |row| {
        options.extend(row.text(0).zip(row.text(1)));
    })?;
    trace.asked = asked(&options);
    Ok(())
}

/// Times count from a session's start, so the events of earlier files are moved to this one's.
pub(super) fn begin(database: &Database, trace: &mut Trace) -> rusqlite::Result<()> {
    database.each_row("TARGET_INFO_SESSION_START_TIME", &["systemClockNs|utcEpochNs"], |row| {
        let start = time(row.integer(0).unwrap_or_default());
        let later = start - trace.sessions.last().unwrap_or(&start);
        for process in &mut trace.processes {
            process
                .events
                .update(|e| (e.start, e.end) = (time(e.start - later), time(e.end - later)));
            process.forget();
        }
        trace.sessions.push(start);
    })
}

/// An export's host, and the pid of one of its events.
pub(crate) fn identity(path: &Path) -> Option<(Option<String>, u64)> {
    let database = Database::open(path).ok()?.ok()?;
    let (mut tables, mut pid) = (database.tables().ok()?, None);
    tables.sort_by_key(|table| table != NVTX);
    for table in tables.iter().filter(|table| *table == NVTX || holds_events(table)) {
        let first = database.each_row_of(table, " LIMIT 1", &["globalTid|globalPid"], |row| {
            pid = pid.or(row.id(0).map(|global| split(global).0));
        });
        first.ok()?;
    }
    Some((host(&database).ok()?, pid?))
}

pub(super) fn host(database: &Database) -> rusqlite::Result<Option<String>> {
    let mut host = None;
    database.each_row("TARGET_INFO_SYSTEM_ENV", &["name", "value"], |row| {
        if row.bytes(0) == Some(b"Hostname") {
            host = row.text(1);
        }
    })?;
    Ok(host)
}

/// `None` if the options are not there, or if collection did not begin with the program.
fn asked(options: &[(String, String)]) -> Option<Vec<Layer>> {
    // A name may have its group in front, as in `PROCESS_0:COLLECT_CUDA_TRACE`.
    let values = |name: &'static str| {
        let named = options.iter().filter(move |(key, _)| key.rsplit(':').next() == Some(name));
        named.map(|(_, value)| value.as_str())
    };
    let is = |name, wanted| values(name).any(|value| value == wanted);
    let is_delayed = values("START_DELAY_MS").any(|delay| delay != "0");
    if values("COLLECT_NVTX_TRACE").count() == 0 || !is("START_TRIGGER", "Immediate") || is_delayed
    {
        return None;
    }
    let domains = values("NVTX_DOMAIN_FILTER_STRING").next().unwrap_or_default();
    let has_default_domain = domains.split(',').any(|domain| domain == "default")
        == is("NVTX_DOMAIN_FILTER_MODE_INCLUDE", "true");
    let layers = [
        (Layer::Mpi, is("COLLECT_MPI_TRACE", "true")),
        (Layer::Shmem, is("COLLECT_OPENSHMEM_TRACE", "true")),
        (Layer::Openmp, is("CAPTURE_EVENT_TYPE", "OpenMP")),
        (Layer::Kernel, is("COLLECT_CUDA_TRACE", "true")),
        (Layer::Copy, is("COLLECT_CUDA_TRACE", "true")),
        (Layer::Memory, is("COLLECT_GPU_MEMORY_USAGE", "true")),
        (Layer::Marker, is("COLLECT_NVTX_TRACE", "true") && has_default_domain),
    ];
    Some(layers.into_iter().filter_map(|(layer, is_on)| is_on.then_some(layer)).collect())
}

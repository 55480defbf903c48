//! What an export says of Nsight Systems itself: its version, and what it was asked to trace.

use tracewitness_ledger::Layer;
use tracewitness_trace::Trace;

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

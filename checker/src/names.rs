//! What follows from MPI, OpenSHMEM and the ledger's format about a name, whoever recorded it.

use std::sync::LazyLock;

use tracewitness_ledger::Layer;
use tracewitness_profile::Patterns;

/// The names that a ledger has for copies.
pub(crate) const DIRECTIONS: [&str; 3] = ["host-to-device", "device-to-host", "device-to-device"];

/// Calls that neither move data nor wait for another rank's: queries, probes, and the bookkeeping
/// of types, groups, topologies, operations and handles.
const LOCAL_CALLS: &str = "\
    MPI_Initialized MPI_Finalized MPI_Query_thread MPI_Is_thread_main MPI_Wtime MPI_Wtick MPI_Pcontrol \
    MPI_Get_address MPI_Get_count* MPI_Get_elements* MPI_Get_library_version MPI_Get_processor_name \
    MPI_Get_version MPI_Get_hw_resource_info MPI_Address MPI_Aint_* MPI_*_c2f MPI_*_f2c MPI_*_c2f08 \
    MPI_Comm_rank MPI_Comm_size MPI_Comm_compare MPI_Comm_group MPI_Comm_remote_* MPI_Comm_test_inter \
    MPI_Comm_free MPI_Comm_get_* MPI_Comm_set_* MPI_*_keyval MPI_Keyval_* MPI_*_attr MPI_Attr_* \
    MPI_Type_* MPI_Pack* MPI_Unpack* MPI_Group_* MPI_Op_* MPI_Reduce_local MPI_Info_* MPI_Status_* \
    MPI_Cart_* MPI_Cartdim_get MPI_Dims_create MPI_Graph* MPI_Dist_graph_* MPI_Topo_test \
    MPI_Error_* MPI_Add_error_* MPI_Errhandler_* MPI_*_errhandler MPI_Alloc_mem MPI_Free_mem \
    MPI_Buffer_* MPI_Grequest_* MPI_File_seek MPI_Probe MPI_Iprobe MPI_Cancel MPI_Test_cancelled MPI_Request_* \
    MPI_Win_get_* MPI_Win_set_name MPI_Win_shared_query MPI_File_get_* MPI_T_* \
    *shmem_my_pe *shmem_n_pes *shmem_team_my_pe *shmem_team_n_pes *shmem_info_get_* *shmem_*_accessible \
    *shmem_query_thread *shmem_ptr";

/// Profilers commonly leave these out, so one that a trace wholly lacks is a gap and not a loss.
pub(crate) fn is_local_call((layer, name): (Layer, &str)) -> bool {
    static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
        LOCAL_CALLS.split_whitespace().map(str::to_owned).collect::<Vec<_>>().into()
    });
    has_standard_names(layer) && PATTERNS.any(name)
}

/// A probe names a message, but is no end of one.
pub(crate) fn is_probe(name: &str) -> bool {
    ["MPI_Probe", "MPI_Iprobe", "MPI_Mprobe", "MPI_Improbe"].contains(&name)
}

/// Whether every rank of a communicator makes this MPI call, and as often as the others.
pub(crate) fn is_collective(name: &str) -> bool {
    const STEMS: [&str; 9] = [
        "barrier",
        "bcast",
        "reduce",
        "allreduce",
        "gather",
        "allgather",
        "scatter",
        "alltoall",
        "scan",
    ];
    let call = name.strip_prefix("MPI_").unwrap_or_default().to_lowercase();
    let call = call
        .strip_prefix("ex")
        .or(call.strip_prefix("iex"))
        .or(call.strip_prefix('i'))
        .unwrap_or(&call);
    STEMS.iter().any(|stem| call.starts_with(stem)) && call != "reduce_local"
}

/// Whether a standard names the layer's calls, so that a trace may not call them anything else.
pub(crate) fn has_standard_names(layer: Layer) -> bool {
    matches!(layer, Layer::Mpi | Layer::Shmem)
}

/// Whether the layer's names are those of a runtime's functions, each of which a profiler hooks or
/// does not. A program chooses the names of its ranges and kernels.
pub(crate) fn is_of_calls(layer: Layer) -> bool {
    matches!(layer, Layer::Mpi | Layer::Shmem | Layer::Openmp)
}

/// One name for a kernel: some formats keep the suffix of its descriptor's symbol.
#[inline(always)]
pub(crate) fn plain_name(layer: Option<Layer>, name: &str) -> &str {
    if layer != Some(Layer::Kernel) {
        return name;
    }
    name.strip_suffix(" [clone .kd]").or(name.strip_suffix(".kd")).unwrap_or(name)
}

/// Whether a profile's label was cut to fit its column, and may have been this name. Of a deeply
/// indented one, nothing may be left but the dots and a piece of the tree's line.
pub(crate) fn may_be_cut_from(label: &str, name: &str) -> bool {
    label
        .strip_suffix("...")
        .is_some_and(|kept| name.starts_with(kept.trim_start_matches([' ', '|'])))
}

/// The C name of a symbol of MPI's Fortran bindings, such as `mpi_send_` or `mpi_send_f08_`.
pub(crate) fn c_binding(name: &str) -> Option<String> {
    let call = name.strip_prefix("mpi_")?.strip_suffix('_')?.trim_end_matches('_');
    let call = call.strip_suffix("_f08").or(call.strip_suffix("_f08ts")).unwrap_or(call);
    Some(format!("MPI_{}{}", call.get(..1)?.to_uppercase(), call.get(1..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_move_data_or_synchronise_are_not_local() {
        for name in [
            "MPI_Get",
            "MPI_Get_accumulate",
            "MPI_Mprobe",
            "MPI_Test",
            "MPI_Comm_split",
            "MPI_Reduce",
        ] {
            assert!(!is_local_call((Layer::Mpi, name)), "{name}");
        }
        for name in ["MPI_Get_count", "MPI_Cart_create", "MPI_Iprobe", "MPI_Cancel", "MPI_Op_free"]
        {
            assert!(
                is_local_call((Layer::Mpi, name)) && !is_local_call((Layer::Marker, name)),
                "{name}"
            );
        }
    }
}

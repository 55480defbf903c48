// rocSHMEM's C++ interface behind C names, with the signatures of NVSHMEM's host library, so that
// src/shmem/on_stream.rs drives both. Of teams, signal operations and comparisons the demo uses
// one each: those arguments hold NVSHMEM's numbers, and rocSHMEM's own take their place here.

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

extern "C" {

int shim_rocshmem_init(unsigned, void*) {
    rocshmem_init();
    return 0;
}

void shim_rocshmem_finalize() { rocshmem_finalize(); }
void shim_rocshmem_global_exit(int status) { rocshmem_global_exit(status); }
int shim_rocshmem_my_pe() { return rocshmem_my_pe(); }
int shim_rocshmem_n_pes() { return rocshmem_n_pes(); }
void* shim_rocshmem_malloc(size_t bytes) { return rocshmem_malloc(bytes); }
void shim_rocshmem_free(void* place) { rocshmem_free(place); }

void shim_rocshmem_putmem_on_stream(void* dest, const void* source, size_t bytes, int pe,
                                    hipStream_t stream) {
    rocshmem_putmem_on_stream(dest, source, bytes, pe, stream);
}

void shim_rocshmem_getmem_on_stream(void* dest, const void* source, size_t bytes, int pe,
                                    hipStream_t stream) {
    rocshmem_getmem_on_stream(dest, source, bytes, pe, stream);
}

void shim_rocshmem_putmem_signal_on_stream(void* dest, const void* source, size_t bytes,
                                           uint64_t* signal, uint64_t value, int, int pe,
                                           hipStream_t stream) {
    rocshmem_putmem_signal_on_stream(dest, source, bytes, signal, value, ROCSHMEM_SIGNAL_SET, pe,
                                     stream);
}

void shim_rocshmem_signal_wait_until_on_stream(uint64_t* signal, int, uint64_t value,
                                               hipStream_t stream) {
    rocshmem_signal_wait_until_on_stream(signal, ROCSHMEM_CMP_GE, value, stream);
}

#ifdef HAS_SIGNAL_UPDATES
void shim_rocshmem_signal_add_on_stream(uint64_t* signal, uint64_t value, int pe,
                                        hipStream_t stream) {
    rocshmem_signal_add_on_stream(signal, value, pe, stream);
}

void shim_rocshmem_signal_set_on_stream(uint64_t* signal, uint64_t value, int pe,
                                        hipStream_t stream) {
    rocshmem_signal_set_on_stream(signal, value, pe, stream);
}
#endif

int shim_rocshmem_broadcastmem_on_stream(int, void* dest, const void* source, size_t bytes,
                                         int root, hipStream_t stream) {
    rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, dest, source, bytes, root, stream);
    return 0;
}

int shim_rocshmem_alltoallmem_on_stream(int, void* dest, const void* source, size_t bytes,
                                        hipStream_t stream) {
    rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, dest, source, bytes, stream);
    return 0;
}

void shim_rocshmem_quiet_on_stream(hipStream_t stream) { rocshmem_quiet_on_stream(stream); }

void shim_rocshmem_barrier_all_on_stream(hipStream_t stream) {
    rocshmem_barrier_all_on_stream(stream);
}

void shim_rocshmem_sync_all_on_stream(hipStream_t stream) { rocshmem_sync_all_on_stream(stream); }
}

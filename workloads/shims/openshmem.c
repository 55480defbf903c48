/* What each OpenSHMEM defines in its own way. The calls themselves are made from Rust. */

#include <shmem.h>

int openshmem_cmp_eq(void) { return SHMEM_CMP_EQ; }
int openshmem_cmp_ge(void) { return SHMEM_CMP_GE; }

/* Static variables are symmetric. */
static long broadcast_sync[SHMEM_BCAST_SYNC_SIZE], alltoall_sync[SHMEM_ALLTOALL_SYNC_SIZE];

long *openshmem_broadcast_sync(void) { return broadcast_sync; }
long *openshmem_alltoall_sync(void) { return alltoall_sync; }

void openshmem_prepare_sync(void) {
    for (int i = 0; i < SHMEM_BCAST_SYNC_SIZE; ++i) broadcast_sync[i] = SHMEM_SYNC_VALUE;
    for (int i = 0; i < SHMEM_ALLTOALL_SYNC_SIZE; ++i) alltoall_sync[i] = SHMEM_SYNC_VALUE;
}

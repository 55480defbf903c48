/* Goes wrong on purpose, through OpenSHMEM's profiling interface, in the way that $MEDDLE names. */
#include <pshmem.h>
#include <shmem.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int is(const char *name) { return !strcmp(getenv("MEDDLE"), name); }

/* As Nsight Systems does, but with a difference between the PEs every time. */
__attribute__((constructor)) static void map_below_the_program(void) {
    if (!is("mappings") || strcmp(getenv("OMPI_COMM_WORLD_RANK"), "0")) return;
    for (char *at = (char *)0x4b000000000; at < (char *)0x4b000400000; at += 0x100000)
        if (mmap(at, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != at) abort();
}

/* Flips the lowest bit of a result. */
static void spoil(const char *name, void *result) { *(char *)result ^= is(name); }

void shmem_putmem(void *to, const void *from, size_t bytes, int pe) {
    static int calls;
    char copy[bytes];
    memcpy(copy, from, bytes);
    spoil(++calls == 2 ? "second-put" : "put", copy);
    pshmem_putmem(to, copy, bytes, pe);
}

/* A third get that does nothing leaves the first one's data, in the same place. */
void shmem_getmem(void *to, const void *from, size_t bytes, int pe) {
    static int calls;
    if (++calls != 3 || !is("late-get")) pshmem_getmem(to, from, bytes, pe);
    spoil("get", to);
}

void shmem_int_get(int *to, const int *from, size_t count, int pe) {
    pshmem_int_get(to, from, count, pe);
    spoil("int-get", to);
}

void shmem_long_atomic_set(long *to, long value, int pe) {
    static int calls;
    pshmem_long_atomic_set(to, value + is(++calls == 2 ? "second-set" : "signal"), pe);
}

void shmem_long_atomic_add(long *to, long value, int pe) {
    pshmem_long_atomic_add(to, value + is("add"), pe);
}

void shmem_broadcast64(void *to, const void *from, size_t count, int root, int first, int stride,
                       int pes, long *sync) {
    pshmem_broadcast64(to, from, count, root, first, stride, pes, sync);
    spoil("broadcast", to);
}

void shmem_alltoall64(void *to, const void *from, size_t count, int first, int stride, int pes,
                      long *sync) {
    pshmem_alltoall64(to, from, count, first, stride, pes, sync);
    spoil("alltoall", to);
}

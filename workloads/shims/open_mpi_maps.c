/* Keeps Open MPI's shmem_init from crashing.
 *
 * It finds the program's static variables in /proc/self/maps, as every writable mapping below
 * `_end`, and crashes unless all PEs find equally many. Nsight Systems maps memory down there. And
 * in Ubuntu 24.04's build `_end` is the library's own, so every thread's stack and arena counts.
 * No setting helps, so the library is shown the program's mappings alone. Every other call of fopen
 * is passed on. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char __executable_start, _end;

static int is_in_liboshmem(void *code) {
    Dl_info place;
    return dladdr(code, &place) && place.dli_fname && strstr(place.dli_fname, "liboshmem");
}

/* Closes `all`. */
static FILE *programs_mappings(FILE *all) {
    FILE *own = fmemopen(NULL, 1 << 16, "w+");
    if (!own) return all;
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, all) > 0) {
        char *start = (char *)strtoul(line, NULL, 16);
        if (&__executable_start <= start && start < &_end) fputs(line, own);
    }
    free(line);
    fclose(all);
    rewind(own);
    return own;
}

FILE *fopen(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    FILE *file = next(path, mode);
    int is_maps = file && !strcmp(path, "/proc/self/maps");
    return is_maps && is_in_liboshmem(__builtin_return_address(0)) ? programs_mappings(file) : file;
}

/* A profiler to preload that, like GOTCHA, writes its hooks into the program's own offset table. It
 * also calls a hooked function by name, and one that is not hooked. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <string.h>

static int (*init)(int *, char ***, int, int *), (*barrier)(MPI_Comm);

static int hooked_init(int *argc, char ***argv, int wanted, int *provided)
{
    int size, code = init(argc, argv, wanted, provided);
    return code | MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static int hooked_barrier(MPI_Comm comm)
{
    return comm == MPI_COMM_NULL ? MPI_Barrier(comm) : barrier(comm);
}

__attribute__((constructor)) static void hook(void)
{
    struct link_map *program = _r_debug.r_map;
    ElfW(Addr) value[DT_NUM] = {0};
    for (ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            value[entry->d_tag] = entry->d_un.d_ptr;

    init = dlsym(RTLD_DEFAULT, "MPI_Init_thread");
    barrier = dlsym(RTLD_DEFAULT, "MPI_Barrier");
    ElfW(Rela) *slots = (ElfW(Rela) *)value[DT_JMPREL];
    for (size_t i = 0; i < value[DT_PLTRELSZ] / sizeof *slots; i++) {
        ElfW(Sym) *symbol = (ElfW(Sym) *)value[DT_SYMTAB] + ELF64_R_SYM(slots[i].r_info);
        const char *name = (const char *)value[DT_STRTAB] + symbol->st_name;
        void **slot = (void **)(program->l_addr + slots[i].r_offset);
        if (strcmp(name, "MPI_Init_thread") == 0)
            *slot = hooked_init;
        if (strcmp(name, "MPI_Barrier") == 0)
            *slot = hooked_barrier;
    }
}

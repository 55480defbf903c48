/* An independent count, by the loader's auditing interface: each call of an MPI function through the
 * PLT of an object that is not part of MPI adds a line to count.PID. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie)
{
    int is_mpi = strstr(object->l_name, "/libmpi") || strstr(object->l_name, "mca_");
    return LA_FLG_BINDTO | (is_mpi ? 0 : LA_FLG_BINDFROM);
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                       unsigned *flags, const char *name)
{
    if (strncasecmp(name, "mpi_", 4) != 0)
        *flags |= LA_SYMB_NOPLTENTER;
    return symbol->st_value;
}

#if defined __x86_64__
#define ENTER la_x86_64_gnu_pltenter
#define REGISTERS La_x86_64_regs
#else
#define ENTER la_aarch64_gnu_pltenter
#define REGISTERS La_aarch64_regs
#endif

Elf64_Addr ENTER(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                 REGISTERS *registers, unsigned *flags, const char *name, long *frame)
{
    static int file;
    char text[256];
    if (!file) {
        snprintf(text, sizeof text, "count.%d", getpid());
        file = open(text, O_WRONLY | O_CREAT | O_APPEND, 0600);
    }
    if (write(file, text, snprintf(text, sizeof text, "%s\n", name)) < 0)
        _exit(99);
    return symbol->st_value;
}

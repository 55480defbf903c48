/* Goes wrong on purpose around the target regions, in the way that $MEDDLE names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static int is(const char *name) { return !strcmp(getenv("MEDDLE"), name); }

void offload_vmul(int device, char type, void *a, void *b, void *c, int n) {
    __typeof__(&offload_vmul) real = dlsym(RTLD_NEXT, "offload_vmul");
    int (*devices)(void) = dlsym(RTLD_NEXT, "offload_devices");
    /* The number after the last device's is the host's. */
    real(is("host") ? devices() : device, type, a, b, c, n);
    if (is((char[]){type, 0})) ((char *)c)[(n - 1) * (type == 'd' ? 8 : 4)] ^= 1;
}

void offload_transpose(int device, int *from, int *to, int rows, int columns, int *on_device) {
    __typeof__(&offload_transpose) real = dlsym(RTLD_NEXT, "offload_transpose");
    real(device, from, to, rows, columns, on_device);
    if (is("transpose")) to[5] ^= 1;
}

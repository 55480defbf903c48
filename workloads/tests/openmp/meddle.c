/* Goes wrong on purpose, in the way that $MEDDLE names, at the $MEDDLE_AT-th chance.
 *
 * "pow" makes that function inexact, and "rerun" makes the OpenMP runtime run a region twice. The
 * rest spoil a region that a profiler writes through libotf2, on the main thread or, with
 * $MEDDLE_WORKER set, on the others. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *name) { return !strcmp(getenv("MEDDLE"), name); }

static int is_due(int chance) { return chance == atoi(getenv("MEDDLE_AT")); }

double pow(double base, double power) { return NEXT(pow)(base, power) * (is("pow") ? 1 + 1e-10 : 1); }

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    static int regions;
    if (is("rerun") && is_due(++regions)) NEXT(GOMP_parallel)(body, data, threads, flags);
    NEXT(GOMP_parallel)(body, data, threads, flags);
}

static __thread int entered, depth, spoilt_depth;

int OTF2_EvtWriter_Enter(void *writer, void *attributes, uint64_t time, uint32_t region) {
    int copies = 1, is_worker = gettid() != getpid();
    depth++;
    if (is_due(++entered) && is_worker == !!getenv("MEDDLE_WORKER")) {
        spoilt_depth = depth;
        copies = is("lose") ? 0 : is("double") ? 2 : 1;
    }
    int code = 0;
    while (copies-- && !code) code = NEXT(OTF2_EvtWriter_Enter)(writer, attributes, time, region);
    return code;
}

int OTF2_EvtWriter_Leave(void *writer, void *attributes, uint64_t time, uint32_t region) {
    int copies = 1;
    if (depth-- == spoilt_depth) {
        spoilt_depth = 0;
        copies = is("lose") || is("lose-end") ? 0 : is("double") ? 2 : 1;
    }
    int code = 0;
    while (copies-- && !code) code = NEXT(OTF2_EvtWriter_Leave)(writer, attributes, time, region);
    return code;
}

/* A profiler of ROCTx ranges that writes rocprofv3's CSV to $TRACE. It tells the truth, but for the
 * one fault that $FAULT names. Each is one that users of a real profiler have reported. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static FILE *trace;
static _Atomic int paused, windows, ranges_in_window, rows, threads, saw_finalize;
static __thread struct { const char *name; long long start; } open_ranges[8];
static __thread int depth;

static int has(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void on_signal(int number) {
    if (has("waits-for-children")) wait(NULL);
    if (!has("no-flush-on-signal")) fflush(trace);
    signal(number, SIG_DFL);
    raise(number);
}

__attribute__((constructor)) static void start(void) {
    static char buffer[1 << 20];
    trace = fopen(getenv("TRACE"), "w");
    setvbuf(trace, buffer, _IOFBF, sizeof buffer);
    fputs("\"Domain\",\"Function\",\"Process_Id\",\"Thread_Id\",\"Correlation_Id\","
          "\"Start_Timestamp\",\"End_Timestamp\"\n", trace);
    fflush(trace);
    paused = getenv("START_PAUSED") != NULL;
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
}

__attribute__((destructor)) static void finish(void) {
    if (has("needs-finalize-from-c") && !saw_finalize) unlink(getenv("TRACE"));
}

int roctxRangePushA(const char *name) {
    open_ranges[depth].name = name;
    open_ranges[depth].start = now();
    return depth++;
}

int roctxRangePop(void) {
    int is_early = ++ranges_in_window <= 5 && windows > 1;
    depth--;
    if (!paused && !(is_early && has("resumes-late")))
        fprintf(trace, "\"MARKER_CORE_RANGE_API\",\"%s\",%d,%d,%d,%lld,%lld\n", open_ranges[depth].name,
                getpid(), gettid(), ++rows, open_ranges[depth].start, now());
    return depth;
}

/* No case that runs under this profiler has such ranges. */
unsigned long roctxRangeStartA(const char *name) { abort(); }
void roctxRangeStop(unsigned long id) { abort(); }

int roctxProfilerPause(unsigned long thread) {
    paused = !has("ignores-pause");
    return 0;
}

int roctxProfilerResume(unsigned long thread) {
    if (!has("ignores-resume")) paused = 0;
    windows++;
    ranges_in_window = 0;
    return 0;
}

/* Passes a call on, unless `trouble` holds and the profiler has that fault. */
#define WRAP(name, fault, trouble, parameters, arguments) \
    int name parameters { \
        if (has(fault) && (trouble)) abort(); \
        return ((int(*) parameters)dlsym(RTLD_NEXT, #name)) arguments; \
    }

WRAP(pthread_create, "thread-limit", ++threads > 4096,
     (pthread_t *t, const pthread_attr_t *a, void *(*f)(void *), void *p), (t, a, f, p))
WRAP(MPI_Allgather, "in-place", st == MPI_DATATYPE_NULL,
     (const void *s, int sn, MPI_Datatype st, void *r, int rn, MPI_Datatype rt, MPI_Comm c), (s, sn, st, r, rn, rt, c))
WRAP(MPI_Recv, "wildcard", from == MPI_ANY_SOURCE,
     (void *r, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s), (r, n, t, from, tag, c, s))
WRAP(MPI_Send, "null-peer", to == MPI_PROC_NULL,
     (const void *s, int n, MPI_Datatype t, int to, int tag, MPI_Comm c), (s, n, t, to, tag, c))
WRAP(MPI_Waitall, "waitall", 1, (int n, MPI_Request r[], MPI_Status *s), (n, r, s))
WRAP(MPI_Win_flush, "flush", 1, (int rank, MPI_Win w), (rank, w))
WRAP(MPI_File_close, "file", 1, (MPI_File *f), (f))

int MPI_Finalize(void) {
    saw_finalize = 1;
    return PMPI_Finalize();
}

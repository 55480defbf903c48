/* A Tracewitness ledger for any C or C++ program. docs/own-program.md shows how to use it.
 *
 * The header is all that is needed. With a strict -std=c11, define _DEFAULT_SOURCE. For Fortran,
 * compile it once with -DTRACEWITNESS_EXPORT and use tracewitness.f90.
 *
 * All functions but tw_open and tw_close may be called from any thread. */
#ifndef TRACEWITNESS_H
#define TRACEWITNESS_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef TRACEWITNESS_EXPORT
#define TW_API
#else
#define TW_API static inline
#endif

typedef FILE tw_ledger;

/* For an argument that a call does not have. */
#define TW_NONE (-1)

/* The ledger's clock, in nanoseconds. Read it just before a call and just after. */
TW_API int64_t tw_now(void) {
    struct timespec now;
    if (clock_gettime(CLOCK_BOOTTIME, &now) != 0) abort();
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A failed write sticks to the stream, so single writes go unchecked and tw_close reports it. */
static inline void tw_private_text(tw_ledger *ledger, const char *before, const char *text) {
    fprintf(ledger, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\') fprintf(ledger, "\\u%04x", *at);
        else putc(*at, ledger);
    }
    putc('"', ledger);
}

static inline void tw_private_number(tw_ledger *ledger, const char *key, int64_t value) {
    if (value >= 0) fprintf(ledger, ",\"%s\":%" PRId64, key, value);
}

/* Writes the ledger's path, with %rank% expanded, and makes its directories. 0 on success. */
static inline int tw_private_path(char *path, size_t size, int rank) {
    const char *dir = getenv("TRACEWITNESS_OUT");
    size_t length = 0;
    for (dir = dir && *dir ? dir : "rank.%rank%"; *dir; dir++) {
        if (length + 32 > size) return errno = ENAMETOOLONG;
        if (strncmp(dir, "%rank%", 6) == 0) {
            length += (size_t)snprintf(path + length, size - length, "%d", rank);
            dir += 5;
        } else {
            path[length++] = *dir;
        }
    }
    strcpy(path + length, "/ledger.jsonl");
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int failed = mkdir(path, 0777) != 0 && errno != EEXIST;
        *slash = '/';
        if (failed) return errno;
    }
    return 0;
}

static inline int tw_private_is_at(int file, const char *path) {
    struct stat opened, named;
    return fstat(file, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

#define TW_PRIVATE_IN_USE "another process is writing it: give each rank and each run its own directory"

/* Clears away an earlier ledger of this rank. One whose process may still live is only renamed:
 * a file system may have no locks, or none between hosts. Gives NULL, or why the file stays. */
static inline const char *tw_private_make_way(FILE *earlier, const char *path, int rank,
                                              const char *host) {
    char text[4096] = "", wanted[300], aside[4200];
    int file = fileno(earlier), locked = flock(file, LOCK_EX | LOCK_NB) == 0, ended = locked;
    if ((!locked && errno == EWOULDBLOCK) || !tw_private_is_at(file, path)) return TW_PRIVATE_IN_USE;
    if (fgets(text, sizeof text, earlier)) {
        snprintf(wanted, sizeof wanted, "\"rank\":%d,", rank);
        int torn = feof(earlier) && !strchr(text, '}');
        if (strncmp(text, "{\"ledger\":", 10) != 0 || !(torn || strstr(text, wanted)))
            return "the file is no ledger of this rank, and is left as it is";
        snprintf(wanted, sizeof wanted, "\"host\":\"%s\"", host);
        ended = locked && strstr(text, wanted);
    }
    if (fseek(earlier, -4000, SEEK_END) != 0) rewind(earlier);
    while (fgets(text, sizeof text, earlier)) ended |= strncmp(text, "{\"end\":", 7) == 0;
    snprintf(aside, sizeof aside, "%.*s/.unfinished-ledger.%ld.%" PRId64,
             (int)(strrchr(path, '/') - path), path, (long)getpid(), tw_now());
    if (rename(path, aside) != 0) return strerror(errno);
    return ended && tw_private_is_at(file, aside) && unlink(aside) != 0 ? strerror(errno) : NULL;
}

/* Creates the ledger, and locks it for as long as it is open. Gives NULL, or why not. */
static inline const char *tw_private_claim(tw_ledger **ledger, const char *path, int rank,
                                           const char *host) {
    struct stat found;
    if (stat(path, &found) == 0) {
        /* A link to a device or a pipe holds nothing that could be lost. */
        if (!S_ISREG(found.st_mode)) return (*ledger = fopen(path, "ae")) ? NULL : strerror(errno);
        FILE *earlier = fopen(path, "r+e");
        if (!earlier) return strerror(errno);
        const char *reason = tw_private_make_way(earlier, path, rank, host);
        fclose(earlier);
        if (reason) return reason;
    }
    FILE *file = fopen(path, "wxe");
    if (!file) return errno == EEXIST ? TW_PRIVATE_IN_USE : strerror(errno);
    if ((flock(fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        !tw_private_is_at(fileno(file), path)) {
        fclose(file);
        return TW_PRIVATE_IN_USE;
    }
    *ledger = file;
    return NULL;
}

/* Writes the header's clock_id and started_ms. */
static inline void tw_private_clock(tw_ledger *ledger) {
    char boot[64], line[128];
    long long seconds = 0, nanoseconds = 0;
    FILE *file = fopen("/proc/self/timens_offsets", "re");
    while (file && fgets(line, sizeof line, file))
        if (sscanf(line, "boottime %lld %lld", &seconds, &nanoseconds) == 2) break;
    if (file) fclose(file);
    file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && fscanf(file, "%63[-0-9a-f]", boot) == 1)
        fprintf(ledger, ",\"clock_id\":\"%s/%lld:%lld\"", boot, seconds, nanoseconds);
    if (file) fclose(file);
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) == 0)
        tw_private_number(ledger, "started_ms", (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

/* Starts the ledger in $TRACEWITNESS_OUT, else in rank.RANK. If that fails it says why on stderr
 * and gives NULL, which the other functions accept. */
TW_API tw_ledger *tw_open(const char *workload, int rank, int size) {
    char path[4096] = "", host[256] = "";
    if (gethostname(host, sizeof host - 1) != 0) host[0] = '\0';
    tw_ledger *ledger = NULL;
    const char *reason = tw_private_path(path, sizeof path, rank)
                             ? strerror(errno)
                             : tw_private_claim(&ledger, path, rank, host);
    if (!ledger) {
        fprintf(stderr, "%s: cannot write the ledger %s: %s\n", workload, path, reason);
        return NULL;
    }
    const char *run = getenv("TRACEWITNESS_RUN");
    if (!run) run = getenv("PMIX_NAMESPACE");
    tw_private_text(ledger, "{\"ledger\":1,\"workload\":", workload);
    tw_private_text(ledger, ",\"run\":", run ? run : "");
    tw_private_text(ledger, ",\"host\":", host);
    fprintf(ledger, ",\"rank\":%d,\"size\":%d,\"pid\":%ld,\"clock\":\"boottime\"", rank, size,
            (long)getpid());
    tw_private_clock(ledger);
    fputs("}\n", ledger);
    fflush(ledger);
    return ledger;
}

/* Records a call that has returned, with its arguments. */
TW_API void tw_message(tw_ledger *ledger, const char *layer, const char *name, int64_t t0,
                       int64_t t1, int peer, int root, int tag, int64_t bytes) {
    if (!ledger) return;
    flockfile(ledger);
    tw_private_text(ledger, "{\"layer\":", layer);
    tw_private_text(ledger, ",\"name\":", name);
    fprintf(ledger, ",\"tid\":%ld,\"t0\":%" PRId64 ",\"t1\":%" PRId64, syscall(SYS_gettid), t0, t1);
    tw_private_number(ledger, "peer", peer);
    tw_private_number(ledger, "root", root);
    tw_private_number(ledger, "tag", tag);
    tw_private_number(ledger, "bytes", bytes);
    fputs("}\n", ledger);
    funlockfile(ledger);
}

/* Records a call that has returned. The layer is "mpi", "openmp", "shmem" or "marker". */
TW_API void tw_event(tw_ledger *ledger, const char *layer, const char *name, int64_t t0,
                     int64_t t1) {
    tw_message(ledger, layer, name, t0, t1, TW_NONE, TW_NONE, TW_NONE, TW_NONE);
}

/* Notes that a phase begins, and writes everything out, so that a crash shows how far it came. */
TW_API void tw_phase(tw_ledger *ledger, const char *name) {
    if (!ledger) return;
    flockfile(ledger);
    tw_private_text(ledger, "{\"phase\":", name);
    fprintf(ledger, ",\"t\":%" PRId64 "}\n", tw_now());
    fflush(ledger);
    funlockfile(ledger);
}

/* Ends the ledger. `wrong` is NULL, or says what was wrong with the program's result. Gives 0 if
 * the whole ledger was written; one with a hole gets no end line. */
TW_API int tw_close(tw_ledger *ledger, const char *wrong) {
    if (!ledger) return 1;
    int failed = fflush(ledger) != 0 || ferror(ledger);
    if (!failed) {
        if (wrong) tw_private_text(ledger, "{\"end\":\"wrong-result\",\"message\":", wrong);
        else fputs("{\"end\":\"ok\"", ledger);
        fprintf(ledger, ",\"t\":%" PRId64 "}\n", tw_now());
    }
    failed |= fclose(ledger) != 0;
    if (failed) fputs("the ledger could not be written in full\n", stderr);
    return failed;
}

#endif

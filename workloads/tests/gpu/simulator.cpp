// A stand-in for two GPUs, under CUDA's names and HIP's. It runs the project's own kernels on the
// processor, at once, and so tests the workloads' calls and ledgers; it says nothing of a GPU.
//
// It logs each kernel and allocation to the file `ran`. SABOTAGE names a way to go wrong, and
// PARENT is the process that is no worker.

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

using Extents = std::array<unsigned, 3>;
using Work = std::vector<std::function<void()>>;

constexpr int DEVICES = 2;
constexpr int INVALID = 1;
constexpr int WALL_CLOCK_RATE = 10017;

static thread_local Extents own_group, own_item;
static thread_local long current_device;
// The nanoseconds in a tick: HIP's clock is slower.
static unsigned tick = 1;

static bool sabotaged(const char* way) {
    const char* asked = getenv("SABOTAGE");
    return asked && !strcmp(asked, way);
}

#define KERNEL extern "C"
#define DEVICE static inline
static unsigned item(unsigned axis = 0) { return own_item[axis]; }
static unsigned group(unsigned axis = 0) { return own_group[axis]; }
static unsigned long long ticks() {
    static unsigned long long runaway;
    if (sabotaged("clock-rate")) return runaway += 4000000000;
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(tick);
}

#include "../../kernels/relay.cu"
#include "../../kernels/shape.cu"
#include "../../kernels/spin.cu"
#include "../../kernels/tiny.cu"

static void note(const std::string& what) {
    static const int file = open("ran", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    dprintf(file, "%d %ld %s\n", getpid(), current_device, what.c_str());
}

static std::string text(Extents e) {
    return " [" + std::to_string(e[0]) + "," + std::to_string(e[1]) + "," + std::to_string(e[2]) + "]";
}

static void sweep(Extents extents, Extents& own, const std::function<void()>& body) {
    for (own[2] = 0; own[2] < extents[2]; ++own[2])
        for (own[1] = 0; own[1] < extents[1]; ++own[1])
            for (own[0] = 0; own[0] < extents[0]; ++own[0]) body();
}

struct Stream {
    long device;
    Work* capture;
};

struct Kernel {
    std::string name;
    void* code;
};

static std::mutex mutex;
static std::map<void*, size_t> sizes;

// Defines a function under both vendors' names.
#define TWINS(CUDA, HIP, ...)                                        \
    extern "C" int HIP(__VA_ARGS__) __attribute__((alias(#CUDA)));   \
    extern "C" int CUDA(__VA_ARGS__)
#define ONE(NAME, ...) extern "C" int NAME(__VA_ARGS__)

ONE(cuInit, unsigned) { return 0; }
ONE(cuDevicePrimaryCtxRetain, long* context, int device) { return *context = device, 0; }
ONE(cuCtxSetCurrent, long context) { return current_device = context, 0; }
ONE(hipSetDevice, int device) { return current_device = device, 0; }
ONE(hipGetDevicePropertiesR0600, char* all, int) { return tick = 10, strcpy(all + 1160, "gfx942"), 0; }
TWINS(cuGetErrorName, hipDrvGetErrorName, int, const char** name) { return *name = "invalid", 0; }
TWINS(cuDeviceGetCount, hipGetDeviceCount, int* count) { return *count = DEVICES, 0; }
TWINS(cuDeviceGet, hipDeviceGet, int* device, int index) { return *device = index, 0; }
TWINS(cuDeviceGetName, hipDeviceGetName, char* name, int, int) { return strcpy(name, "simulator"), 0; }
TWINS(cuDeviceGetAttribute, hipDeviceGetAttribute, int* value, int which, int) {
    return *value = which == WALL_CLOCK_RATE ? 1000000 / tick : 9, 0;
}

TWINS(cuMemAlloc_v2, hipMalloc, void** address, size_t bytes) {
    std::lock_guard lock(mutex);
    sizes[*address = malloc(bytes)] = sabotaged("allocation") ? bytes / 2 : bytes;
    return note("allocate " + std::to_string(bytes)), 0;
}
TWINS(cuMemFree_v2, hipFree, void* address) {
    std::lock_guard lock(mutex);
    return note("free " + std::to_string(sizes.at(address))), free(address), 0;
}
TWINS(cuMemGetAddressRange_v2, hipMemGetAddressRange, void** start, size_t* bytes, void* address) {
    return *start = address, *bytes = sizes.at(address), 0;
}
TWINS(cuMemHostAlloc, hipHostMalloc, void** address, size_t bytes, unsigned) { return *address = malloc(bytes), 0; }
TWINS(cuMemFreeHost, hipHostFree, void* address) { return free(address), 0; }
#define COPY(KIND) \
    TWINS(cuMemcpy##KIND##Async_v2, hipMemcpy##KIND##Async, void* to, void* from, size_t bytes, Stream*) { return memcpy(to, from, bytes), 0; }
COPY(HtoD)
COPY(DtoH)
COPY(DtoD)

TWINS(cuStreamCreate, hipStreamCreateWithFlags, Stream** stream, unsigned) { return *stream = new Stream{current_device, nullptr}, 0; }
TWINS(cuStreamSynchronize, hipStreamSynchronize, Stream*) { return 0; }
TWINS(cuStreamDestroy_v2, hipStreamDestroy, Stream* stream) { return delete stream, 0; }
TWINS(cuModuleLoadData, hipModuleLoadData, void**, const void*) { return 0; }
TWINS(cuModuleGetFunction, hipModuleGetFunction, Kernel** kernel, void*, const char* name) {
    *kernel = new Kernel{name, dlsym(RTLD_DEFAULT, name)};
    return (*kernel)->code ? 0 : INVALID;
}

TWINS(cuLaunchKernel, hipModuleLaunchKernel, Kernel* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned x,
      unsigned y, unsigned z, unsigned, Stream* stream, void** arguments, void**) {
    if (stream->device != current_device) return INVALID;
    if (sabotaged("worker") && atoi(getenv("PARENT")) != getpid()) return INVALID;
    const bool relays = kernel->name.rfind("relay", 0) == 0;
    void *first = *(void**)arguments[0], *second = relays ? *(void**)arguments[1] : nullptr;
    const unsigned number = *(unsigned*)arguments[1 + relays];
    const Extents grid{gx, gy, sabotaged("shape") ? 1 : gz}, items{x, y, z};
    auto run = [=] {
        note(kernel->name + text(grid) + text(items));
        sweep(grid, own_group, [&] {
            sweep(items, own_item, [&] {
                if (relays) ((void (*)(void*, void*, unsigned))kernel->code)(first, second, number);
                else ((void (*)(void*, unsigned))kernel->code)(first, number);
            });
        });
    };
    return stream->capture ? stream->capture->push_back(run) : run(), 0;
}

TWINS(cuStreamBeginCapture_v2, hipStreamBeginCapture, Stream* stream, int) { return stream->capture = new Work, 0; }
TWINS(cuStreamEndCapture, hipStreamEndCapture, Stream* stream, Work** graph) {
    return *graph = stream->capture, stream->capture = nullptr, 0;
}
TWINS(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, Work** instance, Work* graph, unsigned long) {
    *instance = new Work(*graph);
    if (sabotaged("graph-node")) (*instance)->pop_back();
    if (sabotaged("graph-order")) std::swap((*instance)->front(), (*instance)->back());
    return 0;
}
TWINS(cuGraphLaunch, hipGraphLaunch, Work* instance, Stream*) {
    for (auto& run : *instance) run();
    return 0;
}
TWINS(cuGraphExecDestroy, hipGraphExecDestroy, Work* instance) { return delete instance, 0; }
TWINS(cuGraphDestroy, hipGraphDestroy, Work* graph) { return delete graph, 0; }

TWINS(nvrtcCreateProgram, hiprtcCreateProgram, void) { return 0; }
TWINS(nvrtcCompileProgram, hiprtcCompileProgram, void) { return 0; }
TWINS(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize, void) { return 0; }
TWINS(nvrtcGetProgramLog, hiprtcGetProgramLog, void) { return 0; }
TWINS(nvrtcGetCUBINSize, hiprtcGetCodeSize, void) { return 0; }
TWINS(nvrtcGetCUBIN, hiprtcGetCode, void) { return 0; }
TWINS(nvrtcDestroyProgram, hiprtcDestroyProgram, void) { return 0; }

static thread_local float factor;

extern "C" const char* ncclGetErrorString(int) { return "invalid"; }
ONE(ncclCommInitAll, long* ranks, int count, const int*) {
    for (int rank = 0; rank < count; ++rank) ranks[rank] = rank;
    return count == DEVICES ? 0 : INVALID;
}
ONE(ncclCommDestroy, long) { return 0; }
ONE(ncclRedOpCreatePreMulSum, int*, float* scalar, int, int, long) { return factor = *scalar, 0; }
ONE(ncclRedOpDestroy, int, long) { return 0; }

// The last rank to arrive does the work of all.
ONE(ncclAllReduce, float*, float* values, size_t len, int, int, long rank, Stream* stream) {
    static std::vector<float*> arrived;
    static std::condition_variable done;
    static unsigned rounds;
    if (rank != stream->device) return INVALID;
    if (sabotaged("collective")) return 0;
    note("collective-kernel");
    std::unique_lock lock(mutex);
    arrived.push_back(values);
    if (arrived.size() < DEVICES) return done.wait(lock, [round = rounds] { return rounds > round; }), 0;
    for (size_t i = 0; i < len; ++i) {
        float sum = 0;
        for (float* own : arrived) sum += factor * own[i];
        for (float* own : arrived) own[i] = sum;
    }
    return arrived.clear(), ++rounds, done.notify_all(), 0;
}

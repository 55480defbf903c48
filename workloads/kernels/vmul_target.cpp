// The target region of openmp-target's `omp` back end.

#include <omp.h>

// As in vmul.cu, a thread takes 16 bytes of each array. Device memory is aligned for that.
template <class T> struct alignas(16) Pack {
    static constexpr int WIDTH = 16 / sizeof(T);
    T element[WIDTH];
};

// A kernel's name holds this function's signature and the line of the directive, and ROCm's tests
// look for both. On the CPU device a parallel loop would open regions in the host's runtime, which
// the ledger cannot witness. A region that falls back to the host computes nothing.
template <class T> void vmul(T* a, T* b, T* c, int n) {
    constexpr int WIDTH = Pack<T>::WIDTH;
#define MAPS map(to : a[0 : n], b[0 : n]) map(from : c[0 : n])
#ifdef CPU_DEVICE
#line 51
#pragma omp target MAPS
#else
#line 51
#pragma omp target teams distribute parallel for MAPS thread_limit(256) num_teams(n / WIDTH / 256 + 1)
#endif
    for (int pack = 0; pack < (n + WIDTH - 1) / WIDTH; ++pack) {
        if (omp_is_initial_device()) continue;
        if (pack < n / WIDTH) {
            Pack<T> x = reinterpret_cast<Pack<T>*>(a)[pack];
            const Pack<T> y = reinterpret_cast<Pack<T>*>(b)[pack];
            for (int i = 0; i < WIDTH; ++i) x.element[i] *= y.element[i];
            reinterpret_cast<Pack<T>*>(c)[pack] = x;
        } else {
            for (int i = pack * WIDTH; i < n; ++i) c[i] = a[i] * b[i];
        }
    }
}

template <class T> static void vmul_on(int device, void* a, void* b, void* c, int n) {
    omp_set_default_device(device);
    vmul(static_cast<T*>(a), static_cast<T*>(b), static_cast<T*>(c), n);
}

extern "C" int offload_devices() { return omp_get_num_devices(); }

// The runtime starts a device at its first use, with copies of its own. This gets them done before
// the first one that the ledger witnesses. It also tells whether mapped arrays are copied: on an
// APU the runtime may let the device use the host's memory, at the host's address.
extern "C" bool offload_start(int device) {
    char* const on_host = static_cast<char*>(__builtin_malloc(64));
    if (!on_host) __builtin_abort();
    char* array = on_host;
    bool copies = true;
#pragma omp target data device(device) map(alloc : array[0 : 64]) use_device_ptr(array)
    copies = array != on_host;
    __builtin_free(on_host);
    return copies;
}

// `type` is the element's letter in a mangled name.
extern "C" void offload_vmul(int device, char type, void* a, void* b, void* c, int n) {
    if (type == 'i') vmul_on<int>(device, a, b, c, n);
    if (type == 'f') vmul_on<float>(device, a, b, c, n);
    if (type == 'd') vmul_on<double>(device, a, b, c, n);
}

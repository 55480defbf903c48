// c = a * b. A work-item takes 16 bytes of each array: with one element each, too few loads are
// in flight to fill the memory bus. `GROUP` and `PACK` are repeated in src/gpu/vmul.rs.

constexpr unsigned GROUP = 256;
constexpr unsigned PACK = 16;

template <class T> struct alignas(PACK) Pack {
    T element[PACK / sizeof(T)];
};

template <class T> DEVICE void vmul(const T* a, const T* b, T* c, unsigned n) {
    constexpr unsigned WIDTH = PACK / sizeof(T);
    const unsigned pack = group() * GROUP + item();
    if (pack < n / WIDTH) {
        Pack<T> x = ((const Pack<T>*)a)[pack];
        const Pack<T> y = ((const Pack<T>*)b)[pack];
        for (unsigned i = 0; i < WIDTH; ++i) x.element[i] *= y.element[i];
        ((Pack<T>*)c)[pack] = x;
    } else {
        for (unsigned i = pack * WIDTH; i < n; ++i) c[i] = a[i] * b[i];
    }
}

// These are the names that an OpenMP compiler gives the kernels of vmul_target.cpp, which ROCm's
// tests look for. The integers are unsigned, so that a product may wrap.
#define VMUL(CODE, T)                                                                    \
    KERNEL void __omp_offloading_0_0__Z4vmulI##CODE##EvPT_S1_S1_i_l51(const T* a, const T* b, \
                                                                      T* c, unsigned n) {     \
        vmul(a, b, c, n);                                                                \
    }

VMUL(i, unsigned)
VMUL(f, float)
VMUL(d, double)

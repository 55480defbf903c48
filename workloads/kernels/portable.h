// All that differs between HIP and CUDA. It is put before each kernel source, and needs no header.

#if defined(__HIP__)

#define KERNEL extern "C" __attribute__((global))
#define DEVICE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))

#define ALONG(AXIS, ID) (AXIS == 0 ? ID##x() : AXIS == 1 ? ID##y() : ID##z())
DEVICE unsigned item(unsigned axis = 0) { return ALONG(axis, __builtin_amdgcn_workitem_id_); }
DEVICE unsigned group(unsigned axis = 0) { return ALONG(axis, __builtin_amdgcn_workgroup_id_); }
DEVICE unsigned long long cycles() { return __builtin_readcyclecounter(); }

// The clock of HIP's wall_clock64(), whose rate is constant. From RDNA 3 a message asks for it.
DEVICE unsigned long long ticks() {
#if defined(__GFX9__) || defined(__GFX10__)
    return __builtin_amdgcn_s_memrealtime();
#else
    return __builtin_amdgcn_s_sendmsg_rtnl(0x83);
#endif
}

// The compiler does not know of the accesses below, so the wait for them is spelled out.
DEVICE void barrier() { asm volatile("s_waitcnt lgkmcnt(0)\n\ts_barrier" ::: "memory"); }

DEVICE unsigned lds_address(unsigned* place) {
    return (unsigned)(unsigned long long)(__attribute__((address_space(3))) unsigned*)place;
}

typedef unsigned Two __attribute__((ext_vector_type(2)));
typedef unsigned Four __attribute__((ext_vector_type(4)));

#define READ(BITS, WORDS) \
    asm volatile("ds_read_b" #BITS " %0, %1\n\ts_waitcnt lgkmcnt(0)" : "=v"(WORDS) : "v"(address) : "memory")
#define WRITE(BITS, WORDS) \
    asm volatile("ds_write_b" #BITS " %0, %1" :: "v"(address), "v"(WORDS) : "memory")

// Waits for the load, and gives its first word.
template <int WORDS> DEVICE unsigned lds_load(unsigned address) {
    unsigned one;
    Two two;
    Four four;
    if (WORDS == 1) READ(32, one);
    if (WORDS == 2) READ(64, two);
    if (WORDS == 4) READ(128, four);
    return WORDS == 1 ? one : WORDS == 2 ? two.x : four.x;
}

// Stores a value in every word, and does not wait.
template <int WORDS> DEVICE void lds_store(unsigned address, unsigned value) {
    if (WORDS == 1) WRITE(32, value);
    if (WORDS == 2) WRITE(64, (Two)value);
    if (WORDS == 4) WRITE(128, (Four)value);
}

#undef READ
#undef WRITE

#else

#define KERNEL extern "C" __global__
#define DEVICE static __device__ __forceinline__
#define SHARED __shared__

#define ALONG(AXIS, ID) (AXIS == 0 ? ID.x : AXIS == 1 ? ID.y : ID.z)
DEVICE unsigned item(unsigned axis = 0) { return ALONG(axis, threadIdx); }
DEVICE unsigned group(unsigned axis = 0) { return ALONG(axis, blockIdx); }
DEVICE unsigned long long cycles() { return clock64(); }

// Nanoseconds.
DEVICE unsigned long long ticks() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) :: "memory");
    return now;
}

DEVICE void barrier() { __syncthreads(); }
DEVICE unsigned lds_address(unsigned* place) { return __cvta_generic_to_shared(place); }

// Without `volatile` the assembler would narrow a load of which one word is used.
template <int WORDS> DEVICE unsigned lds_load(unsigned address) {
    unsigned x, y, z, w;
    if (WORDS == 1) {
        asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(x) : "r"(address) : "memory");
    } else if (WORDS == 2) {
        asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];"
                     : "=r"(x), "=r"(y) : "r"(address) : "memory");
    } else {
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"(address) : "memory");
    }
    return x;
}

template <int WORDS> DEVICE void lds_store(unsigned address, unsigned value) {
    if (WORDS == 1) {
        asm volatile("st.volatile.shared.u32 [%0], %1;" :: "r"(address), "r"(value) : "memory");
    } else if (WORDS == 2) {
        asm volatile("st.volatile.shared.v2.u32 [%0], {%1, %1};"
                     :: "r"(address), "r"(value) : "memory");
    } else {
        asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %1, %1, %1};"
                     :: "r"(address), "r"(value) : "memory");
    }
}

#endif

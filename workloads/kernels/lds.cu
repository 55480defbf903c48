// One workgroup times its own accesses to the local data share. `ACCESSES` and `BYTES` are
// repeated in src/lds/model/mod.rs.

// So many that barriers, clock reads and a cold instruction cache add under 0.1 cycle to each.
constexpr unsigned ACCESSES = 16384;
constexpr unsigned BYTES = 32768;

// Each place holds its own address, so a read gives the address of the next: reads are timed by
// their latency. Nothing can wait for a write, so writes are timed by their rate.
template <int WORDS, bool WRITE> DEVICE void experiment(unsigned* results, unsigned stride) {
    alignas(16) SHARED unsigned memory[BYTES / 4];
    const unsigned base = lds_address(memory);
    const unsigned own = base + 4 * stride * WORDS * item() % BYTES;
    unsigned address = own;
    lds_store<WORDS>(own, WRITE ? ~own : own);
    barrier();
    const unsigned long long start = cycles();
    barrier();
    // The loop's own instructions cost up to 30 cycles a turn.
#pragma unroll 256
    for (unsigned i = 0; i < ACCESSES; ++i) {
        if (WRITE) {
            lds_store<WORDS>(own, own);
        } else {
            address = lds_load<WORDS>(address);
        }
    }
    barrier();
    const unsigned long long end = cycles();
    if (item() == 0) results[0] = end - start;
    results[1 + item()] = (WRITE ? lds_load<WORDS>(own) : address) - base;
}

#define EXPERIMENTS(BITS)                                                 \
    KERNEL void lds_read_b##BITS(unsigned* results, unsigned stride) {    \
        experiment<BITS / 32, false>(results, stride);                    \
    }                                                                     \
    KERNEL void lds_write_b##BITS(unsigned* results, unsigned stride) {   \
        experiment<BITS / 32, true>(results, stride);                     \
    }

EXPERIMENTS(32)
EXPERIMENTS(64)
EXPERIMENTS(128)

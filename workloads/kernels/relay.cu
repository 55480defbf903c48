// Copies as kernels, for a ledger that must have no copy. `GROUP` is repeated in
// src/stress/collective.rs.

constexpr unsigned GROUP = 256;

DEVICE void relay(float* to, const float* from, unsigned n) {
    const unsigned i = group() * GROUP + item();
    if (i < n) to[i] = from[i];
}

KERNEL void relay_in(float* to, const float* from, unsigned n) { relay(to, from, n); }
KERNEL void relay_out(float* to, const float* from, unsigned n) { relay(to, from, n); }

// Kernels that end almost as they begin. src/stress/kernels.rs repeats their arithmetic.

KERNEL void tiny_even(unsigned* word, unsigned number) { *word = *word * 3 + number; }
KERNEL void tiny_odd(unsigned* word, unsigned number) { *word = *word * 5 + number; }

/* The exported symbols. Rust can neither read a return address nor export what build.rs lists.
 *
 * Every parameter of an MPI function is an integer or a pointer, in each binding and each ABI, and
 * none has more than 16 with Fortran's hidden lengths. So one signature serves them all: the words
 * beyond a function's own are passed on, and nobody looks at them. */
#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t whole;
typedef double real;
typedef union {
    whole as_whole;
    real as_real;
} result;

/* `Entry` in entry.rs. */
struct entry {
    const char *symbol;
    uint16_t function;
    uint8_t binding;
    bool large;
    uint8_t effect, parameters, positions[ROLES];
    uintptr_t next, last_caller;
};

#define HIDDEN __attribute__((visibility("hidden")))
HIDDEN whole witness_call(struct entry *entry, const whole *arguments, void *caller);
HIDDEN void witness_load(void);

#define WORDS(type)                                                                      \
    type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, \
        type l, type m, type n, type o, type p

#define ENTRY(type, symbol, ...)                                                         \
    type symbol(WORDS(whole))                                                            \
    {                                                                                    \
        static struct entry entry = {#symbol, __VA_ARGS__};                              \
        const whole arguments[] = {WORDS()};                                             \
        result returned = {witness_call(&entry, arguments, __builtin_return_address(0))}; \
        return returned.as_##type;                                                       \
    }

#include "entries.inc"

__attribute__((constructor)) static void load(void)
{
    witness_load();
}

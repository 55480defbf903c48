// One work-item waits for so many ticks of the device's clock, and logs how long it really ran.
// src/gpu/spin.rs repeats the log's layout.

// The entries follow it.
struct Log {
    unsigned count, room;
};

struct Entry {
    unsigned asked, ran;
};

// All but the last store lies between the two readings of the clock. A kernel finds its place in
// the log by counting, because a graph's arguments are the same in every launch.
DEVICE void spin(Log* log, unsigned asked) {
    const unsigned long long start = ticks();
    const unsigned place = log->count++;
    if (place >= log->room) return;
    Entry* entry = (Entry*)(log + 1) + place;
    entry->asked = asked;
    unsigned long long ran;
    do {
        ran = ticks() - start;
    } while (ran < asked);
    entry->ran = ran;
}

KERNEL void spin_even(Log* log, unsigned asked) { spin(log, asked); }
KERNEL void spin_odd(Log* log, unsigned asked) { spin(log, asked); }

// Each work-item ticks off its six coordinates, which shows the shape that really ran. `EXTENT` is
// repeated in src/stress/shapes.rs.

constexpr unsigned EXTENT = 1024;

KERNEL void shape(unsigned* seen, unsigned launch) {
    seen += launch * 6 * EXTENT;
    for (unsigned axis = 0; axis < 3; ++axis) {
        seen[axis * EXTENT + group(axis)] = 1;
        seen[(3 + axis) * EXTENT + item(axis)] = 1;
    }
}

#include "common/weld.h"

#include <stdlib.h>
#include <xxhash.h>

#include "common/memory.h"

/* Adding zero turns -0 into 0, so that equal positions have equal bytes to hash. */
static inline vec3 corner_position(const vec3 *positions, const void *triangles, size_t stride, size_t corner)
{
    const uint32_t *indices = (const void *)((const char *)triangles + corner / 3 * stride);
    return plus(positions[indices[corner % 3]], splat(0));
}

uint32_t *weld_corners(const vec3 *positions, const void *triangles, size_t stride, size_t triangle_count)
{
    size_t slot_count = 4 * triangle_count;
    uint32_t *firsts = allocate(3 * triangle_count, sizeof *firsts);
    uint32_t *slots = allocate(slot_count, sizeof *slots); /* a hash table of corners plus one; 0 is empty */
    for (size_t corner = 0; corner < 3 * triangle_count; corner++) {
        vec3 position = corner_position(positions, triangles, stride, corner);
        size_t slot = (XXH3_64bits(&position, sizeof position) >> 32) * slot_count >> 32;
        while (slots[slot]
               && largest(abs3(minus(corner_position(positions, triangles, stride, slots[slot] - 1), position))) > 0)
            slot = (slot + 1) % slot_count;
        if (!slots[slot])
            slots[slot] = corner + 1;
        firsts[corner] = slots[slot] - 1;
    }
    free(slots);
    return firsts;
}

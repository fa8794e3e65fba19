/* Walls that are too thin for a lightmap to keep their two sides apart, where they cross a surface. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "coordinator/geometry/occluders.h"

/* A straight stretch of one, on one triangle. */
struct thin_wall {
    uint32_t triangle;
    uint32_t sides[2]; /* triangles of the same object, at its foot before it and behind it */
    vec3 from, to;     /* in the middle of its thickness */
    vec3 normal;
    float slack; /* a cut this near to that plane does as well */
};

struct thin_walls {
    struct thin_wall *items; /* owned; in the order of their triangles */
    size_t count;
};

/* `sizes` has the side of a texel for each surface, or 0 for one to leave alone. The same bits on any number of
 * threads. */
void thin_walls_find(const struct occluders *occluders, const float *sizes, struct thin_walls *walls);

/* Walls that are too thin for a lightmap to keep their two sides apart, where they cross a surface. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "coordinator/survey/ground.h"

/* A straight stretch of one, on one triangle. */
struct wall {
    uint32_t triangle;
    uint32_t sides[2]; /* triangles of the same object, at its foot before it and behind it */
    vec3 from, to;     /* in the middle of its thickness */
    vec3 normal;
    float slack; /* a cut this near to that plane does as well */
};

struct walls {
    struct wall *items; /* owned; in the order of their triangles */
    size_t count;
};

/* `sizes` has the side of a texel for each surface, or 0 for one to leave alone. The same bits on any number of
 * threads. */
void walls_find(const struct ground *ground, const float *sizes, struct walls *walls);

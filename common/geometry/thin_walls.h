/* Finds where walls cross a surface and are so thin that a bilinear lookup would read both their sides. The atlas
 * cuts charts along them. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/tasks/tasks.h"

/* A straight segment of a thin wall's foot, on one triangle. */
struct thin_wall {
    uint32_t triangle;
    uint32_t sides[2]; /* the triangles of the same object at its foot, in front of it and behind it */
    vec3 from, to;     /* the segment's ends, in the middle of the wall's thickness */
    vec3 normal;
    float slack; /* a cut within this distance of the wall's middle plane is just as good */
};

struct thin_walls {
    struct thin_wall *items; /* owned; sorted by triangle */
    size_t count;
};

/* `sizes` has the side of a texel for each surface, or 0 to skip that surface. `helpers` is as for tasks_run. */
void thin_walls_find(const struct occluders *occluders, const float *sizes, struct messages *helpers,
                     struct thin_walls *walls);

/* Finds where walls cross a surface and are so thin that a bilinear lookup would read both their sides. The atlas
 * cuts charts along them. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/tasks/tasks.h"

/* A straight segment of a thin wall's foot, on one triangle. */
struct thin_wall {
    uint32_t triangle;
    uint32_t sides[2]; /* the triangles of one chart at its foot, in front of it and behind it */
    vec3 from, to;     /* the segment's ends, in the middle of the wall's thickness */
    vec3 normal;
    float slack; /* a cut within this distance of the wall's middle plane is just as good */
};

struct thin_walls {
    struct thin_wall *items; /* owned; sorted by triangle */
    size_t count;
};

/* The surfaces that walls are looked for on. The two arrays are one block, which starts at `sizes`. */
struct wall_floors {
    float *sizes; /* for each surface, the side of a texel, or 0 to skip it */
    uint32_t
        *charts; /* for each triangle, a number that it shares only with the rest of its chart, or NONE to skip it */
};

/* Returns floors in which every surface is skipped. */
struct wall_floors wall_floors_create(const struct scene *scene);

/* Finds the walls that have the same chart on both their sides. `helpers` is as for tasks_run. */
void thin_walls_find(const struct occluders *occluders, struct wall_floors floors, struct messages *helpers,
                     struct thin_walls *walls);

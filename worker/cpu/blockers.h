/* The occluder cache for a path's later points: for each cube of space and rough direction, the opaque triangle
 * that blocked this thread's last shadow ray from there. It changes no bit of the result. */
#pragma once

#include <string.h>

#include "kernels/guide.h"
#include "kernels/occluders.h"
#include "worker/cpu/geometry.h"

/* A zeroed one fits no geometry. */
struct blockers {
    uint64_t edition;                  /* of the geometry */
    uint32_t triangles[BLOCKER_CUBES]; /* or NONE */
};

INLINE void blockers_fit(struct blockers *blockers, const struct geometry *geometry)
{
    if (blockers->edition != geometry->edition)
        memset(blockers->triangles, 0xff, sizeof blockers->triangles);
    blockers->edition = geometry->edition;
}

INLINE uint32_t *blocker_slot(struct blockers *blockers, const struct geometry *geometry, struct ray ray)
{
    uint32_t key = guide_key(geometry->cube_scale, (struct receiver){ray.origin, ray.direction});
    return &blockers->triangles[key % BLOCKER_CUBES];
}

INLINE bool blocker_holds(uint32_t triangle, const struct geometry *geometry, struct ray ray)
{
    if (triangle == NONE)
        return false;
    const struct plate *plate = &geometry->plates[triangle];
    return surely_blocks(plate->a, plate->ab, plate->ac, ray);
}

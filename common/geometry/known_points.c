#include "common/geometry/known_points.h"

/* Returns the slot of the nearest known point after the one whose key is `*passed`, and moves that on to it, or else
 * returns -1. A key is the bits of a squared distance, with the slot in the lowest ones, so the loop has no branch. */
static int next_nearest(const struct known_points *known, vec3 position, int32_t *passed)
{
    int32_t least = INT32_MAX, after = *passed, count = (int32_t)known->count;
    for (int32_t i = 0; i < REMEMBERED_POINTS; i++) {
        vec3 way = minus(known_point(known, i), position);
        union {
            float squared;
            int32_t bits;
        } distance = {dot3(way, way)};
        int32_t key = (distance.bits & -REMEMBERED_POINTS) | i | (-(i >= count) & INT32_MAX);
        key |= -(key <= after) & INT32_MAX;
        least = key < least ? key : least;
    }
    *passed = least;
    return least == INT32_MAX ? -1 : least & (REMEMBERED_POINTS - 1);
}

int find_known_point_in_view(const struct occluders *occluders, const struct known_points *known, struct ray ray,
                             int rays)
{
    int32_t passed = -1;
    for (int slot; rays-- && (slot = next_nearest(known, ray.origin, &passed)) >= 0;) {
        vec3 way = minus(known_point(known, slot), ray.origin);
        if (!occluders_block(occluders, (struct ray){ray.origin, 1, way, 0, ray.passed_group}))
            return slot;
    }
    return -1;
}

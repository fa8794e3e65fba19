/* The occluder cache for a path's later points: for each cube of space and rough direction, the opaque triangles
 * that blocked this thread's last shadow rays from there. It changes no bit of the result. */
#pragma once

#include "kernels/guide.h"
#include "kernels/occluders.h"
#include "worker/cpu/geometry.h"

enum { BLOCKER_SLOTS = 4 * BLOCKER_CUBES, BLOCKER_WAYS = 2 };

/* A zeroed one fits no geometry. */
struct blockers {
    uint64_t edition;                                /* of the geometry */
    uint32_t triangles[BLOCKER_SLOTS][BLOCKER_WAYS]; /* the latest first; the geometry's blank for none */
};

INLINE void blockers_fit(struct blockers *blockers, const struct geometry *geometry)
{
    for (uint32_t slot = 0; blockers->edition != geometry->edition && slot < BLOCKER_SLOTS; slot++)
        for (uint32_t way = 0; way < BLOCKER_WAYS; way++)
            blockers->triangles[slot][way] = geometry->blank;
    blockers->edition = geometry->edition;
}

INLINE uint32_t *blocker_slot(struct blockers *blockers, const struct geometry *geometry, struct ray ray)
{
    uint32_t key = guide_key(geometry->cube_scale, (struct receiver){ray.origin, ray.direction});
    return blockers->triangles[key % BLOCKER_SLOTS];
}

/* Rays to the open sky scatter too widely from one cube. They go by where they leave the scene, since the same few
 * outer walls block most that leave by one place. */
INLINE uint32_t *sky_blocker_slot(struct blockers *blockers, const struct geometry *geometry, struct ray ray)
{
    vec3 inverse = {1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    vec3 exits =
        max3(product(minus(geometry->low, ray.origin), inverse), product(minus(geometry->high, ray.origin), inverse));
    vec3 exit = plus_scaled(ray.origin, ray.direction, lesser(exits.x, lesser(exits.y, exits.z)));
    uint32_t key = guide_key(geometry->cube_scale / 3, (struct receiver){exit, ray.direction});
    return blockers->triangles[key % BLOCKER_SLOTS];
}

INLINE void blocker_note(uint32_t slot[BLOCKER_WAYS], uint32_t triangle)
{
    if (triangle == NONE || triangle == slot[0])
        return;
    for (uint32_t way = BLOCKER_WAYS - 1; way > 0; way--)
        slot[way] = slot[way - 1];
    slot[0] = triangle;
}

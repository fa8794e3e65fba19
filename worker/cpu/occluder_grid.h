/* The occluder cache for a path's later vertices. For each cube of space and rough direction, it holds the opaque
 * triangles that blocked this thread's last shadow rays from there. It changes no bit of the result. */
#pragma once

#include "kernels/guide.h"
#include "kernels/occluders.h"
#include "worker/cpu/geometry.h"

enum { OCCLUDER_SLOTS = 4 * OCCLUDER_GRID_CELLS, OCCLUDER_WAYS = 2 };

/* A zeroed one belongs to no geometry. */
struct occluder_grid {
    uint64_t generation;                               /* of the geometry */
    uint32_t triangles[OCCLUDER_SLOTS][OCCLUDER_WAYS]; /* the latest first; the geometry's blank for none */
};

INLINE void occluder_grid_reset_for(struct occluder_grid *occluders, const struct cpu_geometry *geometry)
{
    for (uint32_t slot = 0; occluders->generation != geometry->generation && slot < OCCLUDER_SLOTS; slot++)
        for (uint32_t way = 0; way < OCCLUDER_WAYS; way++)
            occluders->triangles[slot][way] = geometry->blank;
    occluders->generation = geometry->generation;
}

INLINE uint32_t *occluder_grid_slot(struct occluder_grid *occluders, const struct cpu_geometry *geometry,
                                    struct ray ray)
{
    uint32_t key = guide_key(geometry->grid_scale, (struct receiver){ray.origin, ray.direction});
    return occluders->triangles[key % OCCLUDER_SLOTS];
}

/* Rays to the sky scatter too widely from one cube. They are keyed by where they leave the scene's bounds, since the
 * same few outer walls block most rays that leave at one place. */
INLINE uint32_t *occluder_grid_sky_slot(struct occluder_grid *occluders, const struct cpu_geometry *geometry,
                                        struct ray ray)
{
    vec3 inverse = {1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    vec3 exits =
        max3(product(minus(geometry->low, ray.origin), inverse), product(minus(geometry->high, ray.origin), inverse));
    vec3 exit = plus_scaled(ray.origin, ray.direction, lesser(exits.x, lesser(exits.y, exits.z)));
    uint32_t key = guide_key(geometry->grid_scale / 3, (struct receiver){exit, ray.direction});
    return occluders->triangles[key % OCCLUDER_SLOTS];
}

INLINE void occluder_grid_insert(uint32_t slot[OCCLUDER_WAYS], uint32_t triangle)
{
    if (triangle == NONE || triangle == slot[0])
        return;
    for (uint32_t way = OCCLUDER_WAYS - 1; way > 0; way--)
        slot[way] = slot[way - 1];
    slot[0] = triangle;
}

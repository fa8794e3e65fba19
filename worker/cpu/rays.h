/* The stages that trace: the transport's own calls for a ray, and a wave's queue of paths. */
#pragma once

#include "worker/cpu/pool.h"

struct traversal {
    const struct geometry *geometry;
};

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker, uint32_t *steps)
{
    (void)world, (void)steps;
    return tracer_transmittance(traversal->geometry->tracer, ray, blocker);
}

INLINE struct plate plate_at(const struct traversal *traversal, const struct world *world, uint32_t triangle)
{
    (void)world;
    return traversal->geometry->plates[triangle].plate;
}

INLINE void prefetch_coat(const struct world *world, uint32_t triangle)
{
    if (world_has(world, FEATURE_SWATCHES))
        __builtin_prefetch(&world->lighting.swatches[triangle]);
    else
        __builtin_prefetch(&world->scene.triangles[triangle]);
}

/* Returns how many rays hit something. */
INLINE uint32_t trace_closest(struct errand *errand)
{
    struct pool *pool = errand->pool;
    struct queue *queue = &pool->paths;
    struct hit run[TRACER_RUN];
    uint32_t count = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (i % TRACER_RUN == 0)
            tracer_closest_of_run(errand->geometry->tracer, queue->rays + i, queue->count - i, run);
        struct hit hit = run[i % TRACER_RUN];
        struct entry *entry = &queue->entries[i];
        if (hit.tinted)
            entry->colour = product(entry->colour, tracer_tint(errand->geometry->tracer, queue->rays[i], hit));
        if (hit.triangle == NONE) {
            carry(pool, entry->path, shade_miss(errand->world, branch_in(queue, i), entry->normal));
            continue;
        }
        __builtin_prefetch(&errand->geometry->plates[hit.triangle]);
        prefetch_coat(errand->world, hit.triangle);
        set_sequence(pool, count, pool->sequences[entry->path]);
        pool->hits[count] = hit;
        pool->hit_entries[count++] = i;
    }
    errand->rays.closest += queue->count;
    return count;
}

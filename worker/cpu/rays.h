/* The stages that trace: the transport's own calls for a ray, and a wave's queues. */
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
    return traversal->geometry->plates[triangle];
}

INLINE void prefetch_plate(const struct plate *plate)
{
    __builtin_prefetch(&plate->a);
    __builtin_prefetch(&plate->least_weight);
}

INLINE void prefetch_coat(const struct world *world, uint32_t triangle)
{
    if (world_has(world, FEATURE_SWATCHES))
        __builtin_prefetch(&world->lighting.swatches[triangle]);
    else
        __builtin_prefetch(&world->scene.triangles[triangle]);
}

INLINE void trace_shadow(struct errand *errand, const struct queue *queue, uint32_t entry, uint32_t *blocker)
{
    vec3 through = tracer_transmittance(errand->geometry->tracer, queue->rays[entry], blocker);
    carry(errand->pool, queue->entries[entry].path, product(queue->entries[entry].colour, through));
}

/* Each ray first tries the triangles that blocked the last ones like it. */
INLINE void trace_past_blockers(struct errand *errand, const struct queue *queue)
{
    const struct plate *plates = errand->geometry->plates;
    uint32_t *slots[WAVE], open[WAVE], count = queue->count;
    for (uint32_t i = 0; i < count; i++) {
        slots[i] = blocker_slot(&errand->pool->blockers, errand->geometry, queue->rays[i]);
        open[i] = i;
        __builtin_prefetch(slots[i]);
    }
    for (uint32_t way = 0; way < BLOCKER_WAYS; way++) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++)
            __builtin_prefetch(&plates[slots[open[i]][way]]);
        for (uint32_t i = 0; i < count; i++) {
            open[kept] = open[i];
            kept += !surely_blocks(plates[slots[open[i]][way]], queue->rays[open[i]]);
        }
        count = kept;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t blocker;
        trace_shadow(errand, queue, open[i], &blocker);
        blocker_note(slots[open[i]], blocker);
    }
    errand->shadows.cache_hits += queue->count - count;
}

INLINE void trace_shadows(struct errand *errand, struct queue *queue)
{
    if (world_has(errand->world, FEATURE_OCCLUDER_CACHE))
        trace_past_blockers(errand, queue);
    else
        for (uint32_t i = 0; i < queue->count; i++)
            trace_shadow(errand, queue, i, NULL);
    errand->rays.shadow += queue->count;
    queue->count = 0;
}

/* Leaves the rays that hit something in the queue. */
INLINE void trace_closest(struct errand *errand)
{
    struct pool *pool = errand->pool;
    struct queue *queue = &pool->paths;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (i % TRACER_RUN == 0)
            tracer_closest_of_run(errand->geometry->tracer, queue->rays + i, queue->count - i, pool->hits + i);
        struct hit hit = pool->hits[i];
        struct entry *entry = &queue->entries[i];
        if (hit.tinted)
            entry->colour = product(entry->colour, tracer_tint(errand->geometry->tracer, queue->rays[i], hit));
        if (hit.triangle == NONE) {
            carry(pool, entry->path, shade_miss(errand->world, branch_in(queue, i), entry->normal));
            continue;
        }
        prefetch_plate(&errand->geometry->plates[hit.triangle]);
        prefetch_coat(errand->world, hit.triangle);
        set_sequence(pool, kept, pool->sequences[entry->path]);
        pool->hits[kept] = hit;
        queue->rays[kept] = queue->rays[i];
        queue->entries[kept++] = *entry;
    }
    errand->rays.closest += queue->count;
    queue->count = kept;
}

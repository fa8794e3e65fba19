/* Traces a wave's queues of shadow rays, after the occluder caches have answered what they can. */
#pragma once

#include "worker/cpu/wave.h"

INLINE void list_all(const struct queue *queue, struct open_rays *open)
{
    open->count = queue->count;
    for (uint32_t i = 0; i < queue->count; i++)
        open->entries[i] = i;
}

/* Reads and arithmetic have loops of their own: the former overlap, and the latter runs in vector registers. */
INLINE void list_past_sun_map(struct pool *pool, struct sun_map map, struct open_rays *open)
{
    const struct queue *queue = &pool->lights;
    size_t whole_vectors = in_whole_vectors(queue->count);
    for (size_t i = 0; i < whole_vectors; i++) {
        set_vector(&pool->origins, i, queue->rays[i].origin);
        set_vector(&pool->ways, i, queue->rays[i].direction);
        pool->t_maxes[i] = queue->rays[i].t_max;
    }
    for (size_t i = 0; i < whole_vectors; i++) {
        set_vector(&pool->origins, i, sun_map_place(&map, vector_at(&pool->origins, i)));
        set_vector(&pool->ways, i, along_frame(map.frame, vector_at(&pool->ways, i)));
        pool->cells[i] = sun_map_cell(&map, vector_at(&pool->origins, i));
    }
    for (size_t i = 0; i < whole_vectors; i++)
        pool->guesses[i] = map.tops[pool->cells[i]];
    for (size_t i = 0; i < whole_vectors; i++) {
        vec3 origin = vector_at(&pool->origins, i), way = vector_at(&pool->ways, i);
        pool->cells[i] = sun_map_cell_at(&map, origin, way, pool->guesses[i]);
        pool->start_heights[i] = sun_map_start(&map, origin, way, pool->t_maxes[i]);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        open->entries[kept] = i;
        kept += !sun_map_blocks(pool->start_heights[i], pool->guesses[i], map.tops[pool->cells[i]]);
    }
    open->count = kept;
}

INLINE void trace_shadow(struct errand *errand, const struct queue *queue, uint32_t entry, uint32_t *blocker)
{
    vec3 through = tracer_transmittance(errand->geometry->tracer, queue->rays[entry], blocker);
    carry(errand->pool, queue->entries[entry].path, product(queue->entries[entry].colour, through));
}

/* Each ray first tries the triangles that blocked the last ones like it. Returns how many were traced. */
INLINE uint32_t trace_past_blockers(struct errand *errand, const struct queue *queue, struct open_rays *open)
{
    const struct geometry *geometry = errand->geometry;
    struct blockers *blockers = &errand->pool->blockers;
    uint32_t *slots[WAVE], *entries = open->entries, count = open->count;
    for (uint32_t i = 0; i < count; i++) {
        struct ray ray = queue->rays[entries[i]];
        slots[entries[i]] = queue == &errand->pool->paths ? sky_blocker_slot(blockers, geometry, ray)
                                                          : blocker_slot(blockers, geometry, ray);
        __builtin_prefetch(slots[entries[i]]);
    }
    for (uint32_t way = 0; way < BLOCKER_WAYS; way++) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++)
            __builtin_prefetch(&geometry->spawn_triangles[slots[entries[i]][way]]);
        for (uint32_t i = 0; i < count; i++) {
            entries[kept] = entries[i];
            kept += !surely_blocks(geometry->spawn_triangles[slots[entries[i]][way]].spawn, queue->rays[entries[i]]);
        }
        count = kept;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t blocker;
        trace_shadow(errand, queue, entries[i], &blocker);
        blocker_note(slots[entries[i]], blocker);
    }
    return count;
}

INLINE void trace_shadows(struct errand *errand, struct queue *queue)
{
    struct open_rays *open = &errand->pool->open;
    if (errand->geometry->sun_map.tops && queue == &errand->pool->lights)
        list_past_sun_map(errand->pool, errand->geometry->sun_map, open);
    else
        list_all(queue, open);
    if (world_has(errand->world, FEATURE_OCCLUDER_CACHE))
        errand->shadows.cache_hits += queue->count - trace_past_blockers(errand, queue, open);
    else
        for (uint32_t i = 0; i < queue->count; i++)
            trace_shadow(errand, queue, i, NULL);
    errand->rays.shadow += queue->count;
    queue->count = 0;
}

/* Traces a wave's queues of shadow rays, after the occluder caches have answered what they can. */
#pragma once

#include <assert.h>

#include "worker/cpu/wave.h"

INLINE void list_all(const struct cpu_ray_queue *queue, struct unresolved_rays *unresolved)
{
    unresolved->count = queue->count;
    for (uint32_t i = 0; i < queue->count; i++)
        unresolved->entries[i] = i;
}

/* Loads and arithmetic are in separate loops, so that the loads overlap and the arithmetic runs in vector registers. */
INLINE void list_not_blocked_by_sun_map(struct cpu_wave *wave, struct sun_map map, struct unresolved_rays *unresolved)
{
    const struct cpu_ray_queue *queue = &wave->lights;
    size_t whole_vectors = in_whole_vectors(queue->count);
    for (size_t i = 0; i < whole_vectors; i++) {
        set_vector(&wave->origins, i, queue->rays[i].origin);
        set_vector(&wave->light_directions, i, queue->rays[i].direction);
        wave->t_maxes[i] = queue->rays[i].t_max;
    }
    for (size_t i = 0; i < whole_vectors; i++) {
        set_vector(&wave->origins, i, sun_map_place(&map, vector_at(&wave->origins, i)));
        set_vector(&wave->light_directions, i, along_frame(map.frame, vector_at(&wave->light_directions, i)));
        wave->cells[i] = sun_map_cell(&map, vector_at(&wave->origins, i));
    }
    for (size_t i = 0; i < whole_vectors; i++)
        wave->guesses[i] = map.tops[wave->cells[i]];
    for (size_t i = 0; i < whole_vectors; i++) {
        vec3 origin = vector_at(&wave->origins, i), way = vector_at(&wave->light_directions, i);
        wave->cells[i] = sun_map_cell_at(&map, origin, way, wave->guesses[i]);
        wave->start_heights[i] = sun_map_start(&map, origin, way, wave->t_maxes[i]);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        unresolved->entries[kept] = i;
        kept += !sun_map_blocks(wave->start_heights[i], wave->guesses[i], map.tops[wave->cells[i]]);
    }
    unresolved->count = kept;
}

INLINE void trace_shadow(struct cpu_job *job, const struct cpu_ray_queue *queue, uint32_t entry, uint32_t *occluder)
{
    vec3 through = tracer_transmittance(job->geometry->tracer, queue->rays[entry], occluder);
    add_radiance(job->wave, queue->entries[entry].path, product(queue->entries[entry].colour, through));
}

/* Each ray first tests the triangles that blocked the last rays like it. Returns how many rays had to be traced. */
INLINE uint32_t trace_with_occluder_grid(struct cpu_job *job, const struct cpu_ray_queue *queue,
                                         struct unresolved_rays *unresolved)
{
    const struct cpu_geometry *geometry = job->geometry;
    struct occluder_grid *occluders = &job->wave->occluders;
    uint32_t *slots[WAVE_SIZE], *entries = unresolved->entries, count = unresolved->count;
    for (uint32_t i = 0; i < count; i++) {
        struct ray ray = queue->rays[entries[i]];
        slots[entries[i]] = queue == &job->wave->paths ? occluder_grid_sky_slot(occluders, geometry, ray)
                                                       : occluder_grid_slot(occluders, geometry, ray);
        __builtin_prefetch(slots[entries[i]]);
    }
    for (uint32_t way = 0; way < OCCLUDER_WAYS; way++) {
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
        uint32_t occluder;
        trace_shadow(job, queue, entries[i], &occluder);
        occluder_grid_insert(slots[entries[i]], occluder);
    }
    return count;
}

INLINE void trace_shadows(struct cpu_job *job, struct cpu_ray_queue *queue)
{
    struct unresolved_rays *unresolved = &job->wave->unresolved;
    assert(queue->count <= WAVE_SIZE);
    if (job->geometry->sun_map.tops && queue == &job->wave->lights)
        list_not_blocked_by_sun_map(job->wave, job->geometry->sun_map, unresolved);
    else
        list_all(queue, unresolved);
    if (world_has(job->world, FEATURE_OCCLUDER_CACHE))
        job->shadows.cache_hits += queue->count - trace_with_occluder_grid(job, queue, unresolved);
    else
        for (uint32_t i = 0; i < queue->count; i++)
            trace_shadow(job, queue, i, NULL);
    job->rays.shadow += queue->count;
    queue->count = 0;
}

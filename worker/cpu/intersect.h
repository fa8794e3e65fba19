/* Traces rays with Embree: single shadow rays for the shared kernels, and a wave's queue of continuation rays. */
#pragma once

#include "worker/cpu/wave.h"

/* To the shared kernels, a struct traversal is an opaque handle. On the CPU it points to the geometry. */
INLINE const struct traversal *traversal_of(const struct cpu_geometry *geometry)
{
    return (const struct traversal *)geometry;
}

INLINE const struct cpu_geometry *geometry_of(const struct traversal *traversal)
{
    return (const struct cpu_geometry *)traversal;
}

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *occluder, uint32_t *steps)
{
    (void)world, (void)steps;
    return tracer_transmittance(geometry_of(traversal)->tracer, ray, occluder);
}

INLINE struct spawn_triangle spawn_triangle_at(const struct traversal *traversal, const struct world *world,
                                               uint32_t triangle)
{
    (void)world;
    return geometry_of(traversal)->spawn_triangles[triangle].spawn;
}

INLINE void prefetch_for_shading(const struct cpu_job *job, triangle_id triangle)
{
    const struct world *world = job->world;
    if (world_has(world, FEATURE_INSTANCES) && is_instanced(triangle))
        return;
    __builtin_prefetch(&job->geometry->spawn_triangles[triangle]);
    if (world_has(world, FEATURE_LIGHT_CACHE))
        __builtin_prefetch(&world->cache.cache_pieces[triangle]);
    if (world_has(world, FEATURE_SHADING_RECORDS))
        __builtin_prefetch(&world->lighting.shading_records[triangle]);
    else
        __builtin_prefetch(&world->scene.triangles[triangle]);
}

INLINE void add_miss(struct cpu_job *job, uint32_t entry, uint32_t sky_pixel)
{
    const struct cpu_ray_queue *queue = &job->wave->paths;
    add_radiance(job->wave, queue->entries[entry].path,
                 shade_miss(job->world, weighted_ray_in(queue, entry), queue->entries[entry].normal, sky_pixel));
}

/* A sky image is seldom in the processor's caches, so all its pixels are prefetched first. */
INLINE void shade_sky_image_misses(struct cpu_job *job, uint32_t count)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t i = 0; i < count; i++) {
        wave->sky_pixels[i] = sky_pixel_of(job->world, wave->paths.rays[wave->missed_entries[i]].direction);
        __builtin_prefetch(&job->world->scene.sky_pixels[wave->sky_pixels[i]]);
    }
    for (uint32_t i = 0; i < count; i++)
        add_miss(job, wave->missed_entries[i], wave->sky_pixels[i]);
}

/* Traces the continuation rays, shades the misses and lists the hits. Returns how many hits there are. */
INLINE uint32_t trace_closest(struct cpu_job *job)
{
    struct cpu_wave *wave = job->wave;
    struct cpu_ray_queue *queue = &wave->paths;
    struct hit run[TRACER_RUN];
    uint32_t count = 0, missed = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (i % TRACER_RUN == 0)
            tracer_closest_of_run(job->geometry->tracer, queue->rays + i, queue->count - i, run);
        struct hit hit = run[i % TRACER_RUN];
        struct ray_payload *entry = &queue->entries[i];
        if (hit.attenuated)
            entry->colour =
                product(entry->colour, tracer_transmittance_to_hit(job->geometry->tracer, queue->rays[i], hit));
        if (hit.triangle == NONE) {
            if (world_has(job->world, FEATURE_SKY_IMAGE))
                wave->missed_entries[missed++] = i;
            else
                add_miss(job, i, 0);
            continue;
        }
        prefetch_for_shading(job, hit.triangle);
        set_sequence(wave, count, wave->sequences[entry->path]);
        wave->hits[count] = hit;
        wave->hit_paths[count] = entry->path;
        wave->live_hits[count] = count;
        wave->hit_entries[count++] = i;
    }
    shade_sky_image_misses(job, missed);
    job->rays.closest += queue->count;
    return count;
}

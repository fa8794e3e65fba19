/* The stages that trace: the transport's own calls for a ray, and a wave's queue of paths. */
#pragma once

#include "worker/cpu/wave.h"

struct traversal {
    const struct geometry *geometry;
};

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker, uint32_t *steps)
{
    (void)world, (void)steps;
    return tracer_transmittance(traversal->geometry->tracer, ray, blocker);
}

INLINE struct spawn_triangle spawn_triangle_at(const struct traversal *traversal, const struct world *world,
                                               uint32_t triangle)
{
    (void)world;
    return traversal->geometry->spawn_triangles[triangle].spawn;
}

INLINE void prefetch_shading_record(const struct world *world, uint32_t triangle)
{
    if (world_has(world, FEATURE_SHADING_RECORDS))
        __builtin_prefetch(&world->lighting.shading_records[triangle]);
    else
        __builtin_prefetch(&world->scene.triangles[triangle]);
}

/* The steps of shade_miss. A sky image is seldom in the processor's caches. */
INLINE void meet_sky_image(struct errand *errand, uint32_t count)
{
    struct pool *pool = errand->pool;
    const struct scene *scene = &errand->world->scene;
    for (uint32_t i = 0; i < count; i++) {
        pool->sky_pixels[i] = sky_pixel_towards(scene->sky, pool->paths.rays[pool->missed_entries[i]].direction);
        __builtin_prefetch(&scene->sky_pixels[pool->sky_pixels[i]]);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct ray ray = pool->paths.rays[pool->missed_entries[i]];
        struct entry entry = pool->paths.entries[pool->missed_entries[i]];
        struct receiver left = {ray.origin, entry.normal};
        carry(pool, entry.path,
              product(entry.colour,
                      sky_pixel_radiance_with_mis(errand->world, left, ray.direction, pool->sky_pixels[i])));
    }
}

/* Returns how many rays hit something. */
INLINE uint32_t trace_closest(struct errand *errand)
{
    struct pool *pool = errand->pool;
    struct queue *queue = &pool->paths;
    struct hit run[TRACER_RUN];
    uint32_t count = 0, missed = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (i % TRACER_RUN == 0)
            tracer_closest_of_run(errand->geometry->tracer, queue->rays + i, queue->count - i, run);
        struct hit hit = run[i % TRACER_RUN];
        struct entry *entry = &queue->entries[i];
        if (hit.attenuated)
            entry->colour =
                product(entry->colour, tracer_transmittance_to_hit(errand->geometry->tracer, queue->rays[i], hit));
        if (hit.triangle == NONE) {
            if (world_has(errand->world, FEATURE_SKY_IMAGE))
                pool->missed_entries[missed++] = i;
            else
                carry(pool, entry->path, shade_miss(errand->world, weighted_ray_in(queue, i), entry->normal));
            continue;
        }
        __builtin_prefetch(&errand->geometry->spawn_triangles[hit.triangle]);
        prefetch_shading_record(errand->world, hit.triangle);
        set_sequence(pool, count, pool->sequences[entry->path]);
        pool->hits[count] = hit;
        pool->hit_entries[count++] = i;
    }
    meet_sky_image(errand, missed);
    errand->rays.closest += queue->count;
    return count;
}

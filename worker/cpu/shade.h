/* The shade stage, for a wave: each step for all its hits before the next. */
#pragma once

#include "worker/cpu/wave.h"

INLINE void meet_surfaces(struct errand *errand, uint32_t count, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < count; i++) {
        const struct entry *entry = &pool->paths.entries[pool->hit_entries[i]];
        pool->meetings[i] = meet_surface(errand->world, weighted_ray_in(&pool->paths, pool->hit_entries[i]),
                                         entry->normal, pool->hits[i], samples_of(pool, i), bounce);
        __builtin_prefetch(pool->meetings[i].pixel);
        if (is_lit(pool->meetings[i].found))
            carry(pool, entry->path, pool->meetings[i].found);
    }
}

INLINE void reach_points(struct errand *errand, uint32_t count)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = pool->hit_entries[i];
        struct hit hit = pool->hits[i];
        pool->points[i].receiver = receiver_at_hit(errand->geometry->spawn_triangles[hit.triangle].spawn,
                                                   pool->paths.rays[entry].direction, hit);
        pool->points[i].throughput = throughput_after(pool->meetings[i]);
        pool->points[i].path = pool->paths.entries[entry].path;
    }
    for (struct point *point = pool->points; point < pool->points + count; point++) {
        point->cell = find_cell(errand->world, point->receiver);
        __builtin_prefetch(point->cell);
        const struct guide_cut *cut = cut_of(errand->world, point->cell);
        if (cut) {
            __builtin_prefetch(cut->cdf);
            __builtin_prefetch(cut->nodes);
        }
    }
}

INLINE void aim_at_lights(struct errand *errand, uint32_t count)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < count; i++) {
        const struct point *at = &pool->points[i];
        float probability = light_survival(at->cell, at->throughput);
        push(&pool->lights,
             sample_shadow_ray(errand->world, at->receiver, at->cell, at->throughput, probability, samples_of(pool, i)),
             at->receiver.normal, at->path);
    }
}

/* Returns how many paths go on. */
INLINE uint32_t choose_headings(struct errand *errand, uint32_t count, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    uint32_t going = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct point *at = &pool->points[i];
        struct heading heading;
        if (!choose_heading(errand->world, at->cell, at->throughput, samples_of(pool, i), bounce, &heading))
            continue;
        set_vector(&pool->headings, going, (vec3){heading.random.x, heading.random.y, heading.weight});
        set_vector(&pool->normals, going, at->receiver.normal);
        pool->going[going++] = i;
    }
    return going;
}

/* A loop of any length could get a second version for its last few, which might round otherwise. Then a path's bits
 * would depend on its place in the wave, and so on the lease. */
INLINE void turn_headings(struct pool *pool, size_t first)
{
    for (size_t lane = 0; lane < VECTOR; lane++) {
        size_t i = first + lane;
        vec2 random = {pool->headings.x[i], pool->headings.y[i]};
        set_vector(&pool->directions, i, sample_cosine_hemisphere(vector_at(&pool->normals, i), random));
    }
}

/* The steps of branch_onward. */
INLINE void send_onward(struct errand *errand, uint32_t count, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    uint32_t going = choose_headings(errand, count, bounce);
    for (size_t first = 0; first < going; first += VECTOR)
        turn_headings(pool, first);
    for (uint32_t i = 0; i < going; i++) {
        const struct point *at = &pool->points[pool->going[i]];
        push(&pool->paths,
             branch_along(errand->world, at->receiver, vector_at(&pool->directions, i),
                          scaled(at->throughput, pool->headings.z[i]), samples_of(pool, pool->going[i]), bounce),
             at->receiver.normal, at->path);
    }
}

/* With diffuse transmission a point's two rays may leave by different sides, so each hit is finished by itself. The
 * queue of paths is refilled from its start, which overwrites only entries that have been read. */
INLINE void leave_hits(struct errand *errand, uint32_t count, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = pool->hit_entries[i], path = pool->paths.entries[entry].path;
        struct hit hit = pool->hits[i];
        struct shading shading = leave_hit(errand->world, weighted_ray_in(&pool->paths, entry), hit,
                                           errand->geometry->spawn_triangles[hit.triangle].spawn, pool->meetings[i],
                                           samples_of(pool, i), bounce);
        push(&pool->lights, shading.light, shading.normal, path);
        push(&pool->paths, shading.continuation, shading.normal, path);
    }
}

/* The steps of shade_hit. */
INLINE void shade_hits(struct errand *errand, uint32_t count, uint32_t bounce)
{
    draw_wave_samples(errand->pool, count, bounce);
    meet_surfaces(errand, count, bounce);
    errand->pool->paths.count = 0;
    if (bounce > errand->world->scene.settings.bounces)
        return;
    if (world_has(errand->world, FEATURE_DIFFUSE_TRANSMISSION)) {
        leave_hits(errand, count, bounce);
        return;
    }
    reach_points(errand, count);
    if (world_has(errand->world, FEATURE_LIGHTS))
        aim_at_lights(errand, count);
    send_onward(errand, count, bounce);
}

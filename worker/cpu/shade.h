/* Runs the steps of kernels/shade.h for a wave: each step for all the hits before the next, so that their cache misses
 * overlap. Nothing here knows the steps' order. Each step has a hook, after_STEP, which queues what the step has made
 * and prefetches what the next will read. */
#pragma once

#include "worker/cpu/wave.h"

INLINE struct spawn_triangle spawn_triangle_of_hit(const struct cpu_job *job, triangle_id triangle)
{
    if (world_has(job->world, FEATURE_INSTANCES) && is_instanced(triangle))
        return spawn_triangle_of(corners_of(&job->world->scene, triangle));
    return job->geometry->spawn_triangles[triangle].spawn;
}

/* The compiler drops whatever a step does not read. */
INLINE struct arrival arrival_of(const struct cpu_job *job, uint32_t hit, uint32_t bounce)
{
    const struct cpu_wave *wave = job->wave;
    uint32_t entry = wave->hit_entries[hit];
    return (struct arrival){weighted_ray_in(&wave->paths, entry),
                            wave->paths.entries[entry].normal,
                            wave->hits[hit],
                            spawn_triangle_of_hit(job, wave->hits[hit].triangle),
                            samples_of(wave, hit),
                            bounce};
}

#define AFTER(step) INLINE void after_##step(struct cpu_job *job, uint32_t hit, const struct shading *out)
#define NOTHING_AFTER(step)              \
    AFTER(step)                          \
    {                                    \
        (void)job, (void)hit, (void)out; \
    }

AFTER(evaluate_surface)
{
    __builtin_prefetch(job->wave->vertices[hit].albedo_pixel);
    if (is_lit(out->emitted))
        add_radiance(job->wave, job->wave->hit_paths[hit], out->emitted);
}

NOTHING_AFTER(select_lobes)

AFTER(look_up_cache)
{
    (void)out;
    if (world_has(job->world, FEATURE_LIGHT_CACHE))
        __builtin_prefetch(job->wave->vertices[hit].lookup.entry);
}

AFTER(look_up_guide)
{
    (void)out;
    const struct guide_cell *cell = light_cell_of(job->world, &job->wave->vertices[hit], &job->wave->two_sided[hit]);
    const struct guide_cut *cut = cut_of(job->world, cell);
    __builtin_prefetch(cell);
    if (cut) {
        __builtin_prefetch(cut->cdf);
        __builtin_prefetch(cut->nodes);
    }
}

AFTER(sample_shadow_ray)
{
    if (world_has(job->world, FEATURE_LIGHTS))
        push(&job->wave->lights, out->light, splat(0), job->wave->hit_paths[hit]);
}

AFTER(end_in_cache)
{
    if (is_lit(out->emitted))
        add_radiance(job->wave, job->wave->hit_paths[hit], out->emitted);
}

NOTHING_AFTER(russian_roulette_and_guide)

/* The queue is refilled from its start. That overwrites only entries that have been read, since hits keep their order.
 */
AFTER(spawn_continuation)
{
    push(&job->wave->paths, out->continuation, out->normal, job->wave->hit_paths[hit]);
}

/* `live` lists the hits whose paths have not ended, and is compacted as the step ends more. */
#define STEP_OVER_WAVE(step)                                                                          \
    for (uint32_t i = 0, before = take_count(&count); i < before; i++) {                              \
        uint32_t hit = live[i];                                                                       \
        struct arrival arrival = arrival_of(job, hit, bounce);                                        \
        struct shading out = {0};                                                                     \
        bool goes_on = step(job->world, &arrival, &wave->vertices[hit], &wave->two_sided[hit], &out); \
        after_##step(job, hit, &out);                                                                 \
        live[count] = hit;                                                                            \
        count += goes_on;                                                                             \
    }

/* The inner loop has a fixed length. One of any length could get a scalar version for its last few lanes, which might
 * round otherwise. A path's bits would then depend on its place in the wave, and so on the lease. */
#define WARP_OVER_WAVE(warp)                                                                                    \
    gather_warp_inputs(wave, count);                                                                            \
    for (size_t first = 0; first < count; first += SIMD_WIDTH)                                                  \
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {                                                      \
            vec2 random = {wave->randoms.x[first + lane], wave->randoms.y[first + lane]};                       \
            set_vector(&wave->directions, first + lane, warp(vector_at(&wave->normals, first + lane), random)); \
        }                                                                                                       \
    for (uint32_t i = 0; i < count; i++)                                                                        \
        wave->vertices[live[i]].direction = vector_at(&wave->directions, i);

/* Returns `*count`, and sets it to 0. */
INLINE uint32_t take_count(uint32_t *count)
{
    uint32_t taken = *count;
    *count = 0;
    return taken;
}

INLINE void gather_warp_inputs(struct cpu_wave *wave, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct path_vertex *vertex = &wave->vertices[wave->live_hits[i]];
        wave->randoms.x[i] = vertex->strategy.random.x, wave->randoms.y[i] = vertex->strategy.random.y;
        set_vector(&wave->normals, i, vertex->lobe.receiver.normal);
    }
}

/* Shades the `count` hits that trace_closest has listed, and fills both queues for `bounce`. */
INLINE void shade_hits(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    struct cpu_wave *wave = job->wave;
    uint32_t *live = wave->live_hits;
    assert(count <= wave->paths.count && wave->lights.count == 0);
    draw_wave_samples(wave, count, bounce);
    wave->paths.count = 0;
    PATH_VERTEX_STEPS(STEP_OVER_WAVE, WARP_OVER_WAVE)
}

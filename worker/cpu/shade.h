/* The shade stage, for a wave: each step for all its hits before the next. */
#pragma once

#include "worker/cpu/wave.h"

INLINE void meet_surfaces(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t i = 0; i < count; i++) {
        const struct ray_payload *entry = &wave->paths.entries[wave->hit_entries[i]];
        wave->meetings[i] = meet_surface(job->world, weighted_ray_in(&wave->paths, wave->hit_entries[i]), entry->normal,
                                         wave->hits[i], samples_of(wave, i), bounce);
        __builtin_prefetch(wave->meetings[i].pixel);
        if (is_lit(wave->meetings[i].found))
            add_radiance(wave, entry->path, wave->meetings[i].found);
    }
}

INLINE void reach_points(struct cpu_job *job, uint32_t count)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = wave->hit_entries[i];
        struct hit hit = wave->hits[i];
        wave->points[i].receiver =
            receiver_at_hit(job->geometry->spawn_triangles[hit.triangle].spawn, wave->paths.rays[entry].direction, hit);
        wave->points[i].throughput = throughput_after(wave->meetings[i]);
        wave->points[i].path = wave->paths.entries[entry].path;
    }
    for (struct point *point = wave->points; point < wave->points + count; point++) {
        point->cell = find_cell(job->world, point->receiver);
        __builtin_prefetch(point->cell);
        const struct guide_cut *cut = cut_of(job->world, point->cell);
        if (cut) {
            __builtin_prefetch(cut->cdf);
            __builtin_prefetch(cut->nodes);
        }
    }
}

INLINE void aim_at_lights(struct cpu_job *job, uint32_t count)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t i = 0; i < count; i++) {
        const struct point *at = &wave->points[i];
        float probability = light_survival(at->cell, at->throughput);
        push(&wave->lights,
             sample_shadow_ray(job->world, at->receiver, at->cell, at->throughput, probability, samples_of(wave, i)),
             at->receiver.normal, at->path);
    }
}

/* Returns how many paths go on. */
INLINE uint32_t choose_headings(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    struct cpu_wave *wave = job->wave;
    uint32_t going = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct point *at = &wave->points[i];
        struct heading heading;
        if (!choose_heading(job->world, at->cell, at->throughput, samples_of(wave, i), bounce, &heading))
            continue;
        set_vector(&wave->headings, going, (vec3){heading.random.x, heading.random.y, heading.weight});
        set_vector(&wave->normals, going, at->receiver.normal);
        wave->going[going++] = i;
    }
    return going;
}

/* A loop of any length could get a second version for its last few, which might round otherwise. Then a path's bits
 * would depend on its place in the wave, and so on the lease. */
INLINE void turn_headings(struct cpu_wave *wave, size_t first)
{
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
        size_t i = first + lane;
        vec2 random = {wave->headings.x[i], wave->headings.y[i]};
        set_vector(&wave->directions, i, sample_cosine_hemisphere(vector_at(&wave->normals, i), random));
    }
}

/* The steps of branch_onward. */
INLINE void send_onward(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    struct cpu_wave *wave = job->wave;
    uint32_t going = choose_headings(job, count, bounce);
    for (size_t first = 0; first < going; first += SIMD_WIDTH)
        turn_headings(wave, first);
    for (uint32_t i = 0; i < going; i++) {
        const struct point *at = &wave->points[wave->going[i]];
        push(&wave->paths,
             branch_along(job->world, at->receiver, vector_at(&wave->directions, i),
                          scaled(at->throughput, wave->headings.z[i]), samples_of(wave, wave->going[i]), bounce),
             at->receiver.normal, at->path);
    }
}

/* With diffuse transmission a point's two rays may leave by different sides, so each hit is finished by itself. The
 * queue of paths is refilled from its start, which overwrites only entries that have been read. */
INLINE void leave_hits(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = wave->hit_entries[i], path = wave->paths.entries[entry].path;
        struct hit hit = wave->hits[i];
        struct shading shading = leave_hit(job->world, weighted_ray_in(&wave->paths, entry), hit,
                                           job->geometry->spawn_triangles[hit.triangle].spawn, wave->meetings[i],
                                           samples_of(wave, i), bounce);
        push(&wave->lights, shading.light, shading.normal, path);
        push(&wave->paths, shading.continuation, shading.normal, path);
    }
}

/* The steps of shade_hit. */
INLINE void shade_hits(struct cpu_job *job, uint32_t count, uint32_t bounce)
{
    draw_wave_samples(job->wave, count, bounce);
    meet_surfaces(job, count, bounce);
    job->wave->paths.count = 0;
    if (bounce > job->world->scene.settings.bounces)
        return;
    if (world_has(job->world, FEATURE_DIFFUSE_TRANSMISSION)) {
        leave_hits(job, count, bounce);
        return;
    }
    reach_points(job, count);
    if (world_has(job->world, FEATURE_LIGHTS))
        aim_at_lights(job, count);
    send_onward(job, count, bounce);
}

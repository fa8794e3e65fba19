/* Starts a wave of paths, and shades their first vertices. */
#pragma once

#include <assert.h>

#include "worker/cpu/intersect.h"

INLINE float direct_weight_of(const struct cpu_job *job, uint32_t item, uint32_t sample)
{
    return direct_weight(item_light_halvings(job->batch->items[item]), sample, job->spec->sample_count);
}

/* Paths that light subsampling leaves idle come at the end of their quarter of the pass, and are skipped together. */
INLINE struct path_index next_path_index(struct cpu_job *job)
{
    struct path_index index = job->next;
    uint32_t samples = job->spec->sample_count, end = index.sample + 1;
    if (path_is_idle(job->world, direct_weight_of(job, index.item, end)))
        end = (end | (samples / QUARTERS - 1)) + 1;
    index.step = end - index.sample;
    job->next = end < samples ? (struct path_index){index.item, end, 0} : (struct path_index){index.item + 1, 0, 0};
    return index;
}

/* Returns how many paths it started. */
INLINE uint32_t generate_wave(struct cpu_job *job)
{
    struct cpu_wave *wave = job->wave;
    const struct batch_item *items = job->batch->items;
    assert(wave->paths.count == 0 && wave->lights.count == 0);
    uint32_t count = 0;
    for (; count < WAVE_SIZE && job->next.item < job->spec->item_count; count++) {
        struct path_index index = wave->indices[count] = next_path_index(job);
        wave->sequences[count] = sequence_at(items[index.item].seed, job->spec->first_sample + index.sample);
        set_sequence(wave, count, wave->sequences[count]);
    }
    draw_wave_samples(wave, count, 0);
    for (uint32_t path = 0; path < count; path++)
        wave->starts[path] = path_start(job->shadows.traversal, job->world, items[wave->indices[path].item],
                                        job->batch->fragments, wave->places[path], samples_of(wave, path));
    for (uint32_t path = 0; path < count; path++) {
        struct path_index index = wave->indices[path];
        if (index.sample == 0)
            shadow_tracer_clear_cache(&job->shadows);

        float light_weight = direct_weight_of(job, index.item, index.sample);
        struct first_vertex start = {0};
        if (!path_is_idle(job->world, light_weight))
            start = shade_first_vertex(&job->shadows, job->world, wave->starts[path], light_weight);
        push(&wave->paths, start.path, start.normal, path);
        wave->direct[path] = start.direct;
        wave->path_radiance[path] = splat(0);
        if (world_has(job->world, FEATURE_LAYERS | FEATURE_PROBES))
            wave->aovs[path] = start.aovs;
    }
    return count;
}

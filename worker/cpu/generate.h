/* The expansion stage, for a wave. */
#pragma once

#include "worker/cpu/intersect.h"

INLINE float lighting_of(const struct errand *errand, uint32_t item, uint32_t sample)
{
    return direct_weight(item_light_halvings(errand->batch->items[item]), sample, errand->spec->sample_count);
}

/* Idle paths run to the end of their quarter of the pass. */
INLINE struct turn take_turn(struct errand *errand)
{
    struct turn turn = errand->next;
    uint32_t samples = errand->spec->sample_count, end = turn.sample + 1;
    if (path_is_idle(errand->world, lighting_of(errand, turn.item, end)))
        end = (end | (samples / QUARTERS - 1)) + 1;
    turn.step = end - turn.sample;
    errand->next = end < samples ? (struct turn){turn.item, end, 0} : (struct turn){turn.item + 1, 0, 0};
    return turn;
}

/* Returns how many paths it started. */
INLINE uint32_t expand_wave(struct errand *errand)
{
    struct pool *pool = errand->pool;
    const struct batch_item *items = errand->batch->items;
    uint32_t count = 0;
    for (; count < WAVE && errand->next.item < errand->spec->item_count; count++) {
        struct turn turn = pool->turns[count] = take_turn(errand);
        pool->sequences[count] = sequence_at(items[turn.item].seed, errand->spec->first_sample + turn.sample);
        set_sequence(pool, count, pool->sequences[count]);
    }
    draw_wave_samples(pool, count, 0);
    for (uint32_t path = 0; path < count; path++)
        pool->starts[path] = path_start(errand->shadows.traversal, errand->world, items[pool->turns[path].item],
                                        errand->batch->fragments, pool->places[path], samples_of(pool, path));
    for (uint32_t path = 0; path < count; path++) {
        struct turn turn = pool->turns[path];
        if (turn.sample == 0)
            shadows_forget(&errand->shadows);

        float lighting = lighting_of(errand, turn.item, turn.sample);
        struct first_vertex start = {0};
        if (!path_is_idle(errand->world, lighting))
            start = shade_first_vertex(&errand->shadows, errand->world, pool->starts[path], lighting);
        push(&pool->paths, start.path, start.normal, path);
        pool->direct[path] = start.direct;
        pool->carried[path] = splat(0);
        if (world_has(errand->world, FEATURE_LAYERS | FEATURE_PROBES))
            pool->aovs[path] = start.aovs;
    }
    return count;
}

#include "worker/cpu/paths.h"

#include "common/memory.h"
#include "kernels/cull.h"
#include "worker/cpu/rays.h"
#include "worker/cpu/tally.h"

struct pool *pool_create(void)
{
    return allocate(1, sizeof(struct pool));
}

INLINE void roll_all_dice(struct pool *pool, uint32_t count, uint32_t bounce)
{
    size_t whole_vectors = (count + VECTOR - 1) / VECTOR * VECTOR;
    for (size_t i = 0; i < whole_vectors; i++) {
        struct dice dice = roll_dice((struct sequence){pool->seeds[i], pool->reversed_samples[i]}, bounce);
        pool->light_dice[i].x = dice.light.x, pool->light_dice[i].y = dice.light.y;
        pool->onward_dice[i].x = dice.onward.x, pool->onward_dice[i].y = dice.onward.y;
        pool->bits[i] = dice.bits;
    }
    for (size_t i = 0; bounce == 0 && i < whole_vectors; i++) {
        vec2 place = draw((struct sequence){pool->seeds[i], pool->reversed_samples[i]}, DIMENSION_PLACE);
        pool->places[i].x = place.x, pool->places[i].y = place.y;
    }
}

INLINE struct dice dice_of(const struct pool *pool, uint32_t entry)
{
    return (struct dice){pool->light_dice[entry], pool->onward_dice[entry], pool->bits[entry]};
}

INLINE float lighting_of(const struct errand *errand, uint32_t item, uint32_t sample)
{
    return direct_weight(errand->batch->items[item].footing, sample, errand->terms->sample_count);
}

/* Idle paths run to the end of their quarter of the pass. */
INLINE struct turn take_turn(struct errand *errand)
{
    struct turn turn = errand->next;
    uint32_t samples = errand->terms->sample_count, end = turn.sample + 1;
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
    for (; count < WAVE && errand->next.item < errand->terms->item_count; count++) {
        struct turn turn = pool->turns[count] = take_turn(errand);
        pool->sequences[count] = sequence_at(items[turn.item].seed, errand->terms->first_sample + turn.sample);
        set_sequence(pool, count, pool->sequences[count]);
    }
    roll_all_dice(pool, count, 0);
    for (uint32_t path = 0; path < count; path++)
        pool->starts[path] = path_start(errand->shadows.traversal, errand->world, items[pool->turns[path].item],
                                        errand->batch->fragments, pool->places[path], dice_of(pool, path));
    for (uint32_t path = 0; path < count; path++) {
        struct turn turn = pool->turns[path];
        if (turn.sample == 0)
            shadows_forget(&errand->shadows);

        float lighting = lighting_of(errand, turn.item, turn.sample);
        struct expansion start = {0};
        if (!path_is_idle(errand->world, lighting))
            start = expand(&errand->shadows, errand->world, pool->starts[path], lighting);
        push(&pool->paths, start.path, start.normal, path);
        pool->direct[path] = start.direct;
        pool->carried[path] = splat(0);
        if (world_has(errand->world, FEATURE_LAYERS | FEATURE_PROBES))
            pool->extras[path] = start.extras;
    }
    return count;
}

INLINE void meet_surfaces(struct errand *errand, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < pool->paths.count; i++) {
        const struct entry *entry = &pool->paths.entries[i];
        pool->meetings[i] = meet_surface(errand->world, branch_in(&pool->paths, i), entry->normal, pool->hits[i],
                                         dice_of(pool, i), bounce);
        __builtin_prefetch(pool->meetings[i].pixel);
        if (is_lit(pool->meetings[i].found))
            carry(pool, entry->path, pool->meetings[i].found);
    }
}

INLINE void reach_points(struct errand *errand)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; i < pool->paths.count; i++) {
        const struct entry *entry = &pool->paths.entries[i];
        struct hit hit = pool->hits[i];
        pool->points[i].receiver =
            receiver_at_hit(errand->geometry->plates[hit.triangle], pool->paths.rays[i].direction, hit);
        pool->points[i].throughput = throughput_after(pool->meetings[i]);
        pool->points[i].path = entry->path;
    }
    for (struct point *point = pool->points; point < pool->points + pool->paths.count; point++) {
        point->cell = find_cell(errand->world, point->receiver);
        __builtin_prefetch(point->cell);
        const struct guide_cut *cut = cut_of(errand->world, point->cell);
        if (cut) {
            __builtin_prefetch(cut->ends);
            __builtin_prefetch(cut->nodes);
        }
    }
}

/* The steps of shade_hit. */
INLINE void shade_hits(struct errand *errand, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    const struct world *world = errand->world;
    uint32_t count = bounce > world->scene.settings.bounces ? 0 : pool->paths.count;
    roll_all_dice(pool, pool->paths.count, bounce);
    meet_surfaces(errand, bounce);
    if (count)
        reach_points(errand);
    pool->paths.count = 0;
    for (uint32_t i = 0; i < count && world_has(world, FEATURE_LIGHTS); i++) {
        const struct point *at = &pool->points[i];
        push(&pool->lights, branch_to_light(world, at->receiver, at->cell, at->throughput, dice_of(pool, i)),
             at->receiver.normal, at->path);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct point *at = &pool->points[i];
        push(&pool->paths, branch_onward(world, at->receiver, at->cell, at->throughput, dice_of(pool, i), bounce),
             at->receiver.normal, at->path);
    }
}

/* The copies are ones that no store can reach, so the compiler need not read them again and again. */
INLINE struct ray_counts run_waves(const struct errand *given, struct tally *tally)
{
    struct world world = *given->world;
    struct errand own = *given, *errand = &own;
    struct pool *pool = errand->pool;
    errand->world = &world;
    for (uint32_t count; (count = expand_wave(errand));) {
        for (uint32_t bounce = 0; pool->paths.count && !onward_is_shadow(errand->world, bounce); bounce++) {
            trace_closest(errand);
            shade_hits(errand, bounce + 1);
            trace_shadows(errand, &pool->lights);
        }
        trace_shadows(errand, &pool->paths);
        for (uint32_t path = 0; path < count; path++)
            tally_add(tally, pool->direct[path], pool->carried[path], &pool->extras[path], pool->turns[path].step);
    }
    errand->rays.shadow += errand->shadows.rays;
    errand->rays.cache_hits = errand->shadows.cache_hits;
    return errand->rays;
}

#ifdef __x86_64__
__attribute__((target("avx2,fma,bmi2,popcnt"))) static struct ray_counts run_waves_wide(const struct errand *errand,
                                                                                        struct tally *tally)
{
    return run_waves(errand, tally);
}
#endif

static struct ray_counts run_waves_here(const struct errand *errand, struct tally *tally)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return run_waves_wide(errand, tally);
#endif
    return run_waves(errand, tally);
}

struct ray_counts answer_portion(struct pool *pool, const struct world *world, const struct geometry *geometry,
                                 const struct portion *portion, const struct batch *batch)
{
    const struct lease_terms *terms = &portion->terms;
    struct traversal traversal = {geometry};
    if (terms->kind == LEASE_CULLING) {
        for (uint32_t i = 0; i < terms->item_count; i++)
            ((uint8_t *)portion->answer)[i] =
                texel_is_visible(&traversal, world, terms->view, batch->items[i], batch->fragments);
        return (struct ray_counts){0};
    }
    struct errand errand = {pool, world, geometry, terms, batch, .shadows = shadows_begin(&traversal)};
    blockers_fit(&pool->blockers, geometry);
    struct tally tally = tally_begin(terms, world->scene.settings.layers, portion->answer);
    return run_waves_here(&errand, &tally);
}

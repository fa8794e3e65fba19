#include "worker/cpu/paths.h"

#include "common/memory.h"
#include "kernels/cull.h"
#include "worker/cpu/blockers.h"
#include "worker/cpu/tally.h"

enum { WAVE = 512, VECTOR = 8 };

struct traversal {
    const struct tracer *tracer;
};

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker, uint32_t *steps)
{
    (void)world, (void)steps;
    return tracer_transmittance(traversal->tracer, ray, blocker);
}

struct entry {
    struct branch branch;
    vec3 normal; /* that it left */
    uint32_t path;
};

struct queue {
    struct entry entries[WAVE];
    uint32_t count;
};

/* Which path of a portion one is. */
struct turn {
    uint32_t item, sample; /* the latter counted from the lease's first */
    uint32_t step;         /* in samples, to the next path that has anything to do */
};

struct pool {
    struct queue paths, lights;
    struct blockers blockers;

    /* By path: */
    struct sequence sequences[WAVE];
    struct turn turns[WAVE];
    vec4 direct[WAVE];
    vec3 carried[WAVE];
    struct extras extras[WAVE];

    /* By entry of `paths`, the numbers in arrays of their own: */
    struct hit hits[WAVE];
    uint32_t seeds[WAVE], reversed_samples[WAVE], bits[WAVE];
    vec2 places[WAVE], light_dice[WAVE], onward_dice[WAVE];
};

struct pool *pool_create(void)
{
    return allocate(1, sizeof(struct pool));
}

/* One thread's work on one portion. */
struct errand {
    struct pool *pool;
    const struct world *world;
    const struct geometry *geometry;
    const struct lease_terms *terms;
    const struct batch *batch;
    struct turn next;
    struct shadows shadows; /* its cache lives on from path to path of an item */
    struct ray_counts rays;
};

INLINE void set_sequence(struct pool *pool, uint32_t entry, struct sequence sequence)
{
    pool->seeds[entry] = sequence.seed;
    pool->reversed_samples[entry] = sequence.reversed_sample;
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

/* Writes first and counts after, to spare a branch that cannot be predicted. */
INLINE void push(struct queue *queue, struct branch branch, vec3 normal, uint32_t path)
{
    queue->entries[queue->count] = (struct entry){branch, normal, path};
    queue->count += is_lit(branch.colour);
}

INLINE void carry(struct pool *pool, uint32_t path, vec3 radiance)
{
    pool->carried[path] = plus(pool->carried[path], radiance);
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
    for (uint32_t path = 0; path < count; path++) {
        struct turn turn = pool->turns[path];
        if (turn.sample == 0)
            shadows_forget(&errand->shadows);

        struct expansion start =
            expand(&errand->shadows, errand->world, items[turn.item], errand->batch->fragments, pool->places[path],
                   dice_of(pool, path), lighting_of(errand, turn.item, turn.sample));
        push(&pool->paths, start.path, start.normal, path);
        pool->direct[path] = start.direct;
        pool->carried[path] = splat(0);
        if (world_has(errand->world, FEATURE_LAYERS | FEATURE_PROBES))
            pool->extras[path] = start.extras;
    }
    return count;
}

INLINE void prefetch_plate(const struct plate *plate)
{
    __builtin_prefetch(&plate->a);
    __builtin_prefetch(&plate->least_weight);
}

INLINE void trace_shadows(struct errand *errand, struct queue *queue)
{
    for (const struct entry *entry = queue->entries; entry < queue->entries + queue->count; entry++) {
        vec3 through = tracer_transmittance(errand->geometry->tracer, entry->branch.ray, NULL);
        carry(errand->pool, entry->path, product(entry->branch.colour, through));
    }
    errand->rays.shadow += queue->count;
    queue->count = 0;
}

/* The same for rays to lights, each of which first tries the triangle that blocked the last one like it. */
INLINE void trace_lights(struct errand *errand)
{
    struct pool *pool = errand->pool;
    const struct entry *entries = pool->lights.entries;
    uint32_t *slots[WAVE], count = pool->lights.count;
    for (uint32_t i = 0; i < count; i++)
        slots[i] = blocker_slot(&pool->blockers, errand->geometry, entries[i].branch.ray);
    for (uint32_t i = 0; i < count; i++)
        if (*slots[i] != NONE)
            prefetch_plate(&errand->geometry->plates[*slots[i]]);
    for (uint32_t i = 0; i < count; i++) {
        if (blocker_holds(*slots[i], errand->geometry, entries[i].branch.ray)) {
            errand->shadows.cache_hits++;
            continue;
        }
        vec3 through = tracer_transmittance(errand->geometry->tracer, entries[i].branch.ray, slots[i]);
        carry(pool, entries[i].path, product(entries[i].branch.colour, through));
    }
    errand->rays.shadow += count;
    pool->lights.count = 0;
}

/* Leaves the rays that hit something in the queue. */
INLINE void trace_closest(struct errand *errand)
{
    struct pool *pool = errand->pool;
    uint32_t kept = 0;
    for (struct entry *entry = pool->paths.entries; entry < pool->paths.entries + pool->paths.count; entry++) {
        struct hit hit = tracer_closest(errand->geometry->tracer, entry->branch.ray);
        if (hit.tinted)
            entry->branch.colour =
                product(entry->branch.colour, tracer_tint(errand->geometry->tracer, entry->branch.ray, hit));
        if (hit.triangle == NONE) {
            carry(pool, entry->path, shade_miss(errand->world, entry->branch, entry->normal));
            continue;
        }
        prefetch_plate(&errand->geometry->plates[hit.triangle]);
        __builtin_prefetch(&errand->world->scene.triangles[hit.triangle]);
        set_sequence(pool, kept, pool->sequences[entry->path]);
        pool->hits[kept] = hit;
        pool->paths.entries[kept++] = *entry;
    }
    errand->rays.closest += pool->paths.count;
    pool->paths.count = kept;
}

INLINE void shade_hits(struct errand *errand, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    uint32_t count = pool->paths.count;
    roll_all_dice(pool, count, bounce);
    pool->paths.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct entry *entry = &pool->paths.entries[i];
        uint32_t path = entry->path;
        struct shading shading = shade_hit(errand->world, entry->branch, entry->normal, pool->hits[i],
                                           errand->geometry->plates[pool->hits[i].triangle], dice_of(pool, i), bounce);
        if (is_lit(shading.found))
            carry(pool, path, shading.found);
        push(&pool->lights, shading.light, shading.normal, path);
        push(&pool->paths, shading.onward, shading.normal, path);
    }
}

INLINE void run_waves(struct errand *errand, struct tally *tally)
{
    struct pool *pool = errand->pool;
    for (uint32_t count; (count = expand_wave(errand));) {
        for (uint32_t bounce = 0; pool->paths.count && !onward_is_shadow(errand->world, bounce); bounce++) {
            trace_closest(errand);
            shade_hits(errand, bounce + 1);
            if (world_has(errand->world, FEATURE_OCCLUDER_CACHE))
                trace_lights(errand);
            else
                trace_shadows(errand, &pool->lights);
        }
        trace_shadows(errand, &pool->paths);
        for (uint32_t path = 0; path < count; path++)
            tally_add(tally, pool->direct[path], pool->carried[path], &pool->extras[path], pool->turns[path].step);
    }
}

#ifdef __x86_64__
__attribute__((target("avx2,fma,bmi2,popcnt"))) static void run_waves_wide(struct errand *errand, struct tally *tally)
{
    run_waves(errand, tally);
}
#endif

static void run_waves_here(struct errand *errand, struct tally *tally)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
        run_waves_wide(errand, tally);
        return;
    }
#endif
    run_waves(errand, tally);
}

struct ray_counts answer_portion(struct pool *pool, const struct world *world, const struct geometry *geometry,
                                 const struct portion *portion, const struct batch *batch)
{
    const struct lease_terms *terms = &portion->terms;
    struct traversal traversal = {geometry->tracer};
    if (terms->kind == LEASE_CULLING) {
        for (uint32_t i = 0; i < terms->item_count; i++)
            ((uint8_t *)portion->answer)[i] =
                texel_is_visible(&traversal, world, terms->view, batch->items[i], batch->fragments);
        return (struct ray_counts){0};
    }
    struct errand errand = {pool, world, geometry, terms, batch, .shadows = shadows_begin(&traversal)};
    blockers_fit(&pool->blockers, geometry);
    struct tally tally = tally_begin(terms, world->scene.settings.layers, portion->answer);
    run_waves_here(&errand, &tally);
    errand.rays.shadow += errand.shadows.rays;
    errand.rays.cache_hits = errand.shadows.cache_hits;
    return errand.rays;
}

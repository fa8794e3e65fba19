#include "worker/cpu/paths.h"

#include "common/memory.h"
#include "kernels/cull.h"
#include "worker/cpu/blockers.h"
#include "worker/cpu/tally.h"

enum { WAVE = 512, VECTOR = 8 };

struct traversal {
    const struct geometry *geometry;
};

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker, uint32_t *steps)
{
    (void)world, (void)steps;
    return tracer_transmittance(traversal->geometry->tracer, ray, blocker);
}

INLINE struct plate plate_at(const struct traversal *traversal, const struct world *world, uint32_t triangle)
{
    (void)world;
    return traversal->geometry->plates[triangle];
}

/* What goes with a ray. */
struct entry {
    vec3 colour;
    vec3 normal; /* that it left */
    uint32_t path;
};

struct queue {
    struct ray rays[WAVE];
    struct entry entries[WAVE];
    uint32_t count;
};

/* Which path of a portion one is. */
struct turn {
    uint32_t item, sample; /* the latter counted from the lease's first */
    uint32_t step;         /* in samples, to the next path that has anything to do */
};

/* Where a path has come to. */
struct point {
    struct receiver receiver;
    const struct guide_cell *cell;
    vec3 throughput;
    uint32_t path;
};

struct pool {
    struct queue paths, lights;
    struct blockers blockers;

    /* By path: */
    struct sequence sequences[WAVE];
    struct turn turns[WAVE];
    struct start starts[WAVE];
    vec4 direct[WAVE];
    vec3 carried[WAVE];
    struct extras extras[WAVE];

    /* By entry of `paths`, the numbers in arrays of their own: */
    struct hit hits[WAVE];
    struct meeting meetings[WAVE];
    struct point points[WAVE];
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
    queue->rays[queue->count] = branch.ray;
    queue->entries[queue->count] = (struct entry){branch.colour, normal, path};
    queue->count += is_lit(branch.colour);
}

INLINE struct branch branch_in(const struct queue *queue, uint32_t entry)
{
    return (struct branch){queue->rays[entry], queue->entries[entry].colour};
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

INLINE void prefetch_plate(const struct plate *plate)
{
    __builtin_prefetch(&plate->a);
    __builtin_prefetch(&plate->least_weight);
}

INLINE void trace_shadow(struct errand *errand, const struct queue *queue, uint32_t entry, uint32_t *blocker)
{
    vec3 through = tracer_transmittance(errand->geometry->tracer, queue->rays[entry], blocker);
    carry(errand->pool, queue->entries[entry].path, product(queue->entries[entry].colour, through));
}

/* Each ray first tries the triangles that blocked the last ones like it. */
INLINE void trace_past_blockers(struct errand *errand, const struct queue *queue)
{
    const struct plate *plates = errand->geometry->plates;
    uint32_t *slots[WAVE], open[WAVE], count = queue->count;
    for (uint32_t i = 0; i < count; i++) {
        slots[i] = blocker_slot(&errand->pool->blockers, errand->geometry, queue->rays[i]);
        open[i] = i;
        __builtin_prefetch(slots[i]);
    }
    for (uint32_t way = 0; way < BLOCKER_WAYS; way++) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++)
            __builtin_prefetch(&plates[slots[open[i]][way]]);
        for (uint32_t i = 0; i < count; i++) {
            open[kept] = open[i];
            kept += !surely_blocks(plates[slots[open[i]][way]], queue->rays[open[i]]);
        }
        count = kept;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t blocker;
        trace_shadow(errand, queue, open[i], &blocker);
        blocker_note(slots[open[i]], blocker);
    }
    errand->shadows.cache_hits += queue->count - count;
}

INLINE void trace_shadows(struct errand *errand, struct queue *queue)
{
    if (world_has(errand->world, FEATURE_OCCLUDER_CACHE))
        trace_past_blockers(errand, queue);
    else
        for (uint32_t i = 0; i < queue->count; i++)
            trace_shadow(errand, queue, i, NULL);
    errand->rays.shadow += queue->count;
    queue->count = 0;
}

/* Leaves the rays that hit something in the queue. */
INLINE void trace_closest(struct errand *errand)
{
    struct pool *pool = errand->pool;
    struct queue *queue = &pool->paths;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (i % TRACER_RUN == 0)
            tracer_closest_of_run(errand->geometry->tracer, queue->rays + i, queue->count - i, pool->hits + i);
        struct hit hit = pool->hits[i];
        struct entry *entry = &queue->entries[i];
        if (hit.tinted)
            entry->colour = product(entry->colour, tracer_tint(errand->geometry->tracer, queue->rays[i], hit));
        if (hit.triangle == NONE) {
            carry(pool, entry->path, shade_miss(errand->world, branch_in(queue, i), entry->normal));
            continue;
        }
        prefetch_plate(&errand->geometry->plates[hit.triangle]);
        __builtin_prefetch(&errand->world->scene.triangles[hit.triangle]);
        set_sequence(pool, kept, pool->sequences[entry->path]);
        pool->hits[kept] = hit;
        queue->rays[kept] = queue->rays[i];
        queue->entries[kept++] = *entry;
    }
    errand->rays.closest += queue->count;
    queue->count = kept;
}

INLINE void prefetch_paints(const struct scene *scene, struct hit hit)
{
    struct coat coat = coat_at(scene, scene->triangles[hit.triangle], hit.weights);
    if (coat.painted) {
        __builtin_prefetch(coat.a);
        __builtin_prefetch(coat.b);
        __builtin_prefetch(coat.c);
    }
}

INLINE void meet_surfaces(struct errand *errand)
{
    struct pool *pool = errand->pool;
    for (uint32_t i = 0; errand->world->scene.paint_count && i < pool->paths.count; i++)
        prefetch_paints(&errand->world->scene, pool->hits[i]);
    for (uint32_t i = 0; i < pool->paths.count; i++) {
        const struct entry *entry = &pool->paths.entries[i];
        pool->meetings[i] =
            meet_surface(errand->world, branch_in(&pool->paths, i), entry->normal, pool->hits[i], dice_of(pool, i));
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
    }
}

/* The steps of shade_hit. */
INLINE void shade_hits(struct errand *errand, uint32_t bounce)
{
    struct pool *pool = errand->pool;
    const struct world *world = errand->world;
    uint32_t count = bounce > world->scene.settings.bounces ? 0 : pool->paths.count;
    roll_all_dice(pool, pool->paths.count, bounce);
    meet_surfaces(errand);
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

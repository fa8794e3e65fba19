#include "worker/cpu/paths.h"

#include "common/memory.h"
#include "kernels/cull.h"
#include "worker/cpu/accumulator.h"
#include "worker/cpu/generate.h"
#include "worker/cpu/intersect.h"
#include "worker/cpu/shade.h"
#include "worker/cpu/shadows.h"

struct pool *pool_create(void)
{
    return allocate(1, sizeof(struct pool));
}

/* The copies are ones that no store can reach, so the compiler need not read them again and again. Code for
 * features outside `possible` is compiled away. */
INLINE struct ray_counts run_waves(const struct errand *given, struct tally *tally, uint32_t possible)
{
    struct world world = *given->world;
    struct errand own = *given, *errand = &own;
    struct pool *pool = errand->pool;
    errand->world = &world;
    world.lighting.summary.features &= possible;
    for (uint32_t count; (count = expand_wave(errand));) {
        for (uint32_t bounce = 0; pool->paths.count && !continuation_is_shadow_ray(errand->world, bounce); bounce++) {
            shade_hits(errand, trace_closest(errand), bounce + 1);
            trace_shadows(errand, &pool->lights);
        }
        trace_shadows(errand, &pool->paths);
        for (uint32_t path = 0; path < count; path++)
            tally_add(tally, pool->direct[path], pool->carried[path], &pool->aovs[path], pool->turns[path].step);
    }
    errand->rays.shadow += errand->shadows.rays;
    errand->rays.cache_hits = errand->shadows.cache_hits;
    return errand->rays;
}

#ifdef __x86_64__
/* Each version is a function of its own, since the compiler allocates registers worse in one that holds them all. */
#define WIDE_VERSION(name, features)                                                         \
    __attribute__((target("avx2,fma,bmi2,popcnt"), noinline)) static struct ray_counts name( \
        const struct errand *errand, struct tally *tally)                                    \
    {                                                                                        \
        return run_waves(errand, tally, features);                                           \
    }

enum {
    DAYLIGHT = FEATURE_SUNS | FEATURE_SKY | FEATURE_PASSABLE | FEATURE_TRANSLUCENT | FEATURE_OCCLUDER_CACHE
               | FEATURE_GUIDE | FEATURE_SHADING_RECORDS,
    TWO_SIDED = FEATURE_CARDS | FEATURE_DIFFUSE_TRANSMISSION | FEATURE_DIFFUSERS,
};

WIDE_VERSION(run_waves_in_daylight, DAYLIGHT)
WIDE_VERSION(run_waves_one_sided, ~(uint32_t)TWO_SIDED)
WIDE_VERSION(run_waves_with_all, UINT32_MAX)

/* A scene under a plain sky and suns has a version to itself, which is lean enough to keep more in registers. So has
 * one in which no texel or hit gathers light from both its sides. */
static struct ray_counts run_waves_wide(const struct errand *errand, struct tally *tally)
{
    if (!world_has(errand->world, ~(uint32_t)DAYLIGHT))
        return run_waves_in_daylight(errand, tally);
    return world_has(errand->world, TWO_SIDED) ? run_waves_with_all(errand, tally) : run_waves_one_sided(errand, tally);
}
#endif

static struct ray_counts run_waves_here(const struct errand *errand, struct tally *tally)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return run_waves_wide(errand, tally);
#endif
    return run_waves(errand, tally, UINT32_MAX);
}

struct ray_counts answer_portion(struct pool *pool, const struct world *world, const struct geometry *geometry,
                                 const struct lease_chunk *chunk, const struct batch *batch)
{
    const struct lease_spec *spec = &chunk->spec;
    struct traversal traversal = {geometry};
    if (spec->kind == LEASE_CULLING) {
        for (uint32_t i = 0; i < spec->item_count; i++)
            ((uint8_t *)chunk->answer)[i] =
                texel_is_visible(&traversal, world, spec->view, batch->items[i], batch->fragments);
        return (struct ray_counts){0};
    }
    struct errand errand = {pool, world, geometry, spec, batch, .shadows = shadows_begin(&traversal)};
    blockers_fit(&pool->blockers, geometry);
    struct tally tally = tally_begin(spec, world->scene.settings.layers, chunk->answer);
    return run_waves_here(&errand, &tally);
}

#include "worker/cpu/paths.h"

#include "common/memory.h"
#include "kernels/cull.h"
#include "worker/cpu/accumulator.h"
#include "worker/cpu/generate.h"
#include "worker/cpu/intersect.h"
#include "worker/cpu/shade.h"
#include "worker/cpu/shadows.h"

struct cpu_wave *cpu_wave_create(void)
{
    return allocate(1, sizeof(struct cpu_wave));
}

/* Takes a wave's paths from their first rays to their ends. */
INLINE void trace_bounces(struct cpu_job *job)
{
    struct cpu_wave *wave = job->wave;
    for (uint32_t bounce = 0; wave->paths.count || wave->lights.count; bounce++) {
        struct bounce_plan plan = plan_bounce(job->world, bounce);
        assert(bounce <= job->world->scene.settings.bounces);
        if (plan.shadow_rays)
            trace_shadows(job, &wave->lights);
        if (plan.continuation == CONTINUATION_ANY_HIT)
            trace_shadows(job, &wave->paths);
        else if (plan.continuation == CONTINUATION_CLOSEST_HIT)
            shade_hits(job, trace_closest(job), bounce + 1);
    }
}

/* The world and the job are copied to locals that no store can alias, so the compiler need not reload them. Code for
 * features outside `possible` is compiled away. */
INLINE struct ray_counts run_waves(const struct cpu_job *given, struct accumulator *accumulator, uint32_t possible)
{
    struct world world = *given->world;
    struct cpu_job own = *given, *job = &own;
    struct cpu_wave *wave = job->wave;
    job->world = &world;
    world.lighting.summary.features &= possible;
    for (uint32_t count; (count = generate_wave(job));) {
        trace_bounces(job);
        for (uint32_t path = 0; path < count; path++)
            accumulator_add(accumulator, wave->direct[path], wave->path_radiance[path], &wave->aovs[path],
                            wave->indices[path].step);
    }
    job->rays.shadow += job->shadows.rays;
    job->rays.cache_hits = job->shadows.cache_hits;
    return job->rays;
}

/* A build with sanitizers defines PLAIN_PATHS, since each version takes them long to compile. */
#if defined(__x86_64__) && !defined(PLAIN_PATHS)
#define HAS_WIDE_VERSIONS

/* Each version is a function of its own, since the compiler allocates registers worse in one that holds them all. */
#define WIDE_VERSION(name, features)                                                         \
    __attribute__((target("avx2,fma,bmi2,popcnt"), noinline)) static struct ray_counts name( \
        const struct cpu_job *job, struct accumulator *accumulator)                          \
    {                                                                                        \
        return run_waves(job, accumulator, features);                                        \
    }

enum {
    DAYLIGHT = FEATURE_SUNS | FEATURE_SKY | FEATURE_PASSABLE | FEATURE_TRANSLUCENT | FEATURE_OCCLUDER_CACHE
               | FEATURE_GUIDE | FEATURE_SHADING_RECORDS | FEATURE_LIGHT_CACHE | FEATURE_BRIGHT_SPOTS,
    UNCOMMON = FEATURE_INSTANCES | FEATURE_CARDS | FEATURE_DIFFUSE_TRANSMISSION | FEATURE_DIFFUSERS
               | FEATURE_BOUNCE_SCALES | FEATURE_LIGHT_LINKS | FEATURE_SHADOW_LINKS | FEATURE_SPLIT_SKY,
};

WIDE_VERSION(run_waves_in_daylight, DAYLIGHT)
WIDE_VERSION(run_waves_one_sided, ~(uint32_t)UNCOMMON)
WIDE_VERSION(run_waves_with_all, UINT32_MAX)

/* A scene under a plain sky and suns has its own version, which is lean enough to keep more in registers. So has a
 * scene without instances in which no vertex gathers light from both its sides. */
static struct ray_counts run_waves_wide(const struct cpu_job *job, struct accumulator *accumulator)
{
    if (!world_has(job->world, ~(uint32_t)DAYLIGHT))
        return run_waves_in_daylight(job, accumulator);
    return world_has(job->world, UNCOMMON) ? run_waves_with_all(job, accumulator)
                                           : run_waves_one_sided(job, accumulator);
}
#endif

static struct ray_counts run_waves_here(const struct cpu_job *job, struct accumulator *accumulator)
{
#ifdef HAS_WIDE_VERSIONS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return run_waves_wide(job, accumulator);
#endif
    return run_waves(job, accumulator, UINT32_MAX);
}

struct ray_counts cpu_answer_chunk(struct cpu_wave *wave, const struct world *world,
                                   const struct cpu_geometry *geometry, const struct lease_chunk *chunk,
                                   const struct batch *batch)
{
    const struct lease_spec *spec = &chunk->spec;
    const struct traversal *traversal = traversal_of(geometry);
    if (spec->kind == LEASE_CULLING) {
        for (uint32_t i = 0; i < spec->item_count; i++)
            ((uint8_t *)chunk->answer)[i] =
                texel_is_visible(traversal, world, spec->view, batch->items[i], batch->fragments);
        return (struct ray_counts){0};
    }
    struct cpu_job job = {wave, world, geometry, spec, batch, .shadows = shadow_tracer_begin(traversal)};
    occluder_grid_reset_for(&wave->occluders, geometry);
    struct accumulator accumulator = accumulator_begin(spec, world->scene.settings.layers, chunk->answer);
    return run_waves_here(&job, &accumulator);
}

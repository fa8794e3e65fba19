#include "common/tracer/tracer.h"

#include "common/memory.h"
#include "common/tracer/query.h"

struct tracer {
    const struct scene *scene;
    RTCDevice device;
    struct grove surfaces;
    struct grove translucent; /* for light alone; without spatial splits, so that a ray meets each triangle once */
};

static bool surface_is_shown(const struct scene *scene, const struct surface *surface)
{
    (void)scene;
    return surface->flags & SURFACE_SHOWN;
}

static bool surface_is_solid(const struct scene *scene, const struct surface *surface)
{
    return surface_casts(scene, surface) && material_is_opaque(&scene->materials[surface->material]);
}

static float farthest_origin(const struct scene *scene)
{
    vec3 reach = splat(0);
    for (uint32_t i = 0; i < scene->vertex_count; i++)
        reach = max3(reach, abs3(scene->positions[i]));
    for (uint32_t i = 0; i < scene->probe_count; i++)
        reach = max3(reach, abs3(scene->probes[i]));
    return 2 * largest(reach);
}

/* The first few splits in space do nearly all the good, and the rest only take time. */
static float growth_for(const struct scene *scene)
{
    return lesser(1.0f / 16 + 16384 / (float)scene->triangle_count, 1);
}

static void build_groves(struct tracer *tracer, enum tracer_use use)
{
    static surface_choice *const choices[] = {[TRACER_LIGHT] = surface_casts,
                                              [TRACER_PILOT] = surface_casts,
                                              [TRACER_PICTURE] = surface_is_shown,
                                              [TRACER_SOLIDS] = surface_is_solid};
    struct draft_recipe recipe = {tracer->scene, choices[use],
                                  .growth = use == TRACER_LIGHT ? growth_for(tracer->scene) : 0, .lanes = LARGEST_LEAF,
                                  .test_cost = 10};
    float farthest = farthest_origin(tracer->scene);
    tracer->surfaces = grove_build(tracer->device, recipe, farthest, grove_best_tests());
    recipe.takes = surface_tints, recipe.growth = 0;
    if (use == TRACER_LIGHT || use == TRACER_PILOT)
        tracer->translucent = grove_build(tracer->device, recipe, farthest, grove_best_tests());
}

struct tracer *tracer_create(const struct scene *scene, enum tracer_use use, struct error *error)
{
    struct tracer *tracer = allocate(1, sizeof *tracer);
    *tracer = (struct tracer){.scene = scene, .device = embree_open(error)};
    if (tracer->device)
        build_groves(tracer, use);
    if (tracer->device && embree_check(tracer->device, error))
        return tracer;
    tracer_destroy(tracer);
    return NULL;
}

void tracer_destroy(struct tracer *tracer)
{
    if (!tracer)
        return;
    grove_free(&tracer->surfaces);
    grove_free(&tracer->translucent);
    if (tracer->device)
        rtcReleaseDevice(tracer->device);
    free(tracer);
}

static inline struct hit hit_of(const struct query *query)
{
    if (query->triangle == NONE)
        return (struct hit){NONE, {0, 0}, query->ray->reach, query->tinted};
    return (struct hit){query->triangle & ~BUNDLE_PASSABLE, weights_of_areas(query->areas), query->distance,
                        query->tinted};
}

/* Embree gets the rays back to back: it would stall on what has just been written, and we on what it has just found. */
void tracer_closest_of_run(const struct tracer *tracer, const struct ray *rays, uint32_t count, struct hit *hits)
{
    struct query queries[TRACER_RUN];
    count = count < TRACER_RUN ? count : TRACER_RUN;
    for (size_t i = 0; i < count; i++)
        query_begin(&queries[i], tracer->scene, &tracer->surfaces, &rays[i], ASK_CLOSEST);
    for (size_t i = 0; i < count; i++)
        embree_intersect(queries[i].tree, &queries[i].context, &queries[i].traced);
    for (size_t i = 0; i < count; i++)
        hits[i] = hit_of(&queries[i]);
}

struct hit tracer_closest(const struct tracer *tracer, struct ray ray)
{
    struct hit hit;
    tracer_closest_of_run(tracer, &ray, 1, &hit);
    return hit;
}

static inline bool is_blocked(const struct tracer *tracer, const struct grove *grove, const struct ray *ray,
                              enum question question, struct query *query)
{
    query_begin(query, tracer->scene, grove, ray, question);
    embree_occluded(query->tree, &query->context, &query->traced.ray);
    return query->triangle != NONE;
}

struct hit tracer_any(const struct tracer *tracer, struct ray ray)
{
    struct query query;
    bool blocked = is_blocked(tracer, &tracer->surfaces, &ray, ASK_ANY, &query);
    return (struct hit){.triangle = blocked ? 0 : NONE, .tinted = query.tinted};
}

bool tracer_meets_back(const struct tracer *tracer, struct ray ray)
{
    struct query query;
    return is_blocked(tracer, &tracer->surfaces, &ray, ASK_BACK, &query);
}

static vec3 gather_tint(const struct tracer *tracer, struct ray ray, uint32_t excepted, bool shadow)
{
    struct query query = {.excepted = excepted, .shadow = shadow};
    is_blocked(tracer, &tracer->translucent, &ray, ASK_TINT, &query);
    return tint_colour(query.tint);
}

vec3 tracer_transmittance(const struct tracer *tracer, struct ray ray, uint32_t *blocker)
{
    struct query query;
    bool blocked = is_blocked(tracer, &tracer->surfaces, &ray, ASK_ANY, &query);
    if (blocker)
        *blocker = blocked && !(query.triangle & BUNDLE_PASSABLE) ? query.triangle : NONE;
    return blocked ? splat(0) : query.tinted ? gather_tint(tracer, ray, NONE, true) : splat(1);
}

vec3 tracer_tint(const struct tracer *tracer, struct ray ray, struct hit hit)
{
    ray.reach = hit.distance;
    return hit.tinted ? gather_tint(tracer, ray, hit.triangle, false) : splat(1);
}

#include "common/tracer/tracer.h"

#include "common/memory.h"
#include "common/tracer/query.h"
#include "common/tracer/shared_bvh.h"

struct tracer {
    const struct scene *scene;
    struct leaf_intersectors intersectors;
    const struct embree_bvh *surfaces;
    const struct embree_bvh
        *translucent;        /* for transmittance; it has no spatial splits, so a ray hits a triangle once */
    union tie_key *tie_keys; /* owned; for `surfaces` */
};

static bool surface_is_shown(const struct scene *scene, const struct surface *surface)
{
    (void)scene;
    return surface->flags & SURFACE_SHOWN;
}

/* The first few spatial splits give nearly all the gain, and the rest only take time. */
static float growth_for(const struct scene *scene)
{
    return lesser(1.0f / 16 + 16384 / (float)(scene->triangle_count + scene->prototype_triangle_count), 1);
}

static bool has_translucency(const struct scene *scene)
{
    for (uint32_t i = 0; i < scene->surface_count; i++)
        if (surface_attenuates(scene, &scene->surfaces[i]))
            return true;
    return false;
}

static bool acquire_bvhs(struct tracer *tracer, enum tracer_use use, struct error *error)
{
    struct binary_bvh_options options = {tracer->scene, use == TRACER_PICTURE ? surface_is_shown : surface_casts,
                                         .growth = use == TRACER_LIGHT ? growth_for(tracer->scene) : 0,
                                         .lanes = LARGEST_LEAF, .test_cost = 10};
    if (!(tracer->surfaces = shared_bvh_acquire(options, error)))
        return false;
    tracer->tie_keys = embree_bvh_tie_keys(tracer->surfaces, tracer->scene);
    options.takes = surface_attenuates, options.growth = 0;
    return use == TRACER_PICTURE || !has_translucency(tracer->scene)
           || (tracer->translucent = shared_bvh_acquire(options, error));
}

struct tracer *tracer_create(const struct scene *scene, enum tracer_use use, struct error *error)
{
    struct tracer *tracer = allocate(1, sizeof *tracer);
    *tracer = (struct tracer){.scene = scene, .intersectors = best_leaf_intersectors()};
    if (acquire_bvhs(tracer, use, error))
        return tracer;
    tracer_destroy(tracer);
    return NULL;
}

void tracer_destroy(struct tracer *tracer)
{
    if (!tracer)
        return;
    shared_bvh_release(tracer->surfaces);
    shared_bvh_release(tracer->translucent);
    free(tracer->tie_keys);
    free(tracer);
}

static inline struct hit hit_of(const struct embree_query *query)
{
    if (query->triangle == NONE)
        return (struct hit){NONE, {0, 0}, query->ray->t_max, query->attenuated};
    return (struct hit){unlisted(query->triangle), barycentrics_of_areas(query->areas), query->distance,
                        query->attenuated};
}

/* Queries are set up, traced and read in separate loops, since reading what has just been written would stall. */
void tracer_closest_of_run(const struct tracer *tracer, const struct ray *rays, uint32_t count, struct hit *hits)
{
    struct embree_query queries[TRACER_RUN];
    count = count < TRACER_RUN ? count : TRACER_RUN;
    for (size_t i = 0; i < count; i++)
        query_begin(&queries[i], tracer->scene, tracer->surfaces, tracer->tie_keys, &rays[i], QUERY_CLOSEST);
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

static inline bool is_blocked(const struct tracer *tracer, const struct embree_bvh *bvh, const struct ray *ray,
                              enum query_kind kind, struct embree_query *query)
{
    query_begin(query, tracer->scene, bvh, NULL, ray, kind);
    embree_occluded(query->tree, &query->context, &query->traced.ray);
    return query->triangle != NONE;
}

struct hit tracer_any(const struct tracer *tracer, struct ray ray)
{
    struct embree_query query;
    bool blocked = is_blocked(tracer, tracer->surfaces, &ray, QUERY_ANY, &query);
    return (struct hit){.triangle = blocked ? 0 : NONE, .attenuated = query.attenuated};
}

bool tracer_gather(const struct tracer *tracer, struct oriented_box bounds, uint32_t limit, struct region *region)
{
    return embree_bvh_gather(tracer->surfaces, tracer->intersectors, bounds, limit, region);
}

struct hit tracer_query(const struct tracer *tracer, const struct region *region, const struct ray *ray,
                        enum query_kind kind)
{
    uint32_t leaves = region && ray->t_max < FAR ? tracer->intersectors.find_region_leaves(region, ray) : NONE;
    if (!leaves)
        return (struct hit){NONE, {0, 0}, ray->t_max, false};
    struct embree_query query;
    query_begin(&query, tracer->scene, tracer->surfaces, tracer->tie_keys, ray, kind);
    if (leaves != NONE)
        query_test_region(&query, &tracer->intersectors, region, leaves);
    else if (kind == QUERY_CLOSEST)
        embree_intersect(query.tree, &query.context, &query.traced);
    else
        embree_occluded(query.tree, &query.context, &query.traced.ray);
    if (kind == QUERY_CLOSEST)
        return hit_of(&query);
    return (struct hit){.triangle = query.triangle == NONE ? NONE : unlisted(query.triangle),
                        .attenuated = query.attenuated};
}

static vec3 gather_transmittance(const struct tracer *tracer, struct ray ray, triangle_id excepted, bool shadow)
{
    struct embree_query query = {.excepted = excepted, .shadow = shadow};
    if (tracer->translucent)
        is_blocked(tracer, tracer->translucent, &ray, QUERY_TRANSMITTANCE, &query);
    return transmittance_colour(query.transmittance);
}

vec3 tracer_transmittance(const struct tracer *tracer, struct ray ray, uint32_t *occluder)
{
    struct embree_query query;
    bool blocked = is_blocked(tracer, tracer->surfaces, &ray, QUERY_ANY, &query);
    if (occluder)
        *occluder = blocked && query.triangle < TRIANGLE8_PASSABLE ? (uint32_t)query.triangle : NONE;
    return blocked ? splat(0) : query.attenuated ? gather_transmittance(tracer, ray, NONE, true) : splat(1);
}

vec3 tracer_transmittance_to_hit(const struct tracer *tracer, struct ray ray, struct hit hit)
{
    ray.t_max = hit.distance;
    return hit.attenuated ? gather_transmittance(tracer, ray, hit.triangle, false) : splat(1);
}

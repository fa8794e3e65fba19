/* The state of one ray's traversal of the CPU's BVH, and the any-hit and tie-breaking tests that its leaves call. */
#pragma once

#include "common/tracer/embree_bvh.h"
#include "common/tracer/tracer.h"
#include "kernels/any_hit.h"
#include "kernels/coplanar.h"
#include "kernels/surface.h"

struct embree_query {
    embree_context context; /* first, since Embree passes its address to the callbacks */
    struct RTCRayHit traced;
    struct sheared_ray line;
    const struct triangle8 *leaf8s;
    const union tie_key *tie_keys; /* for QUERY_CLOSEST */
    const uint32_t *key_slots;     /* those of a region, if `leaf8s` are its leaves; otherwise NULL */
    RTCScene tree;
    const struct embree_bvh *prototypes;
    uint32_t entered; /* the instance whose prototype is being traversed */
    const struct scene *scene;
    const struct ray *ray;
    enum query_kind kind;
    triangle_id triangle; /* the hit, with TRIANGLE8_PASSABLE as in its leaf, or NONE */
    vec3 areas;           /* opposite its corners, as seen along the ray */
    float distance;       /* to it, for QUERY_CLOSEST; `traced` reaches TIE_WINDOW further */
    uint32_t slot;        /* likewise: its leaf times LARGEST_LEAF, plus its lane */
    bool attenuated;

    /* For QUERY_TRANSMITTANCE, which nothing stops: */
    triangle_id excepted; /* the triangle that a path's ray ends on */
    bool shadow;
    struct log_transmittance transmittance;
};

/* It writes field by field. A struct that is built aside is copied with wider loads than its stores, which stalls. */
INLINE void query_begin(struct embree_query *query, const struct scene *scene, const struct embree_bvh *bvh,
                        const union tie_key *tie_keys, const struct ray *ray, enum query_kind kind)
{
    struct RTCRay *copy = &query->traced.ray;
    copy->org_x = ray->origin.x, copy->org_y = ray->origin.y, copy->org_z = ray->origin.z, copy->tnear = 0;
    copy->dir_x = ray->direction.x, copy->dir_y = ray->direction.y, copy->dir_z = ray->direction.z, copy->time = 0;
    copy->tfar = ray->t_max, copy->mask = NONE, copy->id = copy->flags = 0;
    query->traced.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    query->tree = embree_bvh_scene_for(bvh, ray->origin);
    sheared_ray_set(&query->line, ray);
    query->leaf8s = bvh->leaf8s, query->tie_keys = tie_keys, query->key_slots = NULL;
    query->prototypes = bvh->prototypes, query->scene = scene, query->ray = ray, query->kind = kind;
    query->triangle = NONE, query->distance = INFINITY, query->attenuated = false;
}

/* Runs the tests that Embree would, had it reached just these leaves of a region. There is a bit for each. */
INLINE void query_test_region(struct embree_query *query, const struct leaf_intersectors *intersectors,
                              const struct region *region, uint32_t leaves)
{
    query->leaf8s = region->leaf8s, query->key_slots = region->slots;
    for (; leaves && query->traced.ray.tfar >= 0; leaves &= leaves - 1)
        if (query->kind == QUERY_CLOSEST)
            intersectors->closest(
                &(struct RTCIntersectFunctionNArguments){.primID = __builtin_ctz(leaves), .context = &query->context});
        else
            intersectors->any(
                &(struct RTCOccludedFunctionNArguments){.primID = __builtin_ctz(leaves), .context = &query->context});
}

INLINE vec2 barycentrics_of_areas(vec3 areas)
{
    float whole = 1 / (areas.x + areas.y + areas.z);
    return (vec2){areas.y * whole, areas.z * whole};
}

INLINE triangle_id unlisted(triangle_id listed)
{
    return listed & ~(triangle_id)TRIANGLE8_PASSABLE;
}

/* The any-hit test: whether a hit ends the ray. It also records translucent hits in the query. */
bool query_is_stopped(struct embree_query *query, triangle_id listed, vec2 barycentrics);

/* Runs wins_tie against the query's best hit. */
bool query_wins_tie(const struct embree_query *query, triangle_id listed, uint32_t slot, float distance);

/* Embree's callbacks for an instance, which traverse its prototype's BVH. */
void query_closest_in_instance(const struct RTCIntersectFunctionNArguments *arguments);
void query_any_in_instance(const struct RTCOccludedFunctionNArguments *arguments);

/* One ray's way through a grove, and what it makes of the triangles that it meets. */
#pragma once

#include "common/tracer/grove.h"
#include "kernels/coplanar.h"
#include "kernels/passage.h"
#include "kernels/surface.h"

enum question { ASK_CLOSEST, ASK_ANY, ASK_BACK, ASK_TINT };

struct query {
    embree_context context; /* first: Embree hands the tests its address */
    struct RTCRayHit traced;
    struct sightline line;
    const struct bundle *bundles;
    RTCScene tree;
    const struct scene *scene;
    const struct ray *ray;
    enum question question;
    uint32_t triangle; /* that stopped the ray, as a bundle lists it, or NONE */
    vec3 areas;        /* opposite its corners, as seen along the ray */
    float distance;    /* to it, for ASK_CLOSEST; `traced` reaches TIE_WINDOW further */
    bool tinted;

    /* For ASK_TINT, which nothing stops: */
    uint32_t excepted; /* the triangle that a path's ray ends on */
    bool shadow;
    struct tint tint;
};

/* Field by field: a struct built aside is copied with wider reads than its writes, which stalls. */
INLINE void query_begin(struct query *query, const struct scene *scene, const struct grove *grove,
                        const struct ray *ray, enum question question)
{
    struct RTCRay *copy = &query->traced.ray;
    copy->org_x = ray->origin.x, copy->org_y = ray->origin.y, copy->org_z = ray->origin.z, copy->tnear = 0;
    copy->dir_x = ray->direction.x, copy->dir_y = ray->direction.y, copy->dir_z = ray->direction.z, copy->time = 0;
    copy->tfar = ray->reach, copy->mask = NONE, copy->id = copy->flags = 0;
    query->tree = grove_tree_for(grove, ray->origin);
    sightline_set(&query->line, ray);
    query->bundles = grove->bundles, query->scene = scene, query->ray = ray, query->question = question;
    query->triangle = NONE, query->distance = INFINITY, query->tinted = false;
}

INLINE vec2 weights_of_areas(vec3 areas)
{
    float whole = 1 / (areas.x + areas.y + areas.z);
    return (vec2){areas.y * whole, areas.z * whole};
}

/* Whether a triangle that the ray meets is the end of it. Notes what is translucent. */
bool query_is_stopped(struct query *query, uint32_t listed, vec2 weights);

/* wins_tie, against the query's own hit. */
bool query_wins_tie(const struct query *query, uint32_t listed, float distance);

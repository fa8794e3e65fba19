/* Short rays over the lightmapped surfaces: what lies or stands on them. */
#pragma once

#include <stddef.h>

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "kernels/texel.h"

/* A gap lower than this share of a texel's side hides the surface in it. Rays along a surface run at that height. */
#define HAIR 0.125f

#define DECAL_LIKENESS 0.9f /* the least cosine between the normals of a decal and of the surface under it */

struct ground {
    const struct scene *scene;
    struct scene *obstacles; /* owned; the view of the scene that the tracer has */
    struct tracer *tracer;   /* owned; it meets decals too, which ground_closest and ground_stops pass through */
    bool all_solid;          /* no obstacle has alpha or transmission, so any hit of the tracer's will do */
};

bool ground_create(struct ground *ground, const struct scene *scene, struct error *error);
void ground_free(struct ground *ground);

/* Mixes into a hash all of the scene that rays against the ground can depend on. */
uint64_t ground_hash(const struct scene *scene, uint64_t hash);

/* A place from which rays leave the front of a surface. */
struct stand {
    struct surface_point location;
    vec3 position; /* its foothold */
    vec3 normal;   /* of the face; zero if that has no area */
    float size;    /* of a texel's side there */
};

struct stand ground_stand(const struct ground *ground, struct surface_point location, float size);

/* `direction` is a whole step, and `reach` counts such steps. */
struct ray ground_ray(const struct ground *ground, const struct stand *from, vec3 direction, float reach);

/* The first obstacle on a ray, and whether there is any. Alpha is tested at the hit, and a decal is no obstacle. */
struct hit ground_closest(const struct ground *ground, struct ray ray);
bool ground_stops(const struct ground *ground, struct ray ray);

/* How far over another surface a triangle with alpha may lie and be a decal on it; 0 if it cannot be one. */
float ground_decal_reach(const struct ground *ground, uint32_t triangle);

/* Whether a triangle is a decal at this place: it has alpha, and lies just over a surface that faces the same way. */
bool ground_is_decal(const struct ground *ground, struct surface_point location);

/* From above one stand to above another, high enough to clear the surface's own bulge between them. */
struct ray ground_path(const struct ground *ground, const struct stand *from, const struct stand *to);

/* Whether something lies on the stand, or within a hair of it. */
bool ground_covers(const struct ground *ground, const struct stand *stand);

/* One of `count` directions that are evenly spread over the half of the sphere on the side of `up`. */
vec3 spread_direction(int index, int count, vec3 up);

static inline struct corners ground_corners(const struct ground *ground, uint32_t triangle)
{
    return triangle_corners(ground->scene, ground->scene->triangles[triangle]);
}

/* Whether a triangle is an obstacle all over, and whether any part of it may be one. */
bool ground_is_solid(const struct ground *ground, uint32_t triangle);
bool ground_may_block(const struct ground *ground, uint32_t triangle);

uint32_t ground_object(const struct ground *ground, uint32_t triangle);
float ground_longest_edge(const struct ground *ground, uint32_t triangle);
vec3 ground_normal(const struct ground *ground, uint32_t triangle);

/* The normal of the side of a triangle that a ray met. */
vec3 ground_facing_normal(const struct ground *ground, struct ray ray, struct hit hit);

/* Where a ray may go on from, just through the triangle that it met. */
struct spawn_point ground_beyond(const struct ground *ground, struct ray ray, struct hit hit);

/* Whether a ray met its triangle from behind. */
bool ground_hit_back(const struct ground *ground, struct ray ray, struct hit hit);

/* Whether a ray met a back with no front in the same place, as there is in a wall of no thickness that has both its
 * sides, or where two solids abut. */
bool ground_hit_bare_back(const struct ground *ground, struct ray ray, struct hit hit);

/* Whether a triangle is seen from behind too, so that the scene has a reversed copy of it that does not cast. */
bool ground_has_twin(const struct ground *ground, uint32_t triangle);

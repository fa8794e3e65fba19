/* Short rays over the lightmapped surfaces: what lies or stands on them. */
#pragma once

#include <stddef.h>

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "kernels/texel.h"

/* A gap lower than this share of a texel's side hides the surface in it. Rays along a surface run at that height. */
#define TEXEL_EPSILON 0.125f

#define DECAL_MIN_COSINE 0.9f /* the least cosine between the normals of a decal and of the surface under it */

struct occluders {
    const struct scene *scene;
    struct scene *view;    /* owned; the view of the scene that the tracer has */
    struct tracer *tracer; /* owned; it meets decals too, which occluders_closest and occluders_block pass through */
    bool all_solid;        /* no obstacle has alpha or transmission, so any hit of the tracer's will do */
};

bool occluders_create(struct occluders *occluders, const struct scene *scene, struct error *error);
void occluders_free(struct occluders *occluders);

/* Mixes into a hash all of the scene that rays against the ground can depend on. */
uint64_t occluders_hash(const struct scene *scene, uint64_t hash);

/* A place from which rays leave the front of a surface. */
struct texel_point {
    struct surface_point location;
    vec3 position; /* its foothold */
    vec3 normal;   /* of the face; zero if that has no area */
    float size;    /* of a texel's side there */
};

struct texel_point texel_point_at(const struct occluders *occluders, struct surface_point location, float size);

/* `direction` is a whole step, and `reach` counts such steps. */
struct ray occluders_ray_from(const struct occluders *occluders, const struct texel_point *from, vec3 direction,
                              float t_max);

/* The first obstacle on a ray, and whether there is any. Alpha is tested at the hit, and a decal is no obstacle. */
struct hit occluders_closest(const struct occluders *occluders, struct ray ray);
bool occluders_block(const struct occluders *occluders, struct ray ray);

/* How far over another surface a triangle with alpha may lie and be a decal on it; 0 if it cannot be one. */
float occluders_decal_height(const struct occluders *occluders, uint32_t triangle);

/* Whether a triangle is a decal at this place: it has alpha, and lies just over a surface that faces the same way. */
bool occluders_is_decal(const struct occluders *occluders, struct surface_point location);

/* From above one stand to above another, high enough to clear the surface's own bulge between them. */
struct ray occluders_ray_between(const struct occluders *occluders, const struct texel_point *from,
                                 const struct texel_point *to);

/* Whether something lies on the stand, or within a hair of it. */
bool point_is_covered(const struct occluders *occluders, const struct texel_point *point);

/* One of `count` directions that are evenly spread over the half of the sphere on the side of `up`. */
vec3 fibonacci_hemisphere(int index, int count, vec3 up);

static inline struct corners occluders_corners(const struct occluders *occluders, uint32_t triangle)
{
    return triangle_corners(occluders->scene, occluders->scene->triangles[triangle]);
}

/* Whether a triangle is an obstacle all over, and whether any part of it may be one. */
bool occluders_is_solid(const struct occluders *occluders, uint32_t triangle);
bool occluders_may_block(const struct occluders *occluders, uint32_t triangle);

uint32_t occluders_object(const struct occluders *occluders, uint32_t triangle);
float occluders_longest_edge(const struct occluders *occluders, uint32_t triangle);
vec3 occluders_normal(const struct occluders *occluders, uint32_t triangle);

/* The normal of the side of a triangle that a ray met. */
vec3 occluders_facing_normal(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Where a ray may go on from, just through the triangle that it met. */
struct spawn_point occluders_spawn_beyond(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a ray met its triangle from behind. */
bool occluders_hit_back(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a ray met a back with no front in the same place, as there is in a wall of no thickness that has both its
 * sides, or where two solids abut. */
bool occluders_hit_unpaired_back(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a triangle is seen from behind too, so that the scene has a reversed copy of it that does not cast. */
bool occluders_has_back_half(const struct occluders *occluders, uint32_t triangle);

/* The occluder scene: ray queries against the geometry that blocks light. The atlas, the survey and finishing use it
 * to find what lies on, stands on or crosses a lightmapped surface. */
#pragma once

#include <stddef.h>

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "kernels/texel.h"

/* The epsilon of these queries, as a share of a texel's side. Rays along a surface run at this height, and a surface
 * counts as covered if anything is nearer above it. */
#define TEXEL_EPSILON 0.125f

#define DECAL_MIN_COSINE 0.9f /* the least cosine between the normals of a decal and of the surface under it */

struct occluders {
    const struct scene *scene;
    struct scene *view;    /* owned; the view of the scene that the tracer was built from */
    struct tracer *tracer; /* owned; it hits decals too, which occluders_closest and occluders_block skip */
    bool all_solid;        /* no occluder has alpha or transmission, so every hit of the tracer counts */
};

/* The scene is borrowed, and must outlive the result. */
bool occluders_create(struct occluders *occluders, const struct scene *scene, struct error *error);
void occluders_free(struct occluders *occluders);

/* Mixes into a hash everything in the scene that these queries can depend on. */
uint64_t occluders_hash(const struct scene *scene, uint64_t hash);

/* A point on the front of a surface from which rays are traced, with the size of the texels there. */
struct texel_point {
    struct surface_point location;
    vec3 position; /* the spawn point, offset from the surface */
    vec3 normal;   /* the geometric normal; zero if the triangle has no area */
    float size;    /* a texel's side, in scene units */
};

struct texel_point texel_point_at(const struct occluders *occluders, struct surface_point location, float size);

/* Returns a ray from a point. `direction` need not be normalised, and `t_max` is in multiples of it. */
struct ray occluders_ray_from(const struct occluders *occluders, const struct texel_point *from, vec3 direction,
                              float t_max);

/* The closest-hit and any-hit queries. Alpha is tested at the hit, and decals are passed through. */
struct hit occluders_closest(const struct occluders *occluders, struct ray ray);
bool occluders_block(const struct occluders *occluders, struct ray ray);

/* Returns how far above another surface a triangle with alpha may lie and still be a decal on it, or 0 if it cannot
 * be a decal. */
float occluders_decal_height(const struct occluders *occluders, uint32_t triangle);

/* Whether a triangle is a decal at this place: it has alpha, and lies just over a surface that faces the same way. */
bool occluders_is_decal(const struct occluders *occluders, struct surface_point location);

/* Returns a ray from just above one point to just above another, high enough to clear a convex surface between
 * them. */
struct ray occluders_ray_between(const struct occluders *occluders, const struct texel_point *from,
                                 const struct texel_point *to);

/* Whether something lies on the point, or less than TEXEL_EPSILON above it. */
bool point_is_covered(const struct occluders *occluders, const struct texel_point *point);

/* Returns one of `count` directions of a Fibonacci spiral, which evenly covers the hemisphere about `up`. */
vec3 fibonacci_hemisphere(int index, int count, vec3 up);

static inline struct corners occluders_corners(const struct occluders *occluders, uint32_t triangle)
{
    return triangle_corners(occluders->scene, occluders->scene->triangles[triangle]);
}

/* Whether all of a triangle blocks light, and whether any part of it may. */
bool occluders_is_solid(const struct occluders *occluders, uint32_t triangle);
bool occluders_may_block(const struct occluders *occluders, uint32_t triangle);

uint32_t occluders_object(const struct occluders *occluders, uint32_t triangle);
float occluders_longest_edge(const struct occluders *occluders, uint32_t triangle);
vec3 occluders_normal(const struct occluders *occluders, uint32_t triangle);

/* Returns the geometric normal on the side of the triangle that the ray came from. */
vec3 occluders_facing_normal(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Returns the spawn point from which a ray continues on the far side of the triangle that it hit. */
struct spawn_point occluders_spawn_beyond(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a ray hit a back face. */
bool occluders_hit_back(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a ray hit a back face that no front face coincides with. Faces do coincide in a wall of no thickness with
 * a face on each side, and where two solids abut. */
bool occluders_hit_unpaired_back(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a triangle is seen from behind too. The scene then has a reversed copy of it, which casts no shadows. */
bool occluders_has_back_half(const struct occluders *occluders, uint32_t triangle);

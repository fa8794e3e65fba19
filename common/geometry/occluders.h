/* The occluder scene: ray queries against the geometry that blocks light. The atlas, the survey and finishing use it
 * to find what lies on, stands on or crosses a lightmapped surface. */
#pragma once

#include <stddef.h>

#include "common/tracer/tracer.h"
#include "kernels/any_hit.h"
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
    bool *may_be_decal;    /* owned; for each surface, whether it has alpha and casts shadows */

    /* A thread may work on a copy of the struct that has these too. Each is borrowed, or NULL. */
    const struct region *region;       /* round the points that it is testing */
    struct inside_cache *inside_cache; /* for point_is_buried */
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

static inline struct corners occluders_corners(const struct occluders *occluders, triangle_id triangle)
{
    return corners_of(occluders->scene, triangle);
}

static inline const struct surface *occluders_surface(const struct occluders *occluders, triangle_id triangle)
{
    return surface_of(occluders->scene, triangle);
}

/* Returns a ray from a point. `direction` need not be normalised, and `t_max` is in multiples of it. */
static inline struct ray occluders_ray_from(const struct occluders *occluders, const struct texel_point *from,
                                            vec3 direction, float t_max)
{
    return (struct ray){from->position, t_max, direction, ALPHA_SEED_OPAQUE_ONLY,
                        occluders_surface(occluders, from->location.triangle)->passed_group};
}

/* Continues a ray whose first hit may be a decal, and returns its first hit that is none. */
struct hit occluders_skip_decals(const struct occluders *occluders, struct ray ray, struct hit hit);

/* The closest-hit query. Alpha is tested at the hit, and decals are passed through. */
INLINE struct hit occluders_closest(const struct occluders *occluders, struct ray ray)
{
    ray.alpha_seed = ALPHA_SEED_OPAQUE_ONLY;
    struct hit hit = tracer_query(occluders->tracer, occluders->region, &ray, QUERY_CLOSEST);
    return hit.triangle == NONE || !occluders->may_be_decal[surface_index_of(occluders->scene, hit.triangle)]
               ? hit
               : occluders_skip_decals(occluders, ray, hit);
}

/* The any-hit query, with the same rules. */
INLINE bool occluders_block(const struct occluders *occluders, struct ray ray)
{
    if (!(dot3(ray.direction, ray.direction) > 0))
        return false;
    struct hit any = tracer_query(occluders->tracer, occluders->region, &ray, QUERY_ANY);
    if (any.triangle != NONE && !occluders->may_be_decal[surface_index_of(occluders->scene, any.triangle)])
        return true;
    return (any.triangle != NONE || any.attenuated) && occluders_closest(occluders, ray).triangle != NONE;
}

/* Whether the ray hits the back of any triangle that would stop it, decals included. */
INLINE bool occluders_any_back(const struct occluders *occluders, struct ray ray)
{
    return tracer_query(occluders->tracer, occluders->region, &ray, QUERY_BACK).triangle != NONE;
}

/* Returns how far above another surface a triangle with alpha may lie and still be a decal on it, or 0 if it cannot
 * be a decal. */
float occluders_decal_height(const struct occluders *occluders, triangle_id triangle);

/* Whether a triangle is a decal at this place: it has alpha, and lies just over a surface that faces the same way. */
bool occluders_is_decal(const struct occluders *occluders, triangle_id triangle, vec2 barycentrics);

/* Returns a ray from just above one point to just above another, high enough to clear a convex surface between
 * them. */
INLINE struct ray occluders_ray_between(const struct occluders *occluders, const struct texel_point *from,
                                        const struct texel_point *to)
{
    vec3 chord = minus(to->position, from->position);
    float bulge = greater(lesser(-dot3(chord, from->normal), dot3(chord, to->normal)), 0);
    vec3 start = plus_scaled(from->position, from->normal, TEXEL_EPSILON * from->size + bulge);
    vec3 end = plus_scaled(to->position, to->normal, TEXEL_EPSILON * to->size + bulge);
    struct ray ray = occluders_ray_from(occluders, from, minus(end, start), 1);
    ray.origin = start;
    return ray;
}

/* Whether something lies on the point, or less than TEXEL_EPSILON above it. */
bool point_is_covered(const struct occluders *occluders, const struct texel_point *point);

/* Returns one of `count` directions of a Fibonacci spiral, which evenly covers the hemisphere about `up`. */
vec3 fibonacci_hemisphere(int index, int count, vec3 up);

/* Whether all of a triangle blocks light, and whether any part of it may. */
bool occluders_is_solid(const struct occluders *occluders, triangle_id triangle);
bool occluders_may_block(const struct occluders *occluders, triangle_id triangle);

static inline uint32_t occluders_object(const struct occluders *occluders, triangle_id triangle)
{
    return occluders_surface(occluders, triangle)->object;
}

float occluders_longest_edge(const struct occluders *occluders, triangle_id triangle);
vec3 occluders_normal(const struct occluders *occluders, triangle_id triangle);

/* Returns the geometric normal on the side of the triangle that the ray came from. */
vec3 occluders_facing_normal(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Returns the spawn point from which a ray continues on the far side of the triangle that it hit. */
struct spawn_point occluders_spawn_beyond(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a ray hit a back face. */
INLINE bool occluders_hit_back(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    return hit.triangle != NONE && dot3(face_vector(occluders_corners(occluders, hit.triangle)), ray.direction) > 0;
}

/* Whether a ray hit a back face that no front face coincides with. Faces do coincide in a wall of no thickness with
 * a face on each side, and where two solids abut. */
bool occluders_hit_unpaired_back(const struct occluders *occluders, struct ray ray, struct hit hit);

/* Whether a triangle is seen from behind too. The scene then has a reversed copy of it, which casts no shadows. */
static inline bool occluders_has_back_half(const struct occluders *occluders, triangle_id triangle)
{
    return occluders_surface(occluders, triangle)->flags & SURFACE_FRONT_HALF;
}

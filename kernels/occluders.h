/* The occluder cache. A shadow ray from a path's first vertex tests the triangles that blocked the last few rays before
 * it traverses the BVH. */
#pragma once

#include "kernels/ray.h"
#include "kernels/surface.h"
#include "kernels/world.h"

/* Only the kernels that bench-shadows asks for count the BVH nodes and triangles that they test. */
#ifdef COUNT_TRAVERSAL_STEPS
#define COUNT_STEPS(counter, steps) ((counter) += (steps))
#else
#define COUNT_STEPS(counter, steps) ((void)0)
#endif

/* Each back end defines this struct and these two functions. The first does what tracer_transmittance does, and may
 * count its steps. */
struct traversal;
INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *occluder, uint32_t *steps);
INLINE struct spawn_triangle spawn_triangle_at(const struct traversal *traversal, const struct world *world,
                                               uint32_t triangle);

enum { OCCLUDER_COUNT = 2 };

struct shadow_tracer {
    const struct traversal *traversal;
    uint32_t occluders[OCCLUDER_COUNT]; /* opaque triangles in world space, the latest first, then NONE */
    uint32_t rays, cache_hits, steps;
};

INLINE struct shadow_tracer shadow_tracer_begin(const struct traversal *traversal)
{
    return (struct shadow_tracer){traversal, {NONE, NONE}, 0, 0, 0};
}

INLINE void shadow_tracer_clear_cache(struct shadow_tracer *shadows)
{
    shadows->occluders[0] = shadows->occluders[1] = NONE;
}

/* A conservative ray-triangle test. It is true only well inside the triangle and well between the ray's ends, where any
 * traversal finds the hit too, so the cache changes no bit of the result. The triple products here and in the
 * watertight tests round by some tens of u = 2^-24 times extent (extent + distance), and `error_bound` allows 256 u. */
INLINE bool surely_blocks(struct spawn_triangle spawn, struct ray ray)
{
    vec3 ab = spawn.ab, ac = spawn.ac;
    vec3 away = minus(ray.origin, spawn.a), face = cross3(ab, ac), turn = cross3(away, ray.direction);
    float slope = dot3(face, ray.direction), side = copysignf(1.0f, slope), whole = side * slope;
    float u = -side * dot3(turn, ac), v = side * dot3(turn, ab), height = -side * dot3(face, away);
    float extent = largest(max3(abs3(ab), abs3(ac)));
    float error_bound = 0x1p-16f * extent * (extent + largest(abs3(away)));
    return (lesser(lesser(u, v), whole - u - v) > error_bound) & (height > error_bound * extent)
           & (height + error_bound * extent < ray.t_max * (whole - error_bound));
}

/* Bounds a whole light, relative to a receiver. A sun's sphere is at unit distance. */
struct bounding_sphere {
    vec3 centre;
    float radius;
    float shortfall; /* how far before it a ray may end; -FAR for a sun, FAR if unknown */
};

INLINE bool is_beyond(struct bounding_sphere sphere, vec3 normal, float level)
{
    return dot3(normal, sphere.centre) - sphere.radius * length3(normal) > level;
}

/* Whether surely_blocks holds for every ray from `origin` into the sphere. The sphere must lie behind the triangle, and
 * within the pyramid that the triangle spans from `origin`. */
INLINE bool surely_hides(struct spawn_triangle spawn, vec3 origin, struct bounding_sphere sphere)
{
    vec3 ab = spawn.ab, ac = spawn.ac, a = minus(spawn.a, origin), face = cross3(ab, ac);
    float side = copysignf(1.0f, dot3(face, a)), height = side * dot3(face, a),
          extent = largest(max3(abs3(ab), abs3(ac)));
    float error_bound = 0x1p-16f * extent * (extent + largest(abs3(a))),
          margin = error_bound * (length3(sphere.centre) + sphere.radius);
    return height > error_bound * extent && is_beyond(sphere, scaled(cross3(a, ab), side), margin)
           && is_beyond(sphere, scaled(cross3(ac, a), side), margin)
           && is_beyond(sphere, scaled(cross3(plus(a, ab), minus(ac, ab)), side), margin)
           && is_beyond(sphere, scaled(face, side),
                        height + error_bound * extent + margin + sphere.shortfall * length3(face));
}

/* Whether the latest occluder hides the whole light. If it does, the `rays` count as cache hits. */
INLINE bool cached_occluder_hides_light(struct shadow_tracer *shadows, const struct world *world, vec3 origin,
                                        struct bounding_sphere sphere, uint32_t rays)
{
    COUNT_STEPS(shadows->steps, 1);
    if (!surely_hides(spawn_triangle_at(shadows->traversal, world, shadows->occluders[0]), origin, sphere))
        return false;
    shadows->rays += rays;
    shadows->cache_hits += rays;
    return true;
}

INLINE void note_occluder(struct shadow_tracer *shadows, uint32_t triangle)
{
    if (triangle != NONE && triangle != shadows->occluders[0]) {
        shadows->occluders[1] = shadows->occluders[0];
        shadows->occluders[0] = triangle;
    }
}

/* Returns the transmittance along the ray. */
INLINE vec3 cast_shadow(struct shadow_tracer *shadows, const struct world *world, struct ray ray)
{
    bool cached = world_has(world, FEATURE_OCCLUDER_CACHE);
    shadows->rays++;
    for (uint32_t i = 0; i < OCCLUDER_COUNT; i++) {
        if (!cached || shadows->occluders[i] == NONE)
            continue;
        COUNT_STEPS(shadows->steps, 1);
        if (surely_blocks(spawn_triangle_at(shadows->traversal, world, shadows->occluders[i]), ray)) {
            shadows->cache_hits++;
            note_occluder(shadows, shadows->occluders[i]);
            return splat(0);
        }
    }
    uint32_t occluder = NONE;
    vec3 through = trace_shadow_ray(shadows->traversal, world, ray, cached ? &occluder : 0, &shadows->steps);
    note_occluder(shadows, occluder);
    return through;
}

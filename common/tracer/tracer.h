/* Traces rays against the flat scene on the CPU. Any number of threads may trace at once. A ray must start near a
 * surface or a probe, and hits nothing at exactly 0 or t_max. */
#pragma once

#include "common/error.h"
#include "common/tracer/region.h"
#include "kernels/ray.h"
#include "kernels/scene.h"

enum tracer_use {
    TRACER_LIGHT,   /* surfaces that cast, with the any-hit test for see-through ones */
    TRACER_PILOT,   /* the same, quick to build */
    TRACER_PICTURE, /* surfaces that are shown; quick to build */
};

struct tracer;

/* The scene must outlive it. NULL on failure. */
struct tracer *tracer_create(const struct scene *scene, enum tracer_use use, struct error *error);
void tracer_destroy(struct tracer *tracer);

/* The first triangle that stops the ray, from either side. kernels/coplanar.h decides between those in one plane. */
struct hit tracer_closest(const struct tracer *tracer, struct ray ray);

/* Runs tracer_closest for the first TRACER_RUN rays, or for all `count` if they are fewer. It is faster per ray. */
enum { TRACER_RUN = 16 };
void tracer_closest_of_run(const struct tracer *tracer, const struct ray *rays, uint32_t count, struct hit *hits);

/* An occlusion test, in which translucent surfaces stop nothing. Of the result, only `attenuated` and whether
 * `triangle` is NONE are valid. */
struct hit tracer_any(const struct tracer *tracer, struct ray ray);

enum query_kind {
    QUERY_CLOSEST,       /* as tracer_closest */
    QUERY_ANY,           /* as tracer_any, but `triangle` is one that stops the ray */
    QUERY_BACK,          /* the same, for the backs of triangles alone */
    QUERY_TRANSMITTANCE, /* for the tracer's own use */
};

/* Fills a region, or returns false if more than `limit` triangles reach into its box, or an instance is near. A
 * triangle in the plane of the box's bottom may count or not, as it rounds. */
bool tracer_gather(const struct tracer *tracer, struct oriented_box bounds, uint32_t limit, struct region *region);

/* Traces a ray, which is faster if it lies within `region`. That may be NULL. */
struct hit tracer_query(const struct tracer *tracer, const struct region *region, const struct ray *ray,
                        enum query_kind kind);

/* The transmittance along the whole ray. If `occluder` is not NULL, it gets the triangle that stopped the ray if that
 * one is opaque and in world space, and otherwise NONE. */
vec3 tracer_transmittance(const struct tracer *tracer, struct ray ray, uint32_t *occluder);

/* The transmittance of the translucent surfaces that a continuation ray passed on its way to `hit`. */
vec3 tracer_transmittance_to_hit(const struct tracer *tracer, struct ray ray, struct hit hit);

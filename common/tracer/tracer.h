/* Rays against the flat scene on the CPU. Any number of threads may trace at once. A ray must start near a surface or a
 * probe, and meets nothing at its very ends. */
#pragma once

#include "common/error.h"
#include "kernels/ray.h"
#include "kernels/scene.h"

enum tracer_use {
    TRACER_LIGHT,   /* surfaces that cast; see-through ones stop a ray or not by its key */
    TRACER_PILOT,   /* the same, quick to build */
    TRACER_PICTURE, /* surfaces that are shown, likewise */
};

struct tracer;

/* The scene must outlive it. NULL on failure. */
struct tracer *tracer_create(const struct scene *scene, enum tracer_use use, struct error *error);
void tracer_destroy(struct tracer *tracer);

/* The first triangle that stops the ray, from either side. kernels/coplanar.h decides between those in one plane. */
struct hit tracer_closest(const struct tracer *tracer, struct ray ray);

/* The same for the first TRACER_RUN of so many rays, or all if they are fewer. It is faster for each. */
enum { TRACER_RUN = 16 };
void tracer_closest_of_run(const struct tracer *tracer, const struct ray *rays, uint32_t count, struct hit *hits);

/* As tracer_closest, but any triangle that stops the ray will do, and nothing translucent does. Only `tinted`, and
 * whether it met one, are set. */
struct hit tracer_any(const struct tracer *tracer, struct ray ray);

/* Whether any triangle that stops the ray is met from behind. */
bool tracer_hits_back_face(const struct tracer *tracer, struct ray ray);

/* The share of light that gets along the whole ray. If `blocker` is not NULL, it gets the triangle that stopped the
 * ray if that one stops every ray, and otherwise NONE. */
vec3 tracer_transmittance(const struct tracer *tracer, struct ray ray, uint32_t *occluder);

/* The colour that a ray takes from the translucent surfaces that did not stop it on its way to `hit`. */
vec3 tracer_transmittance_to_hit(const struct tracer *tracer, struct ray ray, struct hit hit);

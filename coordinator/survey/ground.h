/* Short rays over the lightmapped surfaces: what lies or stands on them. */
#pragma once

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "kernels/texel.h"

/* A gap lower than this share of a texel's side hides the surface in it. Rays along a surface run at that height. */
#define HAIR 0.125f

struct ground {
    const struct scene *scene;
    struct tracer *tracer; /* owned; of solids */
};

bool ground_create(struct ground *ground, const struct scene *scene, struct error *error);
void ground_free(struct ground *ground);

/* A place from which rays leave the front of a surface. */
struct stand {
    struct spot spot;
    vec3 position; /* its foothold */
    vec3 normal;   /* of the face; zero if that has no area */
    float size;    /* of a texel's side there */
};

struct stand ground_stand(const struct ground *ground, struct spot spot, float size);

/* `direction` is a whole step, and `reach` counts such steps. */
struct ray ground_ray(const struct ground *ground, const struct stand *from, vec3 direction, float reach);

bool ground_stops(const struct ground *ground, struct ray ray);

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

/* Of a triangle. The tracer sees only those that are solid. */
bool ground_is_solid(const struct ground *ground, uint32_t triangle);
uint32_t ground_object(const struct ground *ground, uint32_t triangle);
vec3 ground_normal(const struct ground *ground, uint32_t triangle);

/* Whether a ray met its triangle from behind. */
bool ground_hit_back(const struct ground *ground, struct ray ray, struct hit hit);

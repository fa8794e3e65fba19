/* What a ray from the camera sees. */
#pragma once

#include "common/tracer/tracer.h"
#include "coordinator/render/render.h"
#include "coordinator/render/shading.h"

/* A tracer over some of the scene's triangles. */
struct triangle_subset {
    struct scene scene; /* owns only its triangles and materials */
    vec3 eye;           /* its one probe, since rays start there */
    struct tracer *tracer;
};

struct primary_rays {
    struct lightmap_shading shading;
    enum render_mode mode;
    struct triangle_subset solid, see_through; /* traced apart, so that a decal in a wall's own plane hides nothing */
};

/* For rays from `eye` alone. The gaze must not move afterwards. */
bool primary_rays_create(const struct baked_scene *baked, vec3 eye, enum render_mode mode, struct primary_rays *rays,
                         struct error *error);
void primary_rays_free(struct primary_rays *rays);

/* Nits, or for a mode that shows no light, a colour for the screen; and in w, 1 if it met a solid surface. */
vec4 primary_rays_trace(const struct primary_rays *rays, struct ray ray);

bool mode_shows_light(enum render_mode mode);

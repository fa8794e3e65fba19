/* Traces and shades the camera's rays, with the lightmaps as the only source of light. */
#pragma once

#include "common/tracer/tracer.h"
#include "coordinator/export/shading.h"
#include "coordinator/render/render.h"

/* A tracer over some of the scene's triangles. */
struct triangle_subset {
    struct scene scene; /* owns only its triangles and materials */
    vec3 eye;           /* stored as the scene's one probe, since rays start there */
    struct tracer *tracer;
};

struct primary_rays {
    struct lightmap_shading shading;
    enum render_mode mode;
    /* Traced separately, so that a decal in a wall's own plane hides nothing. */
    struct triangle_subset solid, see_through;
};

/* It is valid only for rays from `eye`. The struct must not be moved afterwards. */
bool primary_rays_create(const struct baked_scene *baked, vec3 eye, enum render_mode mode, struct primary_rays *rays,
                         struct error *error);
void primary_rays_free(struct primary_rays *rays);

/* Returns nits, or a screen colour in a mode that shows no light. Its w is 1 if the ray hit a solid surface. */
vec4 primary_rays_trace(const struct primary_rays *rays, struct ray ray);

bool mode_shows_light(enum render_mode mode);

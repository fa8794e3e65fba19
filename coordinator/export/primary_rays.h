/* Traces and shades the rays of a camera or of a reflection probe, with the lightmaps as the only source of light. */
#pragma once

#include "common/tracer/tracer.h"
#include "coordinator/export/shading.h"

enum render_mode {
    RENDER_LIT,
    RENDER_LIGHTING, /* every surface white */
    RENDER_TEXELS,
    RENDER_CHARTS,
    RENDER_INVALID, /* texels that are cut, buried or without samples */
    RENDER_ERROR,
    RENDER_SAMPLES,
};

/* A tracer over some of the scene's triangles. */
struct triangle_subset {
    struct scene scene; /* owns only its triangles and materials */
    vec3 eye;           /* stored as the scene's one probe, since rays start there */
    bool is_culled;     /* for that eye */
    struct tracer *tracer;
};

struct primary_rays {
    struct lightmap_shading shading;
    enum render_mode mode;
    /* Traced separately, so that a decal in a wall's own plane hides nothing. */
    struct triangle_subset solid, see_through;
};

/* With an `eye`, it is valid only for rays from there. Without, rays may start anywhere near the scene's surfaces. The
 * struct must not be moved afterwards. Until shading_add_unmapped is called on its `shading`, it can only find hits. */
bool primary_rays_create(const struct baked_scene *baked, const vec3 *eye, enum render_mode mode,
                         struct primary_rays *rays, struct error *error);
void primary_rays_free(struct primary_rays *rays);

/* Returns the first surface that is drawn and is not see-through. */
struct hit primary_rays_first_solid(const struct primary_rays *rays, struct ray ray);

/* Returns nits, or a screen colour in a mode that shows no light. Its w is 1 if the ray hit a solid surface. */
vec4 primary_rays_trace(const struct primary_rays *rays, struct ray ray);

vec3 sky_radiance_towards(const struct scene *scene, vec3 direction);

bool mode_shows_light(enum render_mode mode);

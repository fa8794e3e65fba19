/* Looks up the baked irradiance at a point on a triangle. */
#pragma once

#include "common/box_bvh.h"
#include "common/geometry/uv_lookup.h"
#include "coordinator/atlas/baked_scene.h"
#include "coordinator/export/probe_light.h"

struct lightmap_shading {
    const struct baked_scene *baked;
    struct uv_lookup uv_lookup;
    vec3 (*ambient_cubes)[6];       /* for each surface that has no lightmap: irradiance facing +X, -X, +Y and so on */
    uint32_t *mixed_lights;         /* owned; the lights that have a channel of the shadowmask */
    struct box *mixed_light_ranges; /* owned; for each of those */
    struct box_bvh mixed_light_bvh; /* over those ranges */
    struct probe_light probes;      /* which take the place of the ambient cubes if they form a volume; else empty */
};

/* The result can shade only triangles with a lightmap, until shading_add_unmapped has succeeded. */
struct lightmap_shading shading_create(const struct baked_scene *baked);
bool shading_add_unmapped(struct lightmap_shading *shading, struct error *error);
void shading_free(struct lightmap_shading *shading);

/* A place on a page. */
struct lightmap_lookup {
    const struct lightmap *page; /* NULL: the triangle has no lightmap */
    uint32_t chart;
    vec2 place;   /* in texels */
    size_t texel; /* the one that it lies in */
};

struct lightmap_lookup shading_look_up(const struct lightmap_shading *shading, struct hit location);

/* Whether pictures and loaders filter the lightmaps with a cubic B-spline, which reads two texels past a chart's edge.
 * Otherwise they filter bilinearly. */
static inline bool filters_bicubically(const struct job *job)
{
    return job->padding >= 4;
}

/* Returns lux, filtered as an engine would, plus the direct light of mixed lamps. */
vec3 shading_irradiance(const struct lightmap_shading *shading, struct hit location);

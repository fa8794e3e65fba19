/* Host-side helpers for the flat scene, which owns its arrays. */
#pragma once

#include "common/box.h"
#include "kernels/guide_tables.h"

void scene_free(struct scene *scene);
void path_guide_free(struct guide *guide);

/* These hold the instances too. */
struct box scene_bounds(const struct scene *scene);

/* Returns the largest coordinate of a ray's origin that a BVH must allow for. */
float scene_farthest_origin(const struct scene *scene);

/* A hash of the positions, the triangles, the instances and the probes. */
uint64_t scene_shape_hash(const struct scene *scene);

/* Whether a ray can hit the triangle at all. */
bool scene_triangle_has_area(const struct scene *scene, uint32_t index);

/* Whether any surface has SURFACE_SHADOWLESS. */
bool scene_has_shadowless(const struct scene *scene);

/* Whether light linking lets the same lights shine on both surfaces. */
bool scene_has_same_lights_on(const struct scene *scene, uint32_t one, uint32_t other);

/* Mixes the links into a hash. */
uint64_t scene_links_hash(const struct scene *scene, uint64_t hash);

static inline void link_set_add(uint32_t *row, uint32_t surface)
{
    row[surface / 32] |= 1u << surface % 32;
}

/* Whether it has any lamp, emitter or sky. */
bool scene_gives_light(const struct scene *scene);

/* Returns an upper bound on the irradiance from suns and the sky, as brightness in lux. */
float scene_daylight(const struct scene *scene);

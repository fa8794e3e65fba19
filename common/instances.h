/* Host-side helpers for a flat scene's prototypes and instances. */
#pragma once

#include "common/box.h"
#include "kernels/scene.h"

/* Returns a shallow copy of the scene whose only triangles are those of one prototype, in that one's space. Code for
 * triangles in world space then works on them, and counts them from 0. */
struct scene prototype_view(const struct scene *scene, uint32_t prototype);

/* The bounds in world space, with room for the rounding of its vertices. */
struct box instance_bounds(const struct scene *scene, uint32_t index);

/* Whether a ray can hit it at all. */
bool instance_has_area(const struct scene_instance *instance);

/* Returns how much wider a box in the prototype's space must be, so that a ray which is taken into that space still
 * enters the box of each triangle that it hits in world space. No origin has a coordinate over `farthest`. */
float instance_padding(const struct scene *scene, uint32_t index, float farthest);

/* Returns the unit interpolated normal in world space, or `face` where there is none. */
vec3 instance_normal(const struct scene *scene, triangle_id triangle, vec2 barycentrics, vec3 face);

/* Mixes all the prototypes and instances into a hash. */
uint64_t instances_hash(const struct scene *scene, uint64_t hash);

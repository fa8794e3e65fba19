/* Describes a scene to the page, apart from its triangles and its light: materials, images, sky, cameras and names. */
#pragma once

#include "coordinator/atlas/baked_scene.h"
#include "coordinator/import/identity.h"

/* The mesh and each image have a key that changes when they do, so that the page can keep them across a new bake. */
json_t *describe_scene(const struct baked_scene *baked, const struct identity *identity);

/* These return RGBA bytes and RGB floats, at the sizes that the description gives. They are empty if there is no
 * such image. */
struct bytes scene_texture_pixels(const struct baked_scene *baked, uint64_t first_pixel);
struct bytes scene_sky_pixels(const struct baked_scene *baked);

/* All that the page needs of a scene but its triangles and its light: materials, images, sky, cameras and names. */
#pragma once

#include "coordinator/finish/baked_scene.h"
#include "coordinator/import/identity.h"

/* The mesh and each image have a key that changes when they do, so a page keeps what it has across a new bake. */
json_t *describe_scene(const struct baked_scene *baked, const struct identity *identity);

/* RGBA bytes, and RGB floats, of the sizes that the description gives. Empty if there is no such image. */
struct bytes scene_texture_pixels(const struct baked_scene *baked, uint64_t first_pixel);
struct bytes scene_sky_pixels(const struct baked_scene *baked);

/* All that the page needs of a scene but its triangles and its light: materials, images, sky, cameras and names. */
#pragma once

#include "coordinator/finish/baked_scene.h"
#include "coordinator/import/identity.h"

/* The mesh and each image have a key that changes when they do, so a page keeps what it has across a new bake. */
json_t *looks_describe(const struct baked_scene *bake, const struct identity *identity);

/* RGBA bytes, and RGB floats, of the sizes that the description gives. Empty if there is no such image. */
struct bytes looks_image(const struct baked_scene *bake, uint64_t first_pixel);
struct bytes looks_sky(const struct baked_scene *bake);

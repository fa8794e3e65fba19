/* The normals that a page's texels were baked about. */
#pragma once

#include "coordinator/finish/baked_scene.h"

/* One for each pixel of the page, where those between charts have the nearest texel's. Owned by the caller. */
vec3 *page_normals(const struct baked_scene *baked, uint32_t page);

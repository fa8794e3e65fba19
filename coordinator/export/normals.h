/* Finds the normals that a page's texels were baked with. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

/* Returns a normal for each pixel of the page. Pixels between charts get the nearest texel's. The caller owns the
 * array. */
vec3 *page_normals(const struct baked_scene *baked, uint32_t page);

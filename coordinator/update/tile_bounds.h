/* Where in the scene a tile's texels lie. */
#pragma once

#include "common/box.h"
#include "common/layout.h"
#include "kernels/scene.h"

/* Returns the bounds of the part of a triangle that lies in a tile, widened by `margin` texels. */
struct box bounds_in_tile(const struct scene *scene, const struct uv_triangle *uv_triangle, const struct tile *tile,
                          float margin);

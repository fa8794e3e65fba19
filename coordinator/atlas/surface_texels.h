/* Counts how many texels each surface of the scene takes. */
#pragma once

#include "common/layout.h"
#include "kernels/scene.h"

/* Returns a count for each surface, for the caller to free. A texel that several surfaces share counts for the first.
 */
uint32_t *surface_texels_count(const struct scene *scene, const struct layout *layout);

/* For the layout's own use. */
#pragma once

#include "common/layout.h"

/* How many texels `raster_tile` would give. It uses the raster as scratch, and clips nothing to a texel that is taken.
 */
uint32_t raster_count(struct raster *raster, const struct layout *layout, size_t index);

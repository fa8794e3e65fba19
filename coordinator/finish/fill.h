/* Light for the texels that a bilinear lookup reads and that have none of their own to show. */
#pragma once

#include "coordinator/finish/slivers.h"

/* A page's owners say, for each texel, which chart's seams may change it: that chart's number plus one, or these. */
#define UNFILLED 0u
#define UNOWNED NONE /* it is beside a wall, buried, or has no samples yet */

/* Fills buried texels at a solid's edge, then the gutter round each chart, and keeps light from leaking under thin
 * walls. Adds the page's strays. Returns the owners, for the caller to free. */
uint32_t *fill_page(const struct gbuffer *gbuffer, struct lightmap *map, struct slivers *slivers);

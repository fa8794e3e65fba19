/* Fills the texels that a bilinear lookup reads but that have no valid light of their own. */
#pragma once

#include "common/finish/slivers.h"
#include "common/tasks/tasks.h"

/* A page's `owners` array says which chart's seam stitching may change each texel. An entry is that chart's number
 * plus one, or one of these values. */
#define UNFILLED 0u
#define UNOWNED NONE /* the texel is beside a wall, is buried, or has no samples yet */

/* Fills the buried texels at a solid's edge, then the gutter round each chart, and then fixes leaks under thin
 * walls. `helpers` is as for tasks_run. Appends the page's slivers to `slivers`. Returns the owners, for the caller to
 * free. */
uint32_t *fill_page(const struct gbuffer *gbuffer, struct lightmap *map, struct messages *helpers,
                    struct slivers *slivers);

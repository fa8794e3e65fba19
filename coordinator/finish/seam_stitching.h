/* Makes bilinear lookups agree on both sides of every seam. */
#pragma once

#include "coordinator/finish/fill.h"

/* `owners` has those of each page, from fill_page. */
void stitch_seams(const struct occluders *occluders, const struct layout *layout, uint32_t *const *owners,
                  struct lightmaps *lightmaps);

/* Seam stitching, which adjusts texels so that bilinear lookups agree on both sides of every seam. */
#pragma once

#include "common/finish/fill.h"

/* `owners` has the array that fill_page returned for each page. */
void stitch_seams(const struct occluders *occluders, const struct layout *layout, uint32_t *const *owners,
                  struct lightmaps *lightmaps);

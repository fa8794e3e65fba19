/* Seam stitching, which adjusts texels so that bilinear lookups agree on both sides of every seam. */
#pragma once

#include "common/finish/fill.h"
#include "common/grouping.h"

/* The seams of a layout, which depend on no part of the light but its links. */
struct seams {
    struct seam *items;          /* owned */
    struct buckets by_component; /* A component is a set of charts that seams join, or one chart that has no seam. */
    size_t component_count;
};

void seams_find(const struct scene *scene, const struct layout *layout, struct seams *seams);
void seams_free(struct seams *seams);

/* `owners` has the array that fill_page returned for each page. */
void stitch_seams(const struct occluders *occluders, const struct layout *layout, const struct seams *seams,
                  uint32_t *const *owners, struct lightmaps *lightmaps);

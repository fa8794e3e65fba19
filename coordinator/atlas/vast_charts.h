/* With no density given, a vast surface such as a plain or a sea would take the pages from the level that stands on it.
 * Its light varies only as fast as the nearest thing's shadow does, so its texels grow with the distance to that. */
#pragma once

#include "common/box.h"
#include "coordinator/atlas/welded_mesh.h"

/* A chart is vast if `details` is set. Lengths are in the scene's units. */
struct vast_chart {
    const struct scene_details *details; /* borrowed */
    bool is_flat;
    vec3 normal; /* its mean */
    float level; /* if it is flat, the highest of its vertices along the normal */
    float largest_texel;
};

/* Sets the meshes' `vast_charts` and `details`. It may add aliases. */
void meshes_find_vast_charts(struct welded_meshes *meshes, const struct model *model, const struct scene *scene);
void scene_details_free(struct scene_details *details);

/* Returns the side that texels may have anywhere in a box on the chart, if that is more than `texel`, and otherwise
 * `texel`. */
float vast_chart_texel(const struct vast_chart *chart, struct box box, float texel);

/* Whether texels at a point of the chart may be over twice as large as `texel`. */
bool vast_chart_is_coarser_at(const struct vast_chart *chart, vec3 position, float texel);

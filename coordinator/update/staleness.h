/* Decides which texels an edit has changed the light of, from a few paths with the same seeds before and after it. */
#pragma once

#include "common/layout.h"
#include "coordinator/schedule/progress.h"

/* What those paths found, for the texels that both states have. Each array has a row of terms for each texel, which are
 * means over the paths. */
struct light_comparison {
    const struct scene *scene; /* the earlier one, whose triangles the layout has */
    const struct layout *layout;
    float texels_per_unit;
    uint32_t layers;
    const vec4 *before, *after;

    /* Of the earlier bake. `texels` has each texel's number in it. */
    const struct progress *progress;
    const struct texel_validity *validities;
    const uint32_t *texels;
};

/* Returns each texel's drift after the edit, which is infinite if it must be traced again. The caller frees them.
 * `is_resurveyed` marks the texels whose validity has changed. */
float *find_stale_texels(const struct light_comparison *comparison, const bool *is_resurveyed);

/* Whether the brightest places have got so much brighter that the stopping rule must be calibrated again. */
bool light_has_brightened(const struct light_comparison *comparison);

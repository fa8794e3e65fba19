/* Decides which texels an edit has changed the light of, from a few paths with the same seeds before and after it. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"
#include "coordinator/schedule/progress.h"
#include "coordinator/update/differences.h"

/* What those paths found, for the texels that both states have. Each array has a row of terms for each texel, which are
 * means over the paths. */
struct light_comparison {
    const struct occluders *occluders; /* of the later scene, whose triangles the layout has */
    const struct surface_differences *differences;
    const struct scene *own_light[2]; /* the sources that only the earlier, and only the later state has */
    const struct scene *shared_light; /* the others, as the later state has them */
    float daylight;                   /* of the later one, in lux */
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
 * `is_resurveyed` marks the texels whose validity has changed. Adds the rays that it traced to `*rays`. */
float *find_stale_texels(const struct light_comparison *comparison, const bool *is_resurveyed, uint64_t *rays);

/* Whether the brightest places have got so much brighter that the stopping rule must be calibrated again. */
bool light_has_brightened(const struct light_comparison *comparison);

/* Decides which texels an edit has changed the light of, from a few paths with the same seeds before and after it. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"
#include "coordinator/schedule/progress.h"
#include "coordinator/update/differences.h"
#include "coordinator/update/trial_texels.h"

/* What those paths found, for the texels that both states have. */
struct light_comparison {
    const struct occluders *occluders; /* of the later scene, whose triangles the layout has */
    const struct surface_differences *differences;
    const struct scene *own_light[2]; /* the sources that only the earlier, and only the later state has */
    const struct scene *shared_light; /* the others, as the later state has them */
    float daylight;                   /* of the later one, in lux */
    const struct layout *layout;
    float texels_per_unit;
    uint32_t layers;
    const struct trial_texels *trial;
    const vec4 *before, *after; /* a row of terms for each texel that was traced, which are means over its paths */

    const struct progress *progress;            /* of the earlier bake */
    const struct texel_validity *validities[2]; /* of the earlier and of the later bake */
    const uint32_t *texels[2];                  /* each texel's numbers in those */
};

/* Returns each texel's drift after the edit, which is infinite if it must be traced again. The caller frees them. Adds
 * the rays that it traced to `*rays`. */
float *find_stale_texels(const struct light_comparison *comparison, uint64_t *rays);

/* Whether the brightest places have got so much brighter that the stopping rule must be calibrated again. */
bool light_has_brightened(const struct light_comparison *comparison);

/* Finds how far a texel's samples may be lifted towards the curved surface that its shading normals describe. The
 * lift avoids the shadow terminator problem on coarse meshes. */
#pragma once

#include "common/survey/footprint.h"

struct curvature {
    const struct occluders *occluders;
    float *heights;             /* owned; the curved surface's greatest height above each triangle */
    _Atomic uint8_t *roundness; /* owned; whether each triangle is really part of a round shape, tested on first use */
};

struct curvature curvature_measure(const struct occluders *occluders);
void curvature_free(struct curvature *curvature);

/* Returns the share of the lift that is safe, from 0 to FULL_LIFT. `near_geometry` says that other geometry may be
 * within a texel, and `sites` comes from the texel's validity. */
uint8_t find_safe_lift(const struct curvature *curvature, const struct texel_footprint *footprint,
                       const struct texel_point *centre, bool near_geometry, unsigned sites);

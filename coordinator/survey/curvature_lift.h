/* How far samples may rise towards the curved surface that a triangle's normals describe. */
#pragma once

#include "coordinator/survey/footprint.h"

struct curvature {
    const struct occluders *occluders;
    float *heights;             /* owned; of that surface over each triangle, at the most */
    _Atomic uint8_t *roundness; /* owned; on whether each is really round, made when first needed */
};

struct curvature curvature_measure(const struct occluders *occluders);
void curvature_free(struct curvature *curvature);

/* Of FULL_LIFT. `hemmed` says that other geometry may be within a texel; `sites` are those of its footing. */
uint8_t find_safe_lift(const struct curvature *curvature, const struct texel_footprint *footprint,
                       const struct texel_point *centre, bool near_geometry, unsigned sites);

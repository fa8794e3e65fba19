/* Tells a sealed space from a crack that is merely dark. */
#pragma once

#include "coordinator/geometry/occluders.h"

/* A point above the stand: half a texel, or half way to whatever is over it. */
vec3 viewpoint_above(const struct occluders *occluders, const struct texel_point *point);

/* Whether three texels over the stand are clear, and it is not between the backs of single-sided walls. */
bool point_has_clearance(const struct occluders *occluders, const struct texel_point *point);

/* Whether the stand is in a space whose walls face it, and from which random walks find no way to the
 * sky or into view of the point `outside`. A third of the rays across it must be `breadth` texels long, or it is only a
 * crack. */
bool point_is_sealed_in(const struct occluders *occluders, const struct texel_point *point, vec3 outside,
                        float breadth);

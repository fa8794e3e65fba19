/* Tells a sealed space from a crack that is merely dark. */
#pragma once

#include "common/geometry/occluders.h"

/* Returns a position half a texel above the point, or half way to whatever is over it. */
vec3 viewpoint_above(const struct occluders *occluders, const struct texel_point *point);

/* Whether a viewer could be at the point: three texels above it are clear, and it is neither between the backs of
 * single-sided walls nor enclosed with the backs of many faces in view. */
bool point_has_clearance(const struct occluders *occluders, const struct texel_point *point);

/* Whether the point is in a space whose walls face it, and from which random walks find no way to the sky or into view
 * of the position `outside`. A third of the rays across it must be `breadth` texels long, or it is only a crack. A
 * pocket in a heap of irregular objects, such as rocks, does not count. */
bool point_is_sealed_in(const struct occluders *occluders, const struct texel_point *point, vec3 outside,
                        float breadth);

/* The first steps of that test, which rule out most points with a few rays. */
bool point_may_be_sealed_in(const struct occluders *occluders, const struct texel_point *point, vec3 outside,
                            float breadth);

/* Whether a place is inside a solid, or under the floor. */
#pragma once

#include "coordinator/geometry/occluders.h"

/* Whether the stand is inside a solid whose wall is within a few texels, or just underground. */
bool point_is_buried(const struct occluders *occluders, const struct texel_point *point);

/* Whether nearly all rays from a point, level with it or on the side of `up`, leave a solid that they never entered. */
bool point_is_inside_solid(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group);

/* Whether any of many rays from a point that seems enclosed gets out through an opening. */
bool point_has_way_out(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group);

/* Whether the stand is just under a floor of no thickness, on something that is sunk in it and reaches no other. */
bool point_is_underground(const struct occluders *occluders, const struct texel_point *point);

/* Inside tests, which decide with a fan of rays whether a point is inside a solid or under a floor. They go by the
 * winding of faces, and tolerate meshes that are not watertight. */
#pragma once

#include "common/geometry/occluders.h"

/* Whether a point on a surface is hidden: inside a solid whose wall is within a few texels, in the slit behind a
 * moulding, or just underground. */
bool point_is_buried(const struct occluders *occluders, const struct texel_point *point);

/* Whether nearly all rays of a fan over the hemisphere about `up` leave a solid that they never entered. */
bool point_is_inside_solid(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group);

/* Whether the point is inside a solid that others abut, so that its walls show fronts as a room's do. Rays from it pass
 * only through coincident pairs of faces, and then meet a lone back. From a room of such pairs they meet none. */
bool point_is_among_abutting_solids(const struct occluders *occluders, vec3 point, uint32_t passed_group);

/* Whether the ray leaves a solid that it never entered, at its first hit or a later one. */
bool ray_leaves_a_solid(const struct occluders *occluders, struct ray ray);

/* For a point that seems to be inside a solid: whether any ray of a much denser fan gets out through an opening. */
bool point_has_way_out(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group);

/* Whether the point is just under a floor of no thickness, on something that is sunk through that floor and comes
 * down to no other. */
bool point_is_underground(const struct occluders *occluders, const struct texel_point *point);

enum { MANY_BACKS = 3 };

/* Counts, up to MANY_BACKS, how many of five rays up from the point hit a bare back face within three texels. One or
 * two do behind a pane, and more under a moulding. It is a weaker sign of being hidden than point_is_buried. */
int count_backs_overhead(const struct occluders *occluders, const struct texel_point *point);

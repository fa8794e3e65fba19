/* Normals and ear-clipping triangulation for polygons of any shape in space. */
#pragma once

#include <stddef.h>

#include "kernels/vector.h"

/* Newell's normal, of unit length, which also suits a polygon that is concave or not flat. Zero if it has no area. */
vec3 polygon_normal(const vec3 *corners, size_t count);

/* Triangles, each as three indices of the polygon's corners. There is room for two fewer triangles than the polygon
 * has corners. */
struct triangulation {
    uint32_t *corners;
    size_t count; /* of triangles */
};

/* Leaves the triangles alone if they cover the polygon once, as seen along its normal, and else replaces them.
 * The polygon may have repeated and collinear corners, and holes that are joined to its outline by doubled edges. */
void polygon_retriangulate(const vec3 *corners, size_t count, struct triangulation *triangles);

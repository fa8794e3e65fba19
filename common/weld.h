/* Welds the corners of triangles by position, so that connectivity does not depend on how vertices are numbered. */
#pragma once

#include <stddef.h>

#include "kernels/vector.h"

/* Corners are numbered three to a triangle. For each, returns the number of the first corner at the same position; the
 * caller frees the array. Each triangle has three indices into `positions`, and they start `stride` bytes apart. */
uint32_t *weld_corners(const vec3 *positions, const void *triangles, size_t stride, size_t triangle_count);

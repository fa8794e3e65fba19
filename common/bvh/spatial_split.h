/* Clips a triangle's bounds for the BVH builder's spatial splits. That is most of a build's time, so it uses vector
 * registers. */
#pragma once

#include <string.h>

#include "common/bvh/binary_bvh.h"
#include "kernels/surface.h"

typedef float simd_point __attribute__((vector_size(16))); /* x, y, z and a spare */
typedef int32_t simd_mask __attribute__((vector_size(16)));

struct simd_bounds {
    simd_point low, high;
};

INLINE float triangle_padding(struct corners corners)
{
    return BOX_PADDING * largest(max3(abs3(corners.a), max3(abs3(corners.b), abs3(corners.c))));
}

INLINE simd_point simd_point_of(vec3 point)
{
    return (simd_point){point.x, point.y, point.z, 0};
}

INLINE simd_point lowest(simd_point a, simd_point b)
{
    for (int i = 0; i < 4; i++)
        a[i] = lesser(a[i], b[i]);
    return a;
}

INLINE simd_point highest(simd_point a, simd_point b)
{
    for (int i = 0; i < 4; i++)
        a[i] = greater(a[i], b[i]);
    return a;
}

/* Returns `point` with its coordinate on one axis taken from `other`. */
INLINE simd_point moved_along(simd_point point, unsigned axis, simd_point other)
{
    simd_mask taken = (simd_mask){0, 1, 2, 3} == (int32_t)axis;
    return (simd_point)(((simd_mask)point & ~taken) | ((simd_mask)other & taken));
}

/* Grows the bounds round the part of a triangle where its corners' heights, interpolated, are not negative. */
INLINE struct simd_bounds with_part_above(struct simd_bounds bounds, const simd_point corners[3],
                                          const float heights[3])
{
#pragma GCC unroll 3
    for (int to = 0; to < 3; to++) {
        int from = (to + 2) % 3;
        if (heights[to] >= 0)
            bounds = (struct simd_bounds){lowest(bounds.low, corners[to]), highest(bounds.high, corners[to])};
        if ((heights[from] < 0) == (heights[to] < 0))
            continue;
        simd_point cut =
            corners[from] + (corners[to] - corners[from]) * (heights[from] / (heights[from] - heights[to]));
        bounds = (struct simd_bounds){lowest(bounds.low, cut), highest(bounds.high, cut)};
    }
    return bounds;
}

/* The bounds of the part on one `side` of a plane, which is 1 or -1. Along the axis they span all that side of `whole`,
 * even if nothing is there. Embree bins a primitive with an empty part differently from how it counted it, and may then
 * abort. */
INLINE struct simd_bounds clipped_bounds(struct corners corners, struct simd_bounds whole, unsigned axis, float plane,
                                         float side)
{
    simd_point points[] = {simd_point_of(corners.a), simd_point_of(corners.b), simd_point_of(corners.c)};
    float padding = triangle_padding(corners), heights[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        heights[i] = side * (points[i][axis] - plane) + padding;
    struct simd_bounds part = with_part_above((struct simd_bounds){whole.high, whole.low}, points, heights);
    simd_point low = highest(part.low - padding, whole.low),
               high = highest(lowest(part.high + padding, whole.high), low);
    simd_point cut = lowest(highest(simd_point_of(splat(plane)), whole.low), whole.high);
    return (struct simd_bounds){moved_along(low, axis, side > 0 ? cut : whole.low),
                                moved_along(high, axis, side > 0 ? whole.high : cut)};
}

static inline void split_triangle(const struct RTCBuildPrimitive *primitive, unsigned axis, float plane,
                                  struct RTCBounds *left, struct RTCBounds *right, void *context)
{
    const struct scene *scene = context;
    struct corners corners = corners_of(scene, primitive->primID);
    struct simd_bounds whole = {{primitive->lower_x, primitive->lower_y, primitive->lower_z, 0},
                                {primitive->upper_x, primitive->upper_y, primitive->upper_z, 0}};
    struct simd_bounds below = clipped_bounds(corners, whole, axis, plane, -1),
                       above = clipped_bounds(corners, whole, axis, plane, 1);
    memcpy(left, &below, sizeof *left);
    memcpy(right, &above, sizeof *right);
}

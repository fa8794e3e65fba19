/* The boxes of a triangle's pieces, for splits in space. Most of a build goes to these, so they use vector registers.
 */
#pragma once

#include <string.h>

#include "common/bvh/binary_bvh.h"
#include "kernels/surface.h"

typedef float place __attribute__((vector_size(16))); /* x, y, z and a spare */
typedef int32_t place_mask __attribute__((vector_size(16)));

struct bounds {
    place low, high;
};

INLINE float triangle_padding(struct corners corners)
{
    return BOX_PADDING * largest(max3(abs3(corners.a), max3(abs3(corners.b), abs3(corners.c))));
}

INLINE place place_of(vec3 point)
{
    return (place){point.x, point.y, point.z, 0};
}

INLINE place lowest(place a, place b)
{
    for (int i = 0; i < 4; i++)
        a[i] = lesser(a[i], b[i]);
    return a;
}

INLINE place highest(place a, place b)
{
    for (int i = 0; i < 4; i++)
        a[i] = greater(a[i], b[i]);
    return a;
}

/* With the coordinate on one axis taken from another. */
INLINE place moved_along(place point, unsigned axis, place other)
{
    place_mask taken = (place_mask){0, 1, 2, 3} == (int32_t)axis;
    return (place)(((place_mask)point & ~taken) | ((place_mask)other & taken));
}

/* Grows the bounds round the part of a triangle where its corners' heights, interpolated, are not negative. */
INLINE struct bounds with_part_above(struct bounds bounds, const place corners[3], const float heights[3])
{
#pragma GCC unroll 3
    for (int to = 0; to < 3; to++) {
        int from = (to + 2) % 3;
        if (heights[to] >= 0)
            bounds = (struct bounds){lowest(bounds.low, corners[to]), highest(bounds.high, corners[to])};
        if ((heights[from] < 0) == (heights[to] < 0))
            continue;
        place cut = corners[from] + (corners[to] - corners[from]) * (heights[from] / (heights[from] - heights[to]));
        bounds = (struct bounds){lowest(bounds.low, cut), highest(bounds.high, cut)};
    }
    return bounds;
}

/* What lies on one `side` of a plane, which is 1 or -1. Along the axis it spans all that side of the whole, even if
 * nothing is there: Embree sorts a primitive with an empty piece otherwise than it has counted it, and may abort. */
INLINE struct bounds piece_of(struct corners corners, struct bounds whole, unsigned axis, float plane, float side)
{
    place points[] = {place_of(corners.a), place_of(corners.b), place_of(corners.c)};
    float padding = triangle_padding(corners), heights[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        heights[i] = side * (points[i][axis] - plane) + padding;
    struct bounds part = with_part_above((struct bounds){whole.high, whole.low}, points, heights);
    place low = highest(part.low - padding, whole.low), high = highest(lowest(part.high + padding, whole.high), low);
    place cut = lowest(highest(place_of(splat(plane)), whole.low), whole.high);
    return (struct bounds){moved_along(low, axis, side > 0 ? cut : whole.low),
                           moved_along(high, axis, side > 0 ? whole.high : cut)};
}

static inline void split_triangle(const struct RTCBuildPrimitive *primitive, unsigned axis, float plane,
                                  struct RTCBounds *left, struct RTCBounds *right, void *context)
{
    const struct scene *scene = context;
    struct corners corners = triangle_corners(scene, scene->triangles[primitive->primID]);
    struct bounds whole = {{primitive->lower_x, primitive->lower_y, primitive->lower_z, 0},
                           {primitive->upper_x, primitive->upper_y, primitive->upper_z, 0}};
    struct bounds below = piece_of(corners, whole, axis, plane, -1), above = piece_of(corners, whole, axis, plane, 1);
    memcpy(left, &below, sizeof *left);
    memcpy(right, &above, sizeof *right);
}

/* The geometry at a place on a triangle, and where rays may safely leave it. */
#pragma once

#include "kernels/scene.h"

struct corners {
    vec3 a, b, c;
};

INLINE struct corners triangle_corners(const struct scene *scene, struct triangle triangle)
{
    return (struct corners){scene->positions[triangle.corners[0]], scene->positions[triangle.corners[1]],
                            scene->positions[triangle.corners[2]]};
}

/* The front's normal, times twice the area. */
INLINE vec3 face_vector(struct corners corners)
{
    return cross3(minus(corners.b, corners.a), minus(corners.c, corners.a));
}

/* The interpolated normal on the front. `face`, the unit face normal, stands in where the file's has no use. */
INLINE vec3 smooth_normal(const struct scene *scene, struct triangle triangle, vec2 weights, vec3 face)
{
    vec3 normal = interpolate3(scene->normals[triangle.corners[0]], scene->normals[triangle.corners[1]],
                               scene->normals[triangle.corners[2]], weights);
    return dot3(normal, face) > 1e-3f ? normalised(normal) : face;
}

/* A point that rounding cannot put behind the triangle's side that `side` (unit) points from, and its height. */
struct foothold {
    vec3 position;
    float clearance;
};

/* The clearance bounds the rounding of the point and of the next ray's triangle test, so it grows with the
 * coordinates and needs no unit. The point also keeps several clearances from the triangle's edges: there it could
 * round to beyond the neighbouring wall. */
INLINE struct foothold find_foothold(struct corners corners, vec2 weights, vec3 side)
{
    vec3 ab = minus(corners.b, corners.a), ac = minus(corners.c, corners.a), bc = minus(corners.c, corners.b);
    vec3 reach = max3(abs3(corners.a), max3(abs3(corners.b), abs3(corners.c)));
    float extent = largest(max3(abs3(ab), max3(abs3(ac), abs3(bc))));
    float clearance = 0x1p-21f * (1.5f * dot3(abs3(side), reach) + 0.5f * extent);

    /* Twice the area over the longest edge is the least height, across which a weight runs from 0 to 1. */
    float margin = 4 * clearance + 0x1p-21f * largest(reach);
    float least = lesser(margin * extent / fabsf(dot3(cross3(ab, ac), side)), 1.0f / 3);
    float u = greater(weights.x, least), v = greater(weights.y, least);
    float whole = 1 / (u + v + greater(1 - weights.x - weights.y, least));
    vec3 step = plus_scaled(plus_scaled(scaled(side, clearance), ab, u * whole), ac, v * whole);
    return (struct foothold){plus(corners.a, step), clearance};
}

INLINE float height_under_tangent(vec3 corner, vec3 normal, vec3 position)
{
    return greater(dot3(minus(corner, position), normal), 0.0f);
}

/* The step from a flat triangle out to the curved surface that its normals describe, whence the facets cast no
 * shadows (Hanika 2021, "Hacking the Shadow Terminator"). It is zero where they are flat or concave. */
INLINE vec3 curvature_lift(const struct scene *scene, struct triangle triangle, struct corners corners, vec2 weights)
{
    vec3 position = interpolate3(corners.a, corners.b, corners.c, weights);
    vec3 a = scene->normals[triangle.corners[0]], b = scene->normals[triangle.corners[1]],
         c = scene->normals[triangle.corners[2]];
    return interpolate3(scaled(a, height_under_tangent(corners.a, a, position)),
                        scaled(b, height_under_tangent(corners.b, b, position)),
                        scaled(c, height_under_tangent(corners.c, c, position)), weights);
}

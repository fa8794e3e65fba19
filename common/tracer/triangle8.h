/* A BVH leaf of up to eight triangles in SIMD lanes, and a ray that is precomputed for testing them all at once. */
#pragma once

#include "common/bvh/binary_bvh.h"
#include "kernels/ray.h"
#include "kernels/surface.h"

#define TRIANGLE8_PASSABLE 0x80000000u /* added to a triangle that some rays pass */

/* Spare lanes are zero, and no ray hits them. */
struct triangle8 {
    _Alignas(64) float corners[3][3][LARGEST_LEAF]; /* by axis, corner and lane */
    uint32_t triangles[LARGEST_LEAF];
};

INLINE vec3 triangle8_corner(const struct triangle8 *leaf8, uint32_t lane, int corner)
{
    return (vec3){leaf8->corners[0][corner][lane], leaf8->corners[1][corner][lane], leaf8->corners[2][corner][lane]};
}

INLINE struct corners triangle8_corners(const struct triangle8 *leaf8, uint32_t lane)
{
    return (struct corners){triangle8_corner(leaf8, lane, 0), triangle8_corner(leaf8, lane, 1),
                            triangle8_corner(leaf8, lane, 2)};
}

/* A ray with its axes permuted so that it runs mostly along z, for the shear of the watertight test. */
struct sheared_ray {
    uint32_t offsets[3]; /* in bytes, of each axis in a struct triangle8 */
    vec3 origin;
    vec2 slope; /* of x and y, for a step along z */
    float rate; /* the distance along the ray for a step along z */
};

INLINE void sheared_ray_set(struct sheared_ray *line, const struct ray *ray)
{
    const float *origin = &ray->origin.x, *direction = &ray->direction.x;
    vec3 sizes = abs3(ray->direction);
    uint32_t z = (1 + (sizes.z > sizes.y)) * (greater(sizes.y, sizes.z) > sizes.x), x = (z + 1) % 3, y = 3 - x - z;
    uint32_t step = sizeof(float[3][LARGEST_LEAF]);
    line->offsets[0] = x * step, line->offsets[1] = y * step, line->offsets[2] = z * step;
    line->origin.x = origin[x], line->origin.y = origin[y], line->origin.z = origin[z];
    line->rate = 1 / direction[z];
    line->slope.x = direction[x] * line->rate, line->slope.y = direction[y] * line->rate;
}

/* BVH entry points. Every ray that leaves a texel would descend from the root to that texel, and test the triangles
 * that it lies on. That descent is done once instead, and leaves a short list of subtrees that hold everything above
 * the texel's horizon. The rays start their traversal from those. */
#pragma once

#include "kernels/ray.h"
#include "kernels/surface.h"

/* A mask has a bit for each entry point. Its top bit stands for the root, for a ray that the list is not valid for. */
enum { MOST_ENTRY_POINTS = 31 };
#define ENTER_AT_ROOT (1u << MOST_ENTRY_POINTS)

/* The bounds of a subtree, padded for rounding. */
struct entry_box {
    vec4 centre, half_sides;
};

/* The entry points of one texel. Its horizon is the plane that lies half the ray offset above `spawn`. */
struct bvh_entry_points {
    struct spawn_triangle spawn; /* at the texel's middle; zero for a probe, which has no horizon */
    uint32_t triangle;           /* the index of that triangle, or NONE */
    float extent;                /* the largest coordinate of a ray's origin that the boxes are padded for */
    uint32_t count;
    struct entry_box boxes[MOST_ENTRY_POINTS]; /* the nearest first */
    int32_t links[MOST_ENTRY_POINTS + 1];
};

/* Whether a point is above the horizon (`side` is 1) or below it (-1) by more than rounding. */
INLINE bool is_clear_of(struct spawn_triangle spawn, vec3 point, float side)
{
    vec3 away = minus(point, spawn.a);
    return side * (dot3(away, spawn.normal) - 0.5f * spawn.ray_offset)
           > 0x1p-22f * dot3(abs3(away), abs3(spawn.normal));
}

/* Finite even for zero, so that a slab test never makes a NaN. */
INLINE float safe_inverse(float value)
{
    return 1 / copysign(fmax(fabs(value), 0x1p-60f), value);
}

INLINE vec3 safe_inverse3(vec3 value)
{
    return (vec3){safe_inverse(value.x), safe_inverse(value.y), safe_inverse(value.z)};
}

/* The mask of the entry points whose boxes the ray enters. Distances are compared by their bits, as in the traversal.
 */
INLINE uint32_t entry_points_crossed(const GLOBAL struct bvh_entry_points *entry_points, struct ray ray)
{
    if (!(dot3(ray.direction, entry_points->spawn.normal) > 0x1p-20f)
        || !is_clear_of(entry_points->spawn, ray.origin, 1) || largest(abs3(ray.origin)) > entry_points->extent)
        return ENTER_AT_ROOT;
    vec3 inverse = safe_inverse3(ray.direction);
    float3 inverse_direction = (float3)(inverse.x, inverse.y, inverse.z);
    float3 t_offset = -(float3)(ray.origin.x, ray.origin.y, ray.origin.z) * inverse_direction;
    const GLOBAL float4 *box = (const GLOBAL float4 *)entry_points->boxes;
    uint32_t crossed = 0;
    for (uint32_t i = 0, count = entry_points->count; i < count; i++, box += 2) {
        float3 middle = fma(box[0].xyz, inverse_direction, t_offset), half_sides = box[1].xyz;
        int3 enter = as_int3(fma(-half_sides, fabs(inverse_direction), middle)),
             leave = as_int3(fma(half_sides, fabs(inverse_direction), middle));
        if (max(max(max(enter.x, enter.y), enter.z), 0) <= min(min(min(leave.x, leave.y), leave.z), as_int(ray.t_max)))
            crossed |= 1u << i;
    }
    return crossed;
}

/* The geometry at a point on a triangle, and the offsets that let a ray leave it without hitting it again. */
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

INLINE float along_row(vec4 row, vec3 position)
{
    return fmaf(row.x, position.x, fmaf(row.y, position.y, fmaf(row.z, position.z, row.w)));
}

/* Rays are tested against an instance's triangles in world space, so the ray offsets hold for them as for any other.
 * The fused operations are explicit, since a vertex must get the same bits here and in each traversal. */
INLINE vec3 instance_point(const GLOBAL struct scene_instance *instance, vec3 position)
{
    return (vec3){along_row(instance->to_world[0], position), along_row(instance->to_world[1], position),
                  along_row(instance->to_world[2], position)};
}

INLINE struct corners instance_corners(const GLOBAL struct scene_instance *instance, struct corners corners)
{
    return (struct corners){instance_point(instance, corners.a), instance_point(instance, corners.b),
                            instance_point(instance, corners.c)};
}

INLINE vec3 direction_in_prototype(const GLOBAL struct scene_instance *instance, vec3 direction)
{
    return (vec3){dot3(instance->to_prototype[0], direction), dot3(instance->to_prototype[1], direction),
                  dot3(instance->to_prototype[2], direction)};
}

INLINE vec3 point_in_prototype(const GLOBAL struct scene_instance *instance, vec3 position)
{
    vec3 translation = {instance->to_world[0].w, instance->to_world[1].w, instance->to_world[2].w};
    return direction_in_prototype(instance, minus(position, translation));
}

/* In world space. */
INLINE struct corners corners_of(const struct scene *scene, triangle_id id)
{
    if (!is_instanced(id))
        return triangle_corners(scene, scene->triangles[id]);
    struct triangle triangle = scene->prototype_triangles[(uint32_t)id];
    const GLOBAL vec3 *at = scene->prototype_positions;
    return instance_corners(
        scene->instances + instance_of(id),
        (struct corners){at[triangle.corners[0]], at[triangle.corners[1]], at[triangle.corners[2]]});
}

/* The front's normal, times twice the area. */
INLINE vec3 face_vector(struct corners corners)
{
    return cross3(minus(corners.b, corners.a), minus(corners.c, corners.a));
}

INLINE bool is_card_normal(vec3 normal)
{
    return dot3(normal, normal) > CARD_NORMAL_LENGTH;
}

/* Whether it is part of a foliage card, whose normals may point any way and gather light from both its sides. */
INLINE bool triangle_is_card(const struct scene *scene, struct triangle triangle)
{
    return is_card_normal(scene->normals[triangle.corners[0]]) && is_card_normal(scene->normals[triangle.corners[1]])
           && is_card_normal(scene->normals[triangle.corners[2]]);
}

/* The unit interpolated normal. `face`, the unit face normal, stands in where the file gives none, or one that is not
 * in front of the triangle and is not a card's. */
INLINE vec3 smooth_normal(const struct scene *scene, struct triangle triangle, vec2 barycentrics, vec3 face)
{
    vec3 normal = interpolate3(scene->normals[triangle.corners[0]], scene->normals[triangle.corners[1]],
                               scene->normals[triangle.corners[2]], barycentrics);
    bool usable = dot3(normal, face) > 1e-3f || (dot3(normal, normal) > 1e-6f && triangle_is_card(scene, triangle));
    return usable ? normalised(normal) : face;
}

/* A triangle, with the error bounds for spawning rays from it. */
struct spawn_triangle {
    vec3 a, ab, ac;
    vec3 normal;           /* unit */
    float ray_offset;      /* a height over its plane that rounding cannot undo */
    float edge_margin;     /* kept from its edges, where a point could round to beyond a wall */
    float min_barycentric; /* a point whose barycentrics are all at least this has that margin */
};

/* The ray offset bounds the rounding of a spawn point and of the next ray's triangle test, along the normal. It grows
 * with the coordinates, and so needs no unit of length.
 *
 * Let u = 2^-24, and on one axis let M be the largest coordinate and E the longest edge. The point a + b1 ab + b2 ac is
 * off by u E for the edges, u E for the products, 2 u E for the inner sums and u M for the last. The test's height,
 * face . (a - origin), adds u E for the difference and 3 u E for the dot product. That is u (M + 8 E), to first order.
 * The offset allows 12 u M, which is enough unless the triangle straddles the origin, and 4 u `extent` on top for that
 * case.
 *
 * The test's normal is a difference of rounded products, so its plane also tilts. Across the triangle, one rounding
 * moves it by u `tilt`, which is large only for a slanted sliver. The offset allows four such roundings. That is an
 * estimate and not a worst case, and tests/worker/watertight.c holds it against slivers.
 *
 * The edge margin is four ray offsets, so that the point is also clear of a wall that meets the edge, plus 8 u M for
 * the point's own rounding along the plane. */
INLINE struct spawn_triangle spawn_triangle_facing(struct corners corners, vec3 normal)
{
    vec3 ab = minus(corners.b, corners.a), ac = minus(corners.c, corners.a);
    vec3 magnitude = max3(abs3(corners.a), max3(abs3(corners.b), abs3(corners.c)));
    vec3 span = max3(abs3(ab), max3(abs3(ac), abs3(minus(corners.c, corners.b))));
    float extent = largest(span), inverse_area = 1 / fabsf(dot3(cross3(ab, ac), normal));
    float tilt = lesser(span.x * span.y * inverse_area * span.z, 1024 * extent);
    float ray_offset = 0x1p-21f * (1.5f * dot3(abs3(normal), magnitude) + 0.5f * greater(tilt, extent));

    float steepest = 1.75f * extent * inverse_area; /* This bounds the barycentrics' gradients. */
    float least = lesser((4 * ray_offset + 0x1p-21f * largest(magnitude)) * steepest, 0.3f);
    return (struct spawn_triangle){corners.a, ab, ac, normal, ray_offset, greater(least / steepest, 0.0f), least};
}

/* Rounding to floats may have left no area to a sliver that the unwrap gave some. Such a triangle faces up. */
INLINE struct spawn_triangle spawn_triangle_of(struct corners corners)
{
    vec3 face = normalised(face_vector(corners));
    return spawn_triangle_facing(corners, dot3(face, face) > 0 ? face : (vec3){0, 1, 0});
}

/* The step that moves a point to `edge_margin` from an edge, if it is nearer. `weight` is its barycentric coordinate
 * for the opposite corner. */
INLINE vec3 step_from_edge(vec3 edge, vec3 face, float weight, float edge_margin)
{
    float distance = weight * length3(face) / length3(edge);
    return scaled(normalised(cross3(normalised(face), edge)), greater(edge_margin - distance, 0.0f));
}

/* A ray origin that rounding cannot put behind the triangle, on the side that `spawn.normal` points to. */
INLINE vec3 spawn_above(struct spawn_triangle spawn, vec2 barycentrics)
{
    vec3 step = plus_scaled(plus_scaled(scaled(spawn.normal, spawn.ray_offset), spawn.ab, barycentrics.x), spawn.ac,
                            barycentrics.y);
    float first = 1 - barycentrics.x - barycentrics.y;
    if (lesser(first, lesser(barycentrics.x, barycentrics.y)) < spawn.min_barycentric) {
        vec3 face = cross3(spawn.ab, spawn.ac);
        step = plus(step, step_from_edge(minus(spawn.ac, spawn.ab), face, first, spawn.edge_margin));
        step = plus(step, step_from_edge(scaled(spawn.ac, -1), face, barycentrics.x, spawn.edge_margin));
        step = plus(step, step_from_edge(spawn.ab, face, barycentrics.y, spawn.edge_margin));
    }
    return plus(spawn.a, step);
}

/* The same on the other side. */
INLINE vec3 spawn_below(struct spawn_triangle spawn, vec2 barycentrics)
{
    spawn.normal = scaled(spawn.normal, -1);
    return spawn_above(spawn, barycentrics);
}

struct spawn_point {
    vec3 position;
    float ray_offset;
};

/* `side` is the triangle's unit normal, or its opposite. */
INLINE struct spawn_point spawn_point_on(struct corners corners, vec2 barycentrics, vec3 side)
{
    struct spawn_triangle spawn = spawn_triangle_facing(corners, side);
    return (struct spawn_point){spawn_above(spawn, barycentrics), spawn.ray_offset};
}

INLINE float height_under_tangent(vec3 corner, vec3 normal, vec3 position)
{
    return greater(dot3(minus(corner, position), normal), 0.0f);
}

/* The step from a flat triangle out to the curved surface that its normals describe, whence the facets cast no
 * shadows (Hanika 2021, "Hacking the Shadow Terminator"). It is zero where they are flat or concave, and on a
 * card, whose normals describe no surface. */
INLINE vec3 curvature_lift(const struct scene *scene, struct triangle triangle, struct corners corners,
                           vec2 barycentrics)
{
    if (is_card_normal(scene->normals[triangle.corners[0]]))
        return splat(0);
    vec3 position = interpolate3(corners.a, corners.b, corners.c, barycentrics);
    vec3 a = scene->normals[triangle.corners[0]], b = scene->normals[triangle.corners[1]],
         c = scene->normals[triangle.corners[2]];
    return interpolate3(scaled(a, height_under_tangent(corners.a, a, position)),
                        scaled(b, height_under_tangent(corners.b, b, position)),
                        scaled(c, height_under_tangent(corners.c, c, position)), barycentrics);
}

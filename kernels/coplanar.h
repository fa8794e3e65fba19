/* Decides which of two coplanar triangles a ray hits. Their distances differ by rounding alone, so the choice depends
 * on the triangles themselves, and is the same in any order of traversal and on any device. */
#pragma once

#include "kernels/surface.h"

/* A closest-hit traversal looks this many ulps beyond its best hit, which is about one part in 3,000. */
enum { TIE_WINDOW = 1 << 12 };

/* Moves a positive distance by so many ulps. The opposite move gives the same bits back. */
INLINE float stepped(float distance, int32_t steps)
{
    union {
        float value;
        int32_t bits;
    } number = {distance};
    number.bits += steps;
    return number.value;
}

/* An emitter comes first, since shadow rays reach it through whatever is flush with it, and MIS needs a path's own ray
 * to agree. Diffuse transmission comes last, or paths would pass through the wall that it is flush with. Otherwise a
 * front comes before a back, and a decal before the surface that it lies on. */
INLINE uint32_t coplanar_rank(const struct scene *scene, struct triangle triangle, bool front)
{
    const GLOBAL struct material *material = scene->materials + scene->surfaces[triangle.surface].material;
    bool emits = largest(material->emission) > 0 && (front || material->flags & MATERIAL_DOUBLE_SIDED);
    return 8 * emits + 4 * !(material->flags & MATERIAL_DIFFUSE_TRANSMISSION) + 2 * front
           + ((material->flags & (MATERIAL_MASK | MATERIAL_BLEND)) != 0);
}

/* A triangle that stops a ray. */
struct candidate_hit {
    uint32_t triangle;
    float distance;
};

/* Parallel triangles are coplanar if a ray that leaves the farther one starts clear of the nearer, or if the ray is so
 * long that its rounding hides the gap. Among equals the later triangle wins, as it does in an engine's depth test. */
INLINE bool farther_hit_wins(const struct scene *scene, vec3 direction, struct candidate_hit nearer,
                             struct candidate_hit farther)
{
    struct triangle near_triangle = scene->triangles[nearer.triangle],
                    far_triangle = scene->triangles[farther.triangle];
    vec3 near_normal = normalised(face_vector(triangle_corners(scene, near_triangle)));
    struct spawn_triangle spawn = spawn_triangle_of(triangle_corners(scene, far_triangle));
    float slope = dot3(spawn.normal, direction), gap = farther.distance - nearer.distance;
    if (fabsf(dot3(near_normal, spawn.normal)) < 0.99999f
        || (gap - 0x1p-21f * farther.distance) * fabsf(slope) > spawn.ray_offset)
        return gap == 0 && farther.triangle > nearer.triangle;
    uint32_t near_rank = coplanar_rank(scene, near_triangle, dot3(near_normal, direction) < 0);
    uint32_t far_rank = coplanar_rank(scene, far_triangle, slope < 0);
    return far_rank != near_rank ? far_rank > near_rank : farther.triangle > nearer.triangle;
}

/* Whether a new hit replaces the best so far, when each is within the other's TIE_WINDOW. With spatial splits, a ray
 * can hit the same triangle twice. */
INLINE bool wins_tie(const struct scene *scene, vec3 direction, struct candidate_hit found, struct candidate_hit best)
{
    bool farther = found.distance > best.distance;
    return found.triangle != best.triangle
           && farther == farther_hit_wins(scene, direction, farther ? best : found, farther ? found : best);
}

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
INLINE uint32_t coplanar_rank(const GLOBAL struct material *material, bool front)
{
    bool emits = (largest(material->emission) > 0 || material->flags & MATERIAL_RANKED_AS_EMITTER)
                 && (front || material->flags & MATERIAL_DOUBLE_SIDED);
    return 8 * emits + 4 * !(material->flags & MATERIAL_DIFFUSE_TRANSMISSION) + 2 * front
           + ((material->flags & (MATERIAL_MASK | MATERIAL_BLEND)) != 0);
}

enum { RANK_BITS = 4, RANKS_MASK = (1 << 2 * RANK_BITS) - 1 };

/* A surface's rank from the front, above its rank from the back. */
INLINE uint32_t coplanar_ranks(const struct scene *scene, uint32_t surface)
{
    const GLOBAL struct material *material = scene->materials + scene->surfaces[surface].material;
    return coplanar_rank(material, true) << RANK_BITS | coplanar_rank(material, false);
}

/* What a tie needs to know of a triangle besides its plane: its ray offset, with its ranks in the lowest bits. Each
 * back end keeps this with its BVH's leaves, since one ray in twenty meets a tie in Sponza. */
union tie_key {
    float ray_offset;
    uint32_t bits;
};

INLINE union tie_key tie_key_of(const struct scene *scene, uint32_t surface, struct corners corners)
{
    union tie_key key = {spawn_triangle_of(corners).ray_offset};
    key.bits = (key.bits & ~(uint32_t)RANKS_MASK) | coplanar_ranks(scene, surface);
    return key;
}

/* A triangle that stops a ray. */
struct candidate_hit {
    triangle_id triangle;
    float distance;
    vec3 normal; /* unit */
    union tie_key key;
};

/* For a triangle whose key no BVH keeps, as in an instance. */
INLINE struct candidate_hit candidate_of(const struct scene *scene, triangle_id triangle, float distance)
{
    struct corners corners = corners_of(scene, triangle);
    return (struct candidate_hit){triangle, distance, normalised(face_vector(corners)),
                                  tie_key_of(scene, surface_index_of(scene, triangle), corners)};
}

INLINE uint32_t rank_towards(union tie_key key, float slope)
{
    return (slope < 0 ? key.bits >> RANK_BITS : key.bits) % (1 << RANK_BITS);
}

/* Whether one hit beats another, when each is within the other's TIE_WINDOW. Parallel triangles are coplanar if a ray
 * that leaves the farther one starts clear of the nearer, or if the ray is so long that its rounding hides the gap.
 * Among equals the later triangle wins, as it does in an engine's depth test. */
INLINE bool wins_tie(vec3 direction, struct candidate_hit found, struct candidate_hit best)
{
    float found_slope = dot3(found.normal, direction), best_slope = dot3(best.normal, direction);
    bool farther = found.distance > best.distance, later = found.triangle > best.triangle;
    float gap = fabsf(found.distance - best.distance) - 0x1p-21f * greater(found.distance, best.distance);
    if (fabsf(dot3(found.normal, best.normal)) < 0.99999f
        || gap * fabsf(farther ? found_slope : best_slope) > (farther ? found.key.ray_offset : best.key.ray_offset))
        return found.distance == best.distance ? later : !farther;
    uint32_t found_rank = rank_towards(found.key, found_slope), best_rank = rank_towards(best.key, best_slope);
    return found_rank != best_rank ? found_rank > best_rank : later;
}

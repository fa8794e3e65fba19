/* What happens to a ray at a surface that is not plainly opaque. It is settled inside traversal, as a pure function
 * of the ray's key and the triangle, so neither the order of the tests nor a repeated test changes anything. */
#pragma once

#include "kernels/material.h"
#include "kernels/random.h"
#include "kernels/ray.h"

enum passage { PASSAGE_STOPPED, PASSAGE_CLEAR, PASSAGE_TINTED };

#define KEY_OF_SIGHT NONE /* for a ray that only what is wholly there can stop */

/* Whether traversal must ask `passage_through` about its triangles. */
INLINE bool surface_may_pass(const struct scene *scene, const GLOBAL struct surface *surface)
{
    return surface->group || !material_is_opaque(scene->materials + surface->material);
}

INLINE bool surface_is_passed(const struct scene *scene, uint32_t triangle, uint32_t passed_group)
{
    return passed_group && scene->surfaces[scene->triangles[triangle].surface].group == passed_group;
}

/* A shadow ray passes whatever is translucent, to be dimmed by it. Any other stops as often as light is reflected. */
INLINE enum passage passage_through(const struct scene *scene, uint32_t index, struct coat coat, uint32_t key,
                                    uint32_t passed_group, bool shadow)
{
    if (surface_is_passed(scene, index, passed_group))
        return PASSAGE_CLEAR;
    bool translucent = coat.material->transmission > 0;
    if (translucent && shadow)
        return PASSAGE_TINTED;
    float stopping = coat_presence(scene, coat);
    if (!translucent && (stopping == 0 || stopping == 1))
        return stopping == 1 ? PASSAGE_STOPPED : PASSAGE_CLEAR;
    stopping *= 1 - coat_transmission(scene, coat);
    float chance = key == KEY_OF_SIGHT ? BELOW_ONE : to_fraction(hash_pair(key, index));
    return chance < stopping ? PASSAGE_STOPPED : translucent ? PASSAGE_TINTED : PASSAGE_CLEAR;
}

/* A product of colours, as sums of fixed-point logarithms: these, unlike floats, add up alike in any order. */
struct tint {
    uint32_t red, green, blue;
};

enum { TINT_STOP = 1 << 22, DARKEST_TINT = 100 * TINT_STOP }; /* a halving, and black */

INLINE uint32_t darken(uint32_t darkness, float factor)
{
    darkness += (uint32_t)clamped(0.5f - log2f(factor) * TINT_STOP, 0.0f, (float)DARKEST_TINT);
    return darkness < DARKEST_TINT ? darkness : DARKEST_TINT;
}

INLINE float undarken(uint32_t darkness)
{
    return darkness < DARKEST_TINT ? exp2f(darkness * (-1.0f / TINT_STOP)) : 0;
}

INLINE vec3 tint_colour(struct tint tint)
{
    return (vec3){undarken(tint.red), undarken(tint.green), undarken(tint.blue)};
}

/* Adds a translucent triangle that the ray passed. One that could have stopped has had its dimming by chance. */
INLINE struct tint tint_by(struct tint tint, const struct scene *scene, uint32_t index, vec2 weights,
                           uint32_t passed_group, bool shadow)
{
    if (surface_is_passed(scene, index, passed_group))
        return tint;
    struct coat coat = coat_at(scene, scene->triangles[index], weights);
    float presence = coat_presence(scene, coat), coloured = presence * coat_transmission(scene, coat);
    vec3 through = plus_scaled(splat(1 - presence), coat_albedo(scene, coat), coloured);
    if (!shadow && 1 - presence + coloured > 0)
        through = scaled(through, 1 / (1 - presence + coloured));
    return (struct tint){darken(tint.red, through.x), darken(tint.green, through.y), darken(tint.blue, through.z)};
}

/* The any-hit test: what happens to a ray at a surface that is not plainly opaque. It runs inside traversal, as a pure
 * function of the ray's alpha seed and the triangle, so neither the order of the tests nor a repeated test changes
 * anything. */
#pragma once

#include "kernels/material.h"
#include "kernels/random.h"
#include "kernels/ray.h"

enum any_hit { ANY_HIT_ACCEPT, ANY_HIT_IGNORE, ANY_HIT_ATTENUATE };

#define ALPHA_SEED_OPAQUE_ONLY NONE /* for a ray that only fully opaque hits stop */

/* Whether traversal must run any_hit_test on the surface's triangles. */
INLINE bool surface_may_pass(const struct scene *scene, const GLOBAL struct surface *surface)
{
    return surface->group || !material_is_opaque(scene->materials + surface->material)
           || (scene->link_word_count && link_set_has(scene, PASSABLE_SET, surface - scene->surfaces));
}

INLINE bool surface_is_passed(const struct scene *scene, triangle_id triangle, uint32_t passed_group)
{
    if (passed_group & SHADOW_RAY) {
        uint32_t surface = surface_index_of(scene, triangle), blockers = (passed_group - SHADOW_RAY) >> BLOCKERS_SHIFT;
        if (scene->surfaces[surface].flags & SURFACE_SHADOWLESS
            || (blockers != ALL_SURFACES && !link_set_has(scene, blockers, surface)))
            return true;
        passed_group &= MAX_PASSED_GROUP;
    }
    return passed_group && surface_of(scene, triangle)->group == passed_group;
}

/* Stochastic transparency. A shadow ray always passes a translucent surface, and is attenuated by it. A continuation
 * ray stops with the probability that the surface reflects light. */
INLINE enum any_hit any_hit_test(const struct scene *scene, triangle_id triangle,
                                 struct surface_interaction interaction, uint32_t alpha_seed, uint32_t passed_group,
                                 bool shadow)
{
    if (surface_is_passed(scene, triangle, passed_group))
        return ANY_HIT_IGNORE;
    bool translucent = interaction.material->transmission > 0;
    if (translucent && shadow)
        return ANY_HIT_ATTENUATE;
    float stopping = interaction_opacity(scene, interaction);
    if (!translucent && (stopping == 0 || stopping == 1))
        return stopping == 1 ? ANY_HIT_ACCEPT : ANY_HIT_IGNORE;
    stopping *= 1 - interaction_transmission(scene, interaction);
    float probability =
        alpha_seed == ALPHA_SEED_OPAQUE_ONLY ? BELOW_ONE : to_fraction(hash_pair(alpha_seed, triangle_seed(triangle)));
    return probability < stopping ? ANY_HIT_ACCEPT : translucent ? ANY_HIT_ATTENUATE : ANY_HIT_IGNORE;
}

/* A product of transmittances, kept as sums of fixed-point logarithms. Unlike floats, these give the same bits in any
 * order of traversal. */
struct log_transmittance {
    uint32_t red, green, blue;
};

enum { ONE_STOP = 1 << 22, MAX_DARKNESS = 100 * ONE_STOP }; /* a factor of one half, and black */

INLINE uint32_t darken(uint32_t darkness, float factor)
{
    darkness += (uint32_t)clamped(0.5f - log2f(factor) * ONE_STOP, 0.0f, (float)MAX_DARKNESS);
    return darkness < MAX_DARKNESS ? darkness : MAX_DARKNESS;
}

INLINE float undarken(uint32_t darkness)
{
    return darkness < MAX_DARKNESS ? exp2f(darkness * (-1.0f / ONE_STOP)) : 0;
}

INLINE vec3 transmittance_colour(struct log_transmittance transmittance)
{
    return (vec3){undarken(transmittance.red), undarken(transmittance.green), undarken(transmittance.blue)};
}

/* Multiplies in a translucent triangle that the ray passed. For a continuation ray, the colour is divided by the
 * probability of passing, since any_hit_test has already taken that share. */
INLINE struct log_transmittance attenuate_by(struct log_transmittance transmittance, const struct scene *scene,
                                             triangle_id triangle, vec2 barycentrics, uint32_t passed_group,
                                             bool shadow)
{
    if (surface_is_passed(scene, triangle, passed_group))
        return transmittance;
    struct surface_interaction interaction = interaction_of(scene, triangle, barycentrics);
    float opacity = interaction_opacity(scene, interaction),
          coloured = opacity * interaction_transmission(scene, interaction);
    vec3 through = plus_scaled(splat(1 - opacity), interaction_albedo(scene, interaction), coloured);
    if (!shadow && 1 - opacity + coloured > 0)
        through = scaled(through, 1 / (1 - opacity + coloured));
    return (struct log_transmittance){darken(transmittance.red, through.x), darken(transmittance.green, through.y),
                                      darken(transmittance.blue, through.z)};
}

/* Light linking and shadow linking: which surfaces a light shines on, and which of them block it.
 *
 * A continuation ray knows nothing of either, so light sampling alone finds a light that they affect, without MIS. */
#pragma once

#include "kernels/any_hit.h"
#include "kernels/light_sampling.h"

enum { LIGHT_CANDIDATES = 8 };

INLINE struct light_links links_of_sampled(const struct world *world, struct sampled_light sampled)
{
    if (!world_has(world, FEATURE_LIGHT_LINKS | FEATURE_SHADOW_LINKS) || is_sky(world, sampled))
        return (struct light_links){ALL_SURFACES, ALL_SURFACES};
    return is_emitter(world, sampled)
               ? links_of_emitter(&world->scene, surface_index_of(&world->scene, sampled.triangle))
               : links_of_light(&world->scene, sampled.link & LINK_INDEX);
}

/* `triangle` is NONE at a probe. */
INLINE bool shines_on(const struct world *world, struct light_links links, triangle_id triangle)
{
    const struct scene *scene = &world->scene;
    return !world_has(world, FEATURE_LIGHT_LINKS) || links.receivers == ALL_SURFACES
           || link_set_has(scene, links.receivers,
                           triangle == NONE ? scene->surface_count : surface_index_of(scene, triangle));
}

/* Makes a ray pass the surfaces that cast no shadow from a light with these `blockers`. */
INLINE struct ray as_shadow_ray(const struct world *world, struct ray ray, uint32_t blockers)
{
    if (!world_has(world, FEATURE_SHADOW_LINKS))
        return ray;
    if (blockers == NO_SURFACES)
        ray.t_max = 0;
    else
        ray.passed_group |= SHADOW_RAY | blockers << BLOCKERS_SHIFT;
    return ray;
}

struct linked_choice {
    struct light_choice choice;
    float weight; /* a factor on its light */
    uint32_t blockers;
    float fraction; /* the random number that chose it */
};

INLINE struct linked_choice choose_any_light(const struct world *world, struct receiver receiver,
                                             const GLOBAL struct guide_cut *cut, vec2 random, uint32_t spare)
{
    struct light_choice choice = choose_light(world, receiver, cut, random, spare);
    return (struct linked_choice){choice, 1, links_of_sampled(world, choice.sampled).blockers, random.x};
}

INLINE vec2 candidate_random(vec2 random, uint32_t candidate)
{
    return (vec2){lesser((candidate + random.x) / LIGHT_CANDIDATES, BELOW_ONE), random.y};
}

/* As choose_light, for a receiver on `triangle`. The light tree does not know the links, and a bright lamp that is
 * meant for another object would take nearly all its samples. So this draws stratified candidates, and keeps one of
 * those that shine here (resampled importance sampling). Its pmf stays the tree's, which is what MIS assumes. */
INLINE struct linked_choice choose_linked_light(const struct world *world, struct receiver receiver,
                                                triangle_id triangle, const GLOBAL struct guide_cut *cut, vec2 random,
                                                uint32_t spare)
{
    if (!world_has(world, FEATURE_LIGHT_LINKS))
        return choose_any_light(world, receiver, cut, random, spare);
    uint32_t shining = 0; /* a bit for each candidate */
    for (uint32_t i = 0; i < LIGHT_CANDIDATES; i++) {
        struct sampled_light sampled = choose_light(world, receiver, cut, candidate_random(random, i), spare).sampled;
        shining |= (uint32_t)(sampled.pmf > 0 && shines_on(world, links_of_sampled(world, sampled), triangle)) << i;
    }
    if (!shining)
        return (struct linked_choice){.fraction = random.x};
    float count = (float)count_bits(shining);
    random = candidate_random(random, pick_bit(shining, random.y));
    random.y = random.y * count - floorf(random.y * count);
    struct linked_choice kept = choose_any_light(world, receiver, cut, random, spare);
    kept.weight = count / LIGHT_CANDIDATES;
    return kept;
}

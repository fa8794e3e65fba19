/* Samples the direction of a path's continuation ray. It is cosine-weighted, or warped by the path guide, or aimed at a
 * bright spot or a diffuser. There are three steps, so that a CPU can run the middle one in vector registers:
 * choose_direction_strategy, sample_cosine_hemisphere and finish_direction. */
#pragma once

#include "kernels/bright_spots.h"
#include "kernels/diffusers.h"
#include "kernels/mis.h"

struct direction_strategy {
    vec2 random;  /* for sample_cosine_hemisphere, sample_diffusers or sample_aim */
    float weight; /* undoes the guide's warp */
    struct diffuser_mixture mixture;
    const GLOBAL struct guide_aim *aim; /* or NULL */
    bool towards_diffuser, towards_spot;
};

struct continuation_sample {
    vec3 direction;
    float weight; /* continuation_pdf over the pdf that it was really drawn with */
};

INLINE bool mixes_in_diffusers(const struct world *world, struct diffuser_mixture mixture)
{
    return world_has(world, FEATURE_DIFFUSERS) && mixture.probability > 0;
}

/* `bounce` is the number of the path's vertex, from 0. */
INLINE struct direction_strategy choose_direction_strategy(const struct world *world, struct receiver receiver,
                                                           const GLOBAL struct guide_cell *cell, vec2 random,
                                                           uint32_t bounce)
{
    struct diffuser_mixture mixture = {0, 0};
    const GLOBAL struct guide_aim *aim = aim_of(world, cell);
    if (aim && random.x < aim_probability(aim))
        return (struct direction_strategy){random, 1, mixture, aim, false, true};
    if (aim)
        random.x = remap_sample(random.x, aim_probability(aim), 1 - aim_probability(aim));
    if (world_has(world, FEATURE_DIFFUSERS) && bounce < world->scene.settings.bounces)
        mixture = diffuser_mixture_at(world, receiver, bounce);
    if (mixes_in_diffusers(world, mixture)) {
        if (sample_event(mixture.probability, &random.x))
            return (struct direction_strategy){random, 1, mixture, aim, true, false};
        random.x = remap_sample(random.x, 0, 1 - mixture.probability);
    }
    float weight = guide_direction(cell, &random);
    return (struct direction_strategy){random, weight, mixture, aim, false, false};
}

/* The balance heuristic combines the guide with the diffusers. It takes
 * the cosine's pdf for the guide's, which is unbiased since the two weights still add up to one. */
INLINE struct continuation_sample mix_in_diffusers(const struct world *world, struct receiver receiver,
                                                   struct direction_strategy strategy, vec3 direction)
{
    struct diffuser_mixture mixture = strategy.mixture;
    if (!mixes_in_diffusers(world, mixture))
        return (struct continuation_sample){direction, strategy.weight};
    if (strategy.towards_diffuser)
        direction = sample_diffusers(world, receiver, mixture, strategy.random);
    float plain = continuation_pdf(world, receiver, direction);
    float pdf =
        (1 - mixture.probability) * plain + mixture.probability * diffusers_pdf(world, receiver, mixture, direction);
    return (struct continuation_sample){direction,
                                        strategy.weight * (facing(world, receiver, direction) > 0 ? plain / pdf : 0)};
}

/* `direction` is the warp of `strategy.random`. The bright spots are combined with all the rest in the same way. */
INLINE struct continuation_sample finish_direction(const struct world *world, struct receiver receiver,
                                                   struct direction_strategy strategy, vec3 direction)
{
    struct continuation_sample sample = mix_in_diffusers(world, receiver, strategy, direction);
    if (!world_has(world, FEATURE_BRIGHT_SPOTS) || !strategy.aim)
        return sample;
    if (strategy.towards_spot)
        sample.direction = sample_aim(world, strategy.aim, receiver.position, strategy.random);
    float plain = continuation_pdf(world, receiver, sample.direction);
    float aimed = aim_pdf(world, strategy.aim, receiver.position, sample.direction);
    bool counts = facing(world, receiver, sample.direction) > 0 && (aimed > 0 || !strategy.towards_spot);
    sample.weight *= counts ? plain / ((1 - aim_probability(strategy.aim)) * plain + aimed) : 0;
    return sample;
}

/* All three steps for a path's first vertex, which may be a probe. */
INLINE struct continuation_sample sample_first_direction(const struct world *world, struct receiver receiver,
                                                         const GLOBAL struct guide_cell *cell, vec2 random)
{
    struct direction_strategy strategy = choose_direction_strategy(world, receiver, cell, random, 0);
    vec3 direction = is_probe(world, receiver) ? sample_uniform_cone((vec3){0, 1, 0}, 2, strategy.random)
                                               : sample_cosine_hemisphere(receiver.normal, strategy.random);
    return finish_direction(world, receiver, strategy, direction);
}

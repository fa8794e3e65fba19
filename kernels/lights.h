/* One light a bounce: which one, and what a shadow ray to it would bring. */
#pragma once

#include "kernels/emitter.h"
#include "kernels/guide.h"
#include "kernels/light_tree.h"
#include "kernels/sky.h"

#define PICK_SKY LINK_INDEX
#define PICK_TREE (LINK_INDEX - 1)

/* The rivals for a receiver's shadow ray are each sun, the sky image, and the tree of all else. */
struct rivals {
    float sky, tree, total; /* lux, shadows aside */
    uint32_t count;         /* of those that can reach it */
};

INLINE float sun_importance(const struct world *world, uint32_t sun, struct receiver receiver)
{
    const GLOBAL struct light *light = world->scene.lights + world->lighting.suns[sun];
    float cosine = facing(world, receiver, scaled(light->direction, -1));
    return brightness(light->intensity) * clamped(cosine + light->radius, 0.0f, 1.0f);
}

INLINE uint32_t sun_count(const struct world *world)
{
    return world_has(world, FEATURE_SEVERAL_SUNS) ? world->lighting.sun_count : world_has(world, FEATURE_SUNS);
}

INLINE struct rivals find_rivals(const struct world *world, struct receiver receiver)
{
    struct rivals rivals = {0, 0, 0, 0};
    if (world_has(world, FEATURE_SKY_IMAGE))
        rivals.sky = world->lighting.summary.sky_lux;
    if (world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS))
        rivals.tree = node_importance(world, LIGHT_ROOT, receiver);
    rivals.total = rivals.sky + rivals.tree;
    rivals.count = (rivals.sky > 0) + (rivals.tree > 0);
    for (uint32_t sun = 0; sun < sun_count(world); sun++) {
        float lux = sun_importance(world, sun, receiver);
        rivals.total += lux;
        rivals.count += lux > 0;
    }
    return rivals;
}

/* Half by strength and half evenly: indoors, a sun that outshines the lamps a thousand times may bring nothing. */
INLINE float rival_share(struct rivals rivals, float lux)
{
    return !(lux > 0) ? 0 : rivals.count == 1 ? 1 : 0.5f * (lux / rivals.total + 1.0f / rivals.count);
}

/* A sun, PICK_SKY or PICK_TREE. Leaves `*fraction` fit for reuse. */
INLINE struct pick pick_rival(const struct world *world, struct receiver receiver, float *fraction)
{
    struct rivals rivals = find_rivals(world, receiver);
    for (uint32_t sun = 0; sun < sun_count(world); sun++) {
        float share = rival_share(rivals, sun_importance(world, sun, receiver));
        if (falls_in(share, fraction))
            return (struct pick){world->lighting.suns[sun], share};
    }
    if (world_has(world, FEATURE_SKY_IMAGE) && falls_in(rival_share(rivals, rivals.sky), fraction))
        return (struct pick){PICK_SKY, rival_share(rivals, rivals.sky)};
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS) || !falls_in(rival_share(rivals, rivals.tree), fraction))
        return (struct pick){0, 0};
    return (struct pick){PICK_TREE, rival_share(rivals, rivals.tree)};
}

/* Leaves `*fraction` fit for finding a place on the light. */
INLINE struct pick pick_light(const struct world *world, struct receiver receiver, const GLOBAL struct guide_cut *cut,
                              float *fraction)
{
    bool unrivalled = cut && !world_has(world, FEATURE_SUNS | FEATURE_SKY_IMAGE); /* so the root need not be weighed */
    struct pick rival = unrivalled ? (struct pick){PICK_TREE, 1} : pick_rival(world, receiver, fraction);
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS) || rival.link != PICK_TREE)
        return rival;
    struct pick pick = pick_in_tree(world, receiver, cut, fraction);
    pick.chance *= rival.chance;
    return pick;
}

/* A light for a receiver, and two numbers for a place on it. */
struct aim {
    struct pick pick;
    vec2 random;
};

/* `spare` is for when the pick uses up too many of the bits of `random`. */
INLINE struct aim take_aim(const struct world *world, struct receiver receiver, const GLOBAL struct guide_cut *cut,
                           vec2 random, uint32_t spare)
{
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS | FEATURE_SKY_IMAGE | FEATURE_SEVERAL_SUNS))
        return (struct aim){{sun_count(world) ? world->lighting.suns[0] : 0, sun_count(world)}, random};
    struct pick pick = pick_light(world, receiver, cut, &random.x);
    if (pick.chance < 0x1p-10f)
        random.x = to_fraction(hash(spare));
    return (struct aim){pick, random};
}

INLINE bool is_sky(const struct world *world, struct pick pick)
{
    return world_has(world, FEATURE_SKY_IMAGE) && pick.link == PICK_SKY;
}

INLINE bool is_emitter(const struct world *world, struct pick pick)
{
    return world_has(world, FEATURE_EMITTERS) && (pick.link & LINK_EMITTER);
}

/* For a pick that is neither of those. */
INLINE const GLOBAL struct light *picked_light(const struct world *world, struct pick pick)
{
    return world->scene.lights + (pick.link & LINK_INDEX);
}

INLINE struct light_sample sample_pick(const struct world *world, struct pick pick, vec3 from, vec2 random)
{
    if (is_sky(world, pick))
        return sample_sky(world, random);
    if (is_emitter(world, pick))
        return sample_emitter(world, pick.link & LINK_INDEX, from, random);
    if (world_has(world, FEATURE_LAMPS) && (pick.link & LINK_LAMP))
        return sample_lamp(&world->scene, picked_light(world, pick), from, random);
    if (world_has(world, FEATURE_SEVERAL_SUNS))
        return sample_sun(sunbeam_of(picked_light(world, pick)), random);
    return world_has(world, FEATURE_SUNS) ? sample_sun(world->lighting.summary.lone_sun, random) : no_light();
}

/* Of the direction that a path leaves a receiver in, per steradian. */
INLINE float onward_density(const struct world *world, struct receiver receiver, vec3 direction)
{
    return is_probe(world, receiver) ? 0.25f / PI : greater(dot3(receiver.normal, direction), 1e-6f) * (1 / PI);
}

/* Veach's power heuristic: the share of a light that one way of finding it accounts for. */
INLINE float balance(float density, float other_density)
{
    return 1 / (1 + square(other_density / density));
}

/* A factor on onward_density, in weighing an emitter. After a bounce a path's own ray is the better way to a large one
 * than its density says: the guide steers it, and plays roulette with the shadow ray. */
INLINE float onward_favour(bool bounced)
{
    return bounced ? 2 : 1;
}

/* With its irradiance on the receiver itself, weighted for the pick and for what the path's own ray may find.
 * `bounced`: the receiver is not its path's first point. */
INLINE struct light_sample light_arriving(const struct world *world, struct receiver receiver, bool bounced,
                                          struct pick pick, vec2 random)
{
    struct light_sample sample = sample_pick(world, pick, receiver.position, random);
    float weight = greater(facing(world, receiver, sample.direction), 0.0f) / pick.chance;
    float favour = onward_favour(bounced && is_emitter(world, pick));
    if (world_has(world, FEATURE_EMITTERS | FEATURE_SKY_IMAGE) && sample.density > 0)
        weight *= balance(pick.chance * sample.density, favour * onward_density(world, receiver, sample.direction));
    sample.irradiance = scaled(sample.irradiance, weight);
    return sample;
}

/* What a pixel of the sky image brings along a path's ray from `receiver`, less the share that shadow rays account for.
 */
INLINE vec3 sky_pixel_found(const struct world *world, struct receiver receiver, vec3 direction, uint32_t pixel)
{
    vec3 radiance = sky_pixel_radiance(&world->scene, pixel);
    struct rivals rivals = find_rivals(world, receiver);
    float density = rival_share(rivals, rivals.sky) * sky_density(world, radiance);
    return scaled(radiance, balance(onward_density(world, receiver, direction), density));
}

/* Likewise for any sky. */
INLINE vec3 sky_found(const struct world *world, struct receiver receiver, vec3 direction)
{
    return world_has(world, FEATURE_SKY_IMAGE)
               ? sky_pixel_found(world, receiver, direction, sky_pixel_towards(world->scene.sky, direction))
               : world->scene.sky.radiance;
}

/* Likewise for the triangle that the ray hit. */
INLINE vec3 emission_found(const struct world *world, struct receiver receiver, bool bounced, vec3 direction,
                           struct hit hit, struct coat coat)
{
    if (!world_has(world, FEATURE_EMITTERS) || !(largest(coat.material->emission) > 0))
        return splat(0);
    uint32_t node = world->lighting.emitter_nodes[hit.triangle];
    struct corners corners = triangle_corners(&world->scene, world->scene.triangles[hit.triangle]);
    if (node == NONE || !emits_towards(coat.material, -dot3(face_vector(corners), direction)))
        return splat(0);
    struct rivals rivals = find_rivals(world, receiver);
    const GLOBAL struct guide_cut *cut = cut_of(world, bounced ? find_cell(world, receiver) : 0);
    float chance = rival_share(rivals, rivals.tree) * chance_in_tree(world, receiver, cut, node);
    float density = chance > 0 ? chance / emitter_solid_angle(corners, receiver.position, direction, hit) : 0;
    float own_density = onward_favour(bounced) * onward_density(world, receiver, direction);
    return scaled(coat_emission(&world->scene, coat), balance(own_density, density));
}

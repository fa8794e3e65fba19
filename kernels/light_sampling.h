/* Light sampling: chooses one light for a vertex's shadow ray, and a point on that light. kernels/mis.h weights the
 * result. The top level chooses among the suns, the sky image and the light tree, which holds all other lights. */
#pragma once

#include "kernels/emitter.h"
#include "kernels/guide.h"
#include "kernels/light_tree.h"
#include "kernels/sky.h"

#define LINK_SKY LINK_INDEX
#define LINK_TREE (LINK_INDEX - 1)

/* The importances of the top level's choices at a receiver. */
struct light_importances {
    float sky, tree, total; /* unshadowed lux; the total includes the suns */
    uint32_t count;         /* of the choices that can reach the receiver */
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

INLINE struct light_importances light_importances_at(const struct world *world, struct receiver receiver)
{
    struct light_importances importances = {0, 0, 0, 0};
    if (world_has(world, FEATURE_SKY_IMAGE))
        importances.sky = world->lighting.summary.sky_lux;
    if (world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS))
        importances.tree = node_importance(world, LIGHT_ROOT, receiver);
    importances.total = importances.sky + importances.tree;
    importances.count = (importances.sky > 0) + (importances.tree > 0);
    for (uint32_t sun = 0; sun < sun_count(world); sun++) {
        float lux = sun_importance(world, sun, receiver);
        importances.total += lux;
        importances.count += lux > 0;
    }
    return importances;
}

/* Half the probability goes by importance and half is uniform. Indoors, a sun that outshines the lamps a thousand times
 * may give no light at all. */
INLINE float top_level_pmf(struct light_importances importances, float lux)
{
    return !(lux > 0) ? 0 : importances.count == 1 ? 1 : 0.5f * (lux / importances.total + 1.0f / importances.count);
}

/* Returns a sun, LINK_SKY or LINK_TREE, and remaps `*fraction` for reuse. */
INLINE struct sampled_light sample_top_level(const struct world *world, struct receiver receiver, float *fraction)
{
    struct light_importances importances = light_importances_at(world, receiver);
    for (uint32_t sun = 0; sun < sun_count(world); sun++) {
        float share = top_level_pmf(importances, sun_importance(world, sun, receiver));
        if (sample_event(share, fraction))
            return (struct sampled_light){.link = world->lighting.suns[sun], .pmf = share};
    }
    if (world_has(world, FEATURE_SKY_IMAGE) && sample_event(top_level_pmf(importances, importances.sky), fraction))
        return (struct sampled_light){.link = LINK_SKY, .pmf = top_level_pmf(importances, importances.sky)};
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS)
        || !sample_event(top_level_pmf(importances, importances.tree), fraction))
        return (struct sampled_light){0};
    return (struct sampled_light){.link = LINK_TREE, .pmf = top_level_pmf(importances, importances.tree)};
}

/* Remaps `*fraction`, so that it can then sample a point on the light. */
INLINE struct sampled_light select_light(const struct world *world, struct receiver receiver,
                                         const GLOBAL struct guide_cut *cut, float *fraction)
{
    bool tree_only =
        cut && !world_has(world, FEATURE_SUNS | FEATURE_SKY_IMAGE); /* The root's importance is then not needed. */
    struct sampled_light top =
        tree_only ? (struct sampled_light){.link = LINK_TREE, .pmf = 1} : sample_top_level(world, receiver, fraction);
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS) || top.link != LINK_TREE)
        return top;
    struct sampled_light sampled = sample_light_tree(world, receiver, cut, fraction);
    sampled.pmf *= top.pmf;
    return sampled;
}

INLINE bool is_emitter(const struct world *world, struct sampled_light sampled)
{
    return world_has(world, FEATURE_EMITTERS) && (sampled.link & LINK_EMITTER);
}

/* Completes the sample of an emitter. An instance's triangle is chosen with fresh random `bits`, since the light tree
 * has left too few to tell thousands apart. */
INLINE struct sampled_light choose_emitting_triangle(const struct world *world, struct sampled_light sampled,
                                                     uint32_t bits)
{
    const struct scene *scene = &world->scene;
    uint32_t index = sampled.link & LINK_INDEX;
    sampled.triangle = index;
    if (!world_has(world, FEATURE_INSTANCES) || !is_emitter(world, sampled) || index < scene->triangle_count)
        return sampled;
    uint32_t instance = index - scene->triangle_count;
    struct prototype prototype = scene->prototypes[scene->instances[instance].prototype];
    uint32_t chosen = cdf_find(world->lighting.emitter_cdfs + prototype.first_triangle, prototype.triangle_count,
                               to_fraction(hash(~bits)));
    sampled.triangle = triangle_id_of(instance, prototype.first_triangle + chosen);
    sampled.pmf *= emitting_triangle_pmf(world, sampled.triangle);
    return sampled;
}

/* A sampled light, and two random numbers for a point on it. */
struct light_choice {
    struct sampled_light sampled;
    vec2 random;
};

/* `spare` gives a fresh random number when the choice has used up too many of the bits of `random.x`. */
INLINE struct light_choice choose_light(const struct world *world, struct receiver receiver,
                                        const GLOBAL struct guide_cut *cut, vec2 random, uint32_t spare)
{
    if (!world_has(world, FEATURE_LAMPS | FEATURE_EMITTERS | FEATURE_SKY_IMAGE | FEATURE_SEVERAL_SUNS))
        return (struct light_choice){{sun_count(world) ? world->lighting.suns[0] : 0, sun_count(world), 0}, random};
    struct sampled_light sampled = select_light(world, receiver, cut, &random.x);
    if (sampled.pmf < 0x1p-10f)
        random.x = to_fraction(hash(spare));
    return (struct light_choice){choose_emitting_triangle(world, sampled, spare), random};
}

INLINE bool is_sky(const struct world *world, struct sampled_light sampled)
{
    return world_has(world, FEATURE_SKY_IMAGE) && sampled.link == LINK_SKY;
}

/* The light must be neither the sky nor an emitter. */
INLINE const GLOBAL struct light *light_of_sampled(const struct world *world, struct sampled_light sampled)
{
    return world->scene.lights + (sampled.link & LINK_INDEX);
}

/* Samples a direction towards the light. */
INLINE struct light_sample sample_light(const struct world *world, struct sampled_light sampled, vec3 from, vec2 random)
{
    if (is_sky(world, sampled))
        return sample_sky(world, random);
    if (is_emitter(world, sampled))
        return sample_emitter(world, sampled.triangle, from, random);
    if (world_has(world, FEATURE_LAMPS) && (sampled.link & LINK_LAMP))
        return sample_lamp(&world->scene, light_of_sampled(world, sampled), from, random);
    if (world_has(world, FEATURE_SEVERAL_SUNS))
        return sample_sun(sun_cone_of(light_of_sampled(world, sampled)), random);
    return world_has(world, FEATURE_SUNS) ? sample_sun(world->lighting.summary.lone_sun, random) : no_light();
}

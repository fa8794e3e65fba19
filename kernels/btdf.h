/* KHR_materials_diffuse_transmission: a thin surface that scatters a share of its light out of the other side. Light
 * reaches a point on it through two Lambertian lobes, and each ray that leaves the point samples one of them. */
#pragma once

#include "kernels/light_sampling.h"

/* The BTDF at a point on a surface. A zeroed one is opaque. */
struct btdf_value {
    float factor;
    vec3 colour;
};

INLINE const GLOBAL struct btdf *btdf_of(const struct scene *scene, struct surface_interaction interaction)
{
    return scene->btdfs + (interaction.material - scene->materials);
}

/* Returns linear RGBA, or white where there is no map. */
INLINE vec4 btdf_map(const struct scene *scene, struct surface_interaction interaction, uint32_t kind)
{
    struct map map = btdf_of(scene, interaction)->maps[kind];
    if (!map.width)
        return (vec4){1, 1, 1, 1};
    const GLOBAL struct btdf_uvs *uvs = scene->btdf_uvs;
    vec2 uv = interpolate2(uvs[interaction.a - scene->vertex_attributes].of_map[kind],
                           uvs[interaction.b - scene->vertex_attributes].of_map[kind],
                           uvs[interaction.c - scene->vertex_attributes].of_map[kind], interaction.barycentrics);
    return read_map(scene, map, uv, true);
}

/* The material must have MATERIAL_DIFFUSE_TRANSMISSION. */
INLINE struct btdf_value btdf_at(const struct scene *scene, struct surface_interaction interaction)
{
    const GLOBAL struct btdf *btdf = btdf_of(scene, interaction);
    return (struct btdf_value){btdf->factor * btdf_map(scene, interaction, BTDF_FACTOR_MAP).w,
                               product(btdf->colour, xyz(btdf_map(scene, interaction, BTDF_COLOUR_MAP)))};
}

INLINE bool transmits_diffusely(const struct world *world, triangle_id triangle)
{
    const struct scene *scene = &world->scene;
    return world_has(world, FEATURE_DIFFUSE_TRANSMISSION)
           && material_of(scene, triangle)->flags & MATERIAL_DIFFUSE_TRANSMISSION;
}

#define LARGEST_COLOUR_RATIO 16.0f

/* An engine multiplies a lightmap by the base colour, so the light that a texel gets from behind is multiplied by the
 * transmitted colour over the base colour. A base map counts by its mean: dividing by each pixel would put bright
 * halos round dark print, which is finer than a texel. The colour map then counts by its mean too, since it mostly has
 * the same pattern. */
INLINE vec3 btdf_colour_ratio(const struct scene *scene, struct surface_interaction interaction,
                              struct btdf_value value)
{
    const GLOBAL struct btdf *btdf = btdf_of(scene, interaction);
    vec3 colour =
        interaction_has_map(interaction, MAP_BASE) ? product(btdf->colour, btdf->colour_map_mean) : value.colour;
    vec3 least = max3(scaled(colour, 1 / LARGEST_COLOUR_RATIO), splat(1e-20f));
    vec3 base = max3(product(interaction_colour(interaction), btdf->base_map_mean), least);
    return (vec3){colour.x / base.x, colour.y / base.y, colour.z / base.z};
}

/* The hemisphere on one side of a surface, and the factor on the light that arrives there. */
struct lobe {
    struct receiver receiver;
    vec3 weight;
    bool behind;
};

/* The probability of sampling the back lobe. Each lobe that has any importance keeps a quarter, since the importances
 * ignore shadows. */
INLINE float back_lobe_probability(float front_importance, float back_importance)
{
    return !(back_importance > 0)    ? 0
           : !(front_importance > 0) ? 1
                                     : clamped(back_importance / (front_importance + back_importance), 0.25f, 0.75f);
}

/* Divides the lobe's weight by its probability, and remaps `*fraction` to [0, 1) for reuse. */
INLINE struct lobe sample_lobe(struct lobe front, struct lobe back, float back_probability, float *fraction)
{
    bool behind = *fraction < back_probability;
    float probability = behind ? back_probability : 1 - back_probability;
    *fraction = remap_sample(*fraction, behind ? 0 : back_probability, probability);
    struct lobe lobe = behind ? back : front;
    lobe.weight = scaled(lobe.weight, 1 / probability);
    return lobe;
}

/* The lobes for a vertex's shadow ray and for its continuation ray. They are sampled independently, and each ray is
 * divided by its own lobe's probability, so MIS within a lobe is the same as on an opaque surface. */
struct sampled_lobes {
    struct lobe light, continuation;
};

/* The shadow ray's side is sampled by the light that could reach it, so none is wasted on the dark side of a sunlit
 * blind. */
INLINE struct sampled_lobes sample_lobes(const struct world *world, struct lobe front, struct lobe back,
                                         float *light_fraction, float *continuation_fraction)
{
    float front_importance = brightness(front.weight), back_importance = brightness(back.weight);
    float light_probability =
        back_lobe_probability(front_importance * light_importances_at(world, front.receiver).total,
                              back_importance * light_importances_at(world, back.receiver).total);
    return (struct sampled_lobes){
        sample_lobe(front, back, light_probability, light_fraction),
        sample_lobe(front, back, back_lobe_probability(front_importance, back_importance), continuation_fraction)};
}

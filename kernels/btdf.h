/* KHR_materials_diffuse_transmission: a thin surface that scatters a share of its light out of the other side. Light
 * reaches a point on it through two Lambertian lobes, and each ray that leaves the point samples one of them. */
#pragma once

#include "kernels/lights.h"

/* The BTDF at a place on a surface. A zeroed one is opaque. */
struct btdf_value {
    float factor;
    vec3 colour;
};

INLINE const GLOBAL struct btdf *btdf_of(const struct scene *scene, struct coat coat)
{
    return scene->btdfs + (coat.material - scene->materials);
}

/* Linear RGBA; white where there is no map. */
INLINE vec4 btdf_map(const struct scene *scene, struct coat coat, uint32_t kind)
{
    struct map map = btdf_of(scene, coat)->maps[kind];
    if (!map.width)
        return (vec4){1, 1, 1, 1};
    const GLOBAL struct btdf_uvs *uvs = scene->btdf_uvs;
    vec2 uv = interpolate2(uvs[coat.a - scene->paints].of_map[kind], uvs[coat.b - scene->paints].of_map[kind],
                           uvs[coat.c - scene->paints].of_map[kind], coat.weights);
    return read_map(scene, map, uv, true);
}

/* For a material with MATERIAL_DIFFUSE_TRANSMISSION. */
INLINE struct btdf_value btdf_at(const struct scene *scene, struct coat coat)
{
    const GLOBAL struct btdf *btdf = btdf_of(scene, coat);
    return (struct btdf_value){btdf->factor * btdf_map(scene, coat, BTDF_FACTOR_MAP).w,
                               product(btdf->colour, xyz(btdf_map(scene, coat, BTDF_COLOUR_MAP)))};
}

INLINE bool transmits_diffusely(const struct world *world, uint32_t triangle)
{
    const struct scene *scene = &world->scene;
    return world_has(world, FEATURE_DIFFUSE_TRANSMISSION)
           && scene->materials[scene->surfaces[scene->triangles[triangle].surface].material].flags
                  & MATERIAL_DIFFUSE_TRANSMISSION;
}

#define LARGEST_COLOUR_RATIO 16.0f

/* An engine multiplies a lightmap by the base colour, so the light that a texel gets from behind is multiplied by the
 * transmitted colour over the base colour. A base map counts by its mean: dividing by each pixel would put bright
 * halos round dark print, which is finer than a texel. The colour map then counts by its mean too, since it mostly has
 * the same pattern. */
INLINE vec3 btdf_colour_ratio(const struct scene *scene, struct coat coat, struct btdf_value value)
{
    const GLOBAL struct btdf *btdf = btdf_of(scene, coat);
    vec3 colour = coat_has_map(coat, MAP_BASE) ? product(btdf->colour, btdf->colour_map_mean) : value.colour;
    vec3 least = max3(scaled(colour, 1 / LARGEST_COLOUR_RATIO), splat(1e-20f));
    vec3 base = max3(product(coat_colour(coat), btdf->base_map_mean), least);
    return (vec3){colour.x / base.x, colour.y / base.y, colour.z / base.z};
}

/* The hemisphere on one side of a surface, and the factor on the light that arrives there. */
struct lobe {
    struct receiver receiver;
    vec3 weight;
    bool behind;
};

/* The chance of sampling the lobe behind. Each lobe that has any worth keeps a quarter, since the worths ignore
 * shadows. */
INLINE float chance_behind(float front_worth, float back_worth)
{
    return !(back_worth > 0)    ? 0
           : !(front_worth > 0) ? 1
                                : clamped(back_worth / (front_worth + back_worth), 0.25f, 0.75f);
}

/* Divides the lobe's weight by its chance, and leaves `*fraction` fit for reuse. */
INLINE struct lobe pick_lobe(struct lobe front, struct lobe back, float back_chance, float *fraction)
{
    bool behind = *fraction < back_chance;
    float chance = behind ? back_chance : 1 - back_chance;
    *fraction = reuse(*fraction, behind ? 0 : back_chance, chance);
    struct lobe lobe = behind ? back : front;
    lobe.weight = scaled(lobe.weight, 1 / chance);
    return lobe;
}

/* The lobes for a point's shadow ray and for its path's own ray. They are picked independently, and each ray is
 * weighted by its own pick, so MIS within a lobe is the same as on an opaque surface. */
struct lobe_picks {
    struct lobe light, onward;
};

/* Shadow rays go by the light that could reach each side, so none is wasted on the dark side of a sunlit blind. */
INLINE struct lobe_picks pick_lobes(const struct world *world, struct lobe front, struct lobe back,
                                    float *light_fraction, float *onward_fraction)
{
    float front_worth = brightness(front.weight), back_worth = brightness(back.weight);
    float light_chance = chance_behind(front_worth * find_rivals(world, front.receiver).total,
                                       back_worth * find_rivals(world, back.receiver).total);
    return (struct lobe_picks){pick_lobe(front, back, light_chance, light_fraction),
                               pick_lobe(front, back, chance_behind(front_worth, back_worth), onward_fraction)};
}

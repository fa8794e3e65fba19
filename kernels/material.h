/* Evaluates materials and their textures at a point on a triangle. */
#pragma once

#include "kernels/scene.h"

/* The pixel is at most one beyond the image. There is no branch, since an alpha test waits for four of these. */
INLINE uint32_t wrap_pixel(int32_t pixel, int32_t size, uint32_t wrap)
{
    int32_t beyond = (pixel >= size) - (pixel < 0);
    return pixel - beyond * (wrap == WRAP_REPEAT ? size : 1);
}

/* Brings a coordinate into [0, 1], so that no pixel lies more than one beyond the image. */
INLINE float wrap_coordinate(float value, uint32_t wrap)
{
    if (wrap == WRAP_REPEAT)
        value -= floorf(value);
    else if (wrap == WRAP_MIRROR)
        value = 1 - fabsf(value - 2 * floorf(0.5f * value) - 1);
    return clamped(value, 0.0f, 1.0f);
}

/* A polynomial approximates the sRGB power curve to within 0.12%. */
INLINE float srgb_to_linear(float value)
{
    if (value <= 0.04045f)
        return value * (1 / 12.92f);
    return ((((0.09439711f * value - 0.32302307f) * value + 0.67819441f) * value + 0.51654491f) * value + 0.03297323f)
               * value
           + 0.00091341f;
}

INLINE vec4 decode_pixel(uint32_t pixel, bool srgb)
{
    vec4 value = scaled4((vec4){pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255, pixel >> 24}, 1.0f / 255);
    return srgb ? (vec4){srgb_to_linear(value.x), srgb_to_linear(value.y), srgb_to_linear(value.z), value.w} : value;
}

/* The pixel at `uv`, or at `shift` pixels from there: half a pixel at most. */
INLINE const GLOBAL uint32_t *drawn_pixel(const struct scene *scene, struct map map, vec2 uv, vec2 shift)
{
    float x = wrap_coordinate(uv.x, map.wrap_u) * map.width + shift.x;
    float y = wrap_coordinate(uv.y, map.wrap_v) * map.height + shift.y;
    uint32_t row = wrap_pixel((int32_t)floorf(y), map.height, map.wrap_v);
    return scene->pixels + map.first_pixel + row * map.width + wrap_pixel((int32_t)floorf(x), map.width, map.wrap_u);
}

/* Returns linear RGBA, or white where there is no map. */
INLINE vec4 read_map(const struct scene *scene, struct map map, vec2 uv, bool srgb)
{
    if (!map.width)
        return (vec4){1, 1, 1, 1};
    if (map.nearest)
        return decode_pixel(*drawn_pixel(scene, map, uv, (vec2){0, 0}), srgb);
    const GLOBAL uint32_t *pixels = scene->pixels + map.first_pixel;
    float x = wrap_coordinate(uv.x, map.wrap_u) * map.width, y = wrap_coordinate(uv.y, map.wrap_v) * map.height;
    int32_t right = (int32_t)(x + 0.5f), below = (int32_t)(y + 0.5f);
    float across = x + 0.5f - right, down = y + 0.5f - below;
    vec4 sum = {0, 0, 0, 0};
    for (int32_t i = 0; i < 4; i++) {
        uint32_t column = wrap_pixel(right - (i & 1), map.width, map.wrap_u);
        uint32_t row = wrap_pixel(below - i / 2, map.height, map.wrap_v);
        float weight = (i & 1 ? 1 - across : across) * (i / 2 ? 1 - down : down);
        sum = plus4(sum, scaled4(decode_pixel(pixels[row * map.width + column], srgb), weight));
    }
    return sum;
}

/* A point on a surface, with what its material needs. */
struct surface_interaction {
    const GLOBAL struct material *material;
    const GLOBAL struct vertex_attributes *a, *b, *c; /* of the corners; NULL where they would add nothing to `uv` */
    vec2 barycentrics;
    vec2 uv; /* on the base map */
};

INLINE struct surface_interaction interaction_at(const struct scene *scene, struct triangle triangle, vec2 barycentrics)
{
    const GLOBAL struct surface *surface = scene->surfaces + triangle.surface;
    struct surface_interaction interaction = {.material = scene->materials + surface->material,
                                              .barycentrics = barycentrics};
    if (interaction.material->flags & MATERIAL_HAS_ATTRIBUTES) {
        interaction.a = scene->vertex_attributes + (surface->attribute_offset + triangle.corners[0]);
        interaction.b = scene->vertex_attributes + (surface->attribute_offset + triangle.corners[1]);
        interaction.c = scene->vertex_attributes + (surface->attribute_offset + triangle.corners[2]);
        interaction.uv = interpolate2(interaction.a->uvs[MAP_BASE], interaction.b->uvs[MAP_BASE],
                                      interaction.c->uvs[MAP_BASE], barycentrics);
    }
    return interaction;
}

/* All the instances of a prototype have the same material and vertex attributes. */
INLINE struct surface_interaction interaction_of(const struct scene *scene, triangle_id triangle, vec2 barycentrics)
{
    const GLOBAL struct triangle *triangles = is_instanced(triangle) ? scene->prototype_triangles : scene->triangles;
    return interaction_at(scene, triangles[(uint32_t)triangle], barycentrics);
}

INLINE vec2 interaction_uv(struct surface_interaction interaction, uint32_t kind)
{
    return kind == MAP_BASE ? interaction.uv
                            : interpolate2(interaction.a->uvs[kind], interaction.b->uvs[kind], interaction.c->uvs[kind],
                                           interaction.barycentrics);
}

INLINE bool interaction_has_map(struct surface_interaction interaction, uint32_t kind)
{
    return (interaction.a || kind == MAP_BASE) && interaction.material->maps[kind].width;
}

INLINE vec4 interaction_map(const struct scene *scene, struct surface_interaction interaction, uint32_t kind)
{
    if (!interaction_has_map(interaction, kind))
        return (vec4){1, 1, 1, 1};
    return read_map(scene, interaction.material->maps[kind], interaction_uv(interaction, kind),
                    kind != MAP_TRANSMISSION);
}

/* It is read field by field, or NVIDIA's compiler would read it a byte at a time. */
INLINE vec3 vertex_colour(const GLOBAL struct vertex_attributes *attributes)
{
    return (vec3){attributes->colour.x, attributes->colour.y, attributes->colour.z};
}

/* The albedo without its texture. */
INLINE vec3 interaction_colour(struct surface_interaction interaction)
{
    if (!interaction.a)
        return interaction.material->albedo;
    return product(interaction.material->albedo,
                   interpolate3(vertex_colour(interaction.a), vertex_colour(interaction.b),
                                vertex_colour(interaction.c), interaction.barycentrics));
}

INLINE vec3 interaction_albedo(const struct scene *scene, struct surface_interaction interaction)
{
    return product(interaction_colour(interaction), xyz(interaction_map(scene, interaction, MAP_BASE)));
}

/* Stochastic texture filtering: one pixel of the base map, sampled by the random `bits` so that its mean is the
 * bilinear value. Returns NULL where there is no map. */
INLINE const GLOBAL uint32_t *stochastic_albedo_pixel(const struct scene *scene, struct surface_interaction interaction,
                                                      uint32_t bits)
{
    if (!interaction_has_map(interaction, MAP_BASE))
        return 0;
    struct map map = interaction.material->maps[MAP_BASE];
    float jitter = map.nearest ? 0 : 0x1p-16f;
    vec2 shift = {((int32_t)(bits & 0xffff) - 32767.5f) * jitter, ((int32_t)(bits >> 16) - 32767.5f) * jitter};
    return drawn_pixel(scene, map, interaction_uv(interaction, MAP_BASE), shift);
}

/* The radiance in nits, on a side that emits. */
INLINE vec3 interaction_emission(const struct scene *scene, struct surface_interaction interaction)
{
    return product(interaction.material->emission, xyz(interaction_map(scene, interaction, MAP_EMISSION)));
}

INLINE float interaction_transmission(const struct scene *scene, struct surface_interaction interaction)
{
    return interaction.material->transmission > 0
               ? interaction.material->transmission * interaction_map(scene, interaction, MAP_TRANSMISSION).x
               : 0;
}

/* The coverage: 1 if the surface is opaque, 0 or 1 for a cut-out, and alpha if it is blended. */
INLINE float interaction_opacity(const struct scene *scene, struct surface_interaction interaction)
{
    uint32_t flags = interaction.material->flags;
    if (!(flags & (MATERIAL_MASK | MATERIAL_BLEND)))
        return 1;
    float painted = interaction_map(scene, interaction, MAP_BASE).w;
    if (interaction.a)
        painted *= interaction.a->alpha + (interaction.b->alpha - interaction.a->alpha) * interaction.barycentrics.x
                   + (interaction.c->alpha - interaction.a->alpha) * interaction.barycentrics.y;
    float alpha = interaction.material->alpha * painted;
    return flags & MATERIAL_BLEND ? alpha : alpha >= interaction.material->alpha_cutoff ? 1.0f : 0.0f;
}

INLINE bool material_is_opaque(const GLOBAL struct material *material)
{
    return !(material->flags & (MATERIAL_MASK | MATERIAL_BLEND)) && material->transmission == 0;
}

#include "common/scene.h"

#include <xxhash.h>

#include <float.h>

#include "common/instances.h"
#include "common/pinned.h"
#include "kernels/surface.h"

void scene_free(struct scene *scene)
{
#define FREE_ARRAY(type, name, count) free_unless_pinned(scene->name);
    SCENE_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    *scene = (struct scene){0};
}

void path_guide_free(struct guide *guide)
{
#define FREE_ARRAY(type, name, count) free_unless_pinned(guide->name);
    GUIDE_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    *guide = (struct guide){0};
}

struct box scene_bounds(const struct scene *scene)
{
    struct box bounds = box_empty();
    for (uint32_t i = 0; i < scene->vertex_count; i++)
        bounds = box_joined(bounds, (struct box){scene->positions[i], scene->positions[i]});
    for (uint32_t i = 0; i < scene->instance_count; i++)
        bounds = box_joined(bounds, instance_bounds(scene, i));
    return bounds;
}

float scene_farthest_origin(const struct scene *scene)
{
    struct box bounds = scene_bounds(scene);
    for (uint32_t i = 0; i < scene->probe_count; i++)
        bounds = box_joined(bounds, (struct box){scene->probes[i], scene->probes[i]});
    return 2 * greater(largest(max3(bounds.high, scaled(bounds.low, -1))), 0);
}

uint64_t scene_shape_hash(const struct scene *scene)
{
    uint64_t hash = XXH3_64bits(scene->positions, scene->vertex_count * sizeof *scene->positions);
    hash = XXH3_64bits_withSeed(scene->triangles, scene->triangle_count * sizeof *scene->triangles, hash);
    hash = instances_hash(scene, hash);
    return XXH3_64bits_withSeed(scene->probes, scene->probe_count * sizeof *scene->probes, hash);
}

bool scene_triangle_has_area(const struct scene *scene, uint32_t index)
{
    vec3 face = face_vector(corners_of(scene, index));
    return dot3(face, face) >= FLT_MIN;
}

/* Integrates the sky's radiance over the whole sphere, which bounds the irradiance of any surface. */
static double sky_image_irradiance(const struct scene *scene)
{
    const struct sky *sky = &scene->sky;
    double sum = 0;
    for (uint32_t row = 0; row < sky->height; row++) {
        double solid_angle = sin(PI * (row + 0.5) / sky->height) * 2 * PI * PI / sky->width / sky->height;
        for (uint32_t column = 0; column < sky->width; column++)
            sum += solid_angle * brightness(product(sky->radiance, scene->sky_pixels[row * sky->width + column]));
    }
    return sum;
}

float scene_daylight(const struct scene *scene)
{
    float lux = scene->sky.width ? (float)sky_image_irradiance(scene) : PI * brightness(scene->sky.radiance);
    for (uint32_t i = 0; i < scene->light_count; i++)
        if (scene->lights[i].type == LIGHT_SUN)
            lux += brightness(scene->lights[i].intensity);
    return lux;
}

bool scene_has_shadowless(const struct scene *scene)
{
    for (uint32_t i = 0; i < scene->surface_count; i++)
        if (scene->surfaces[i].flags & SURFACE_SHADOWLESS)
            return true;
    return false;
}

static bool has_receivers(const struct light_links *links, uint32_t count, uint32_t set)
{
    for (uint32_t i = 0; i < count; i++)
        if (links[i].receivers == set)
            return true;
    return false;
}

bool scene_has_same_lights_on(const struct scene *scene, uint32_t one, uint32_t other)
{
    for (uint32_t set = 1; set < scene->link_word_count / link_set_size(scene->surface_count); set++)
        if (link_set_has(scene, set, one) != link_set_has(scene, set, other)
            && (has_receivers(scene->light_links, scene->light_link_count, set)
                || has_receivers(scene->emitter_links, scene->emitter_link_count, set)))
            return false;
    return true;
}

uint64_t scene_links_hash(const struct scene *scene, uint64_t hash)
{
#define MIX_ARRAY(type, name, count) \
    hash = scene->count ? XXH3_64bits_withSeed(scene->name, scene->count * sizeof(type), hash) : hash;
    LINK_ARRAYS(MIX_ARRAY)
#undef MIX_ARRAY
    return hash;
}

bool scene_gives_light(const struct scene *scene)
{
    bool gives = scene->light_count || largest(scene->sky.radiance) > 0;
    for (uint32_t i = 0; i < scene->material_count; i++)
        gives |= largest(scene->materials[i].emission) > 0;
    return gives;
}

#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/material.h"

struct sampling {
    const struct scene *scene;
    struct swatch *swatches;
};

static bool is_white(const struct paint *paint)
{
    return paint->colour.x == 1 && paint->colour.y == 1 && paint->colour.z == 1 && paint->alpha == 1;
}

static struct swatch swatch_of(const struct scene *scene, struct triangle triangle)
{
    struct coat coat = coat_at(scene, triangle, (vec2){0, 0});
    struct swatch swatch = {.material = coat.material - scene->materials};
    if (!coat.a)
        return swatch;
    if (!is_white(coat.a) || !is_white(coat.b) || !is_white(coat.c) || coat_has_map(coat, MAP_EMISSION)
        || coat_has_map(coat, MAP_TRANSMISSION)
        || (scene->btdf_uv_count && coat.material->flags & MATERIAL_DIFFUSE_TRANSMISSION))
        return (struct swatch){.material = NONE};
    return (struct swatch){{coat.a->uvs[MAP_BASE], coat.b->uvs[MAP_BASE], coat.c->uvs[MAP_BASE]}, swatch.material, 0};
}

static void take_swatches(void *context, size_t first, size_t end)
{
    const struct sampling *sampling = context;
    for (size_t i = first; i < end; i++)
        sampling->swatches[i] = swatch_of(sampling->scene, sampling->scene->triangles[i]);
}

void lighting_build_swatches(const struct scene *scene, struct lighting *lighting)
{
    if (!scene->pixel_count || !scene->paint_count)
        return;
    lighting->swatches = reallocate(NULL, lighting->swatch_count = scene->triangle_count, sizeof *lighting->swatches);
    parallel_for(scene->triangle_count, 1 << 14, take_swatches, &(struct sampling){scene, lighting->swatches});
    lighting->summary.features |= FEATURE_SWATCHES;
}

/* Builds a shading record for each triangle. See kernels/shading_record.h. */
#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/material.h"

struct shading_record_build {
    const struct scene *scene;
    struct shading_record *shading_records;
};

static bool is_white(const struct vertex_attributes *attributes)
{
    return attributes->colour.x == 1 && attributes->colour.y == 1 && attributes->colour.z == 1
           && attributes->alpha == 1;
}

static struct shading_record make_shading_record(const struct scene *scene, struct triangle triangle)
{
    struct surface_interaction interaction = interaction_at(scene, triangle, (vec2){0, 0});
    struct shading_record record = {.material = interaction.material - scene->materials};
    if (!interaction.a)
        return record;
    if (!is_white(interaction.a) || !is_white(interaction.b) || !is_white(interaction.c)
        || interaction_has_map(interaction, MAP_EMISSION) || interaction_has_map(interaction, MAP_TRANSMISSION)
        || (scene->btdf_uv_count && interaction.material->flags & MATERIAL_DIFFUSE_TRANSMISSION))
        return (struct shading_record){.material = NONE};
    return (struct shading_record){
        {interaction.a->uvs[MAP_BASE], interaction.b->uvs[MAP_BASE], interaction.c->uvs[MAP_BASE]}, record.material, 0};
}

static void fill_shading_records(void *context, size_t first, size_t end)
{
    const struct shading_record_build *build = context;
    const struct scene *scene = build->scene;
    for (size_t i = first; i < end; i++)
        build->shading_records[i] = make_shading_record(
            scene,
            i < scene->triangle_count ? scene->triangles[i] : scene->prototype_triangles[i - scene->triangle_count]);
}

void lighting_build_shading_records(const struct scene *scene, struct lighting *lighting)
{
    if (!scene->pixel_count || !scene->vertex_attribute_count)
        return;
    lighting->shading_record_count = scene->triangle_count + scene->prototype_triangle_count;
    lighting->shading_records = reallocate(NULL, lighting->shading_record_count, sizeof *lighting->shading_records);
    parallel_for(lighting->shading_record_count, 1 << 14, fill_shading_records,
                 &(struct shading_record_build){scene, lighting->shading_records});
    lighting->summary.features |= FEATURE_SHADING_RECORDS;
}

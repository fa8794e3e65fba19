/* Hashes what the occluder scene depends on. The hash keys the cached atlas and survey. */
#include <xxhash.h>

#include "common/geometry/occluders.h"
#include "common/instances.h"
#include "kernels/material.h"

#define MIX(hash, items, count) ((hash) = XXH3_64bits_withSeed(items, (count) * sizeof *(items), hash))

/* Colours are left out, so that editing one does not invalidate the atlas and the survey. */
static uint64_t hash_opacity(const struct material *material, uint64_t hash)
{
    const float factors[] = {material->alpha, material->alpha_cutoff, material->transmission};
    const uint32_t flags = material->flags & ~(MATERIAL_HAS_ATTRIBUTES | MATERIAL_DOUBLE_SIDED);
    MIX(hash, factors, 3);
    return MIX(hash, &flags, 1);
}

static uint64_t hash_attributes(const struct scene *scene, const struct triangle *triangles, size_t count,
                                uint64_t hash)
{
    for (size_t i = 0; i < count; i++) {
        struct surface_interaction interaction = interaction_at(scene, triangles[i], (vec2){0, 0});
        if (interaction.a && !material_is_opaque(interaction.material))
            MIX(hash, ((const struct vertex_attributes[]){*interaction.a, *interaction.b, *interaction.c}), 3);
    }
    return hash;
}

/* Hashes each texture that alpha or transmission may be read from, and the vertex attributes that address it. */
static uint64_t hash_see_through(const struct scene *scene, uint64_t hash)
{
    for (const struct material *material = scene->materials; material < scene->materials + scene->material_count;
         material++)
        for (int kind = 0; kind < MAP_KINDS && !material_is_opaque(material); kind++) {
            struct map map = material->maps[kind];
            if (map.width && kind != MAP_EMISSION)
                MIX(hash, scene->pixels + map.first_pixel, (size_t)map.width * map.height);
            map.first_pixel = 0;
            MIX(hash, &map, 1);
        }
    hash = hash_attributes(scene, scene->triangles, scene->triangle_count, hash);
    return hash_attributes(scene, scene->prototype_triangles, scene->prototype_triangle_count, hash);
}

uint64_t occluders_hash(const struct scene *scene, uint64_t hash)
{
    MIX(hash, scene->positions, scene->vertex_count);
    MIX(hash, scene->normals, scene->normal_count);
    MIX(hash, scene->triangles, scene->triangle_count);
    hash = instances_hash(scene, hash);
    bool all_opaque = true;
    for (const struct surface *at = scene->surfaces; at < scene->surfaces + scene->surface_count; at++) {
        const uint32_t roles[] = {at->flags, at->object, at->group, at->passed_group};
        MIX(hash, roles, 4);
        hash = hash_opacity(&scene->materials[at->material], hash);
        all_opaque &= material_is_opaque(&scene->materials[at->material]);
    }
    return all_opaque ? hash : hash_see_through(scene, hash);
}

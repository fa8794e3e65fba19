/* Builds the flat scene's geometry and materials. Its bytes are hashed, so they must depend only on what affects the
 * light. */
#include <stdio.h>
#include <string.h>

#include "common/name_list.h"
#include "common/parallel.h"
#include "coordinator/import/flat/btdf_means.h"
#include "coordinator/import/flat/cards.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/flat/geometry.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/model/primitive.h"

/* A table entry becomes up to four materials, since its primitives may differ in their vertex colours and alpha. */
enum { VARIANT_COLOURED = 1, VARIANT_SOLID = 2, VARIANTS = 4 };

struct flattener {
    const struct document *document;
    const struct model *model;
    struct scene *scene;
    struct material_table table;
    struct flat_primitive *flat_primitives; /* of each primitive */
    uint32_t (*variants)[VARIANTS];         /* for each table entry, its materials' indices plus 1, or 0 */
    struct name_list white;
};

static void select_vertices(void *context, size_t first, size_t end)
{
    const struct flattener *flattener = context;
    for (size_t index = first; index < end; index++) {
        const struct primitive *primitive = &flattener->model->primitives[index];
        struct flat_primitive *flat = &flattener->flat_primitives[index];
        size_t corner_count = 3 * (size_t)primitive->triangle_count;
        uint32_t *numbers = allocate(primitive->vertex_count, sizeof *numbers); /* each new index plus 1, or 0 */
        flat->vertices =
            allocate(corner_count < primitive->vertex_count ? corner_count : primitive->vertex_count, sizeof(uint32_t));
        flat->corners = allocate(corner_count, sizeof *flat->corners);
        for (size_t i = 0; i < corner_count; i++) {
            uint32_t vertex = primitive->corners[i];
            if (!numbers[vertex]) {
                flat->vertices[flat->vertex_count] = vertex;
                numbers[vertex] = ++flat->vertex_count;
            }
            flat->corners[i] = numbers[vertex] - 1;
        }
        free(numbers);
    }
}

static float finite_or_zero(double value)
{
    return fabs(value) < 1e30 ? (float)value : 0;
}

/* `kind` is below MATERIAL_MAPS. */
static vec2 *attribute_uv(const struct scene *scene, size_t vertex, int kind)
{
    return kind < MAP_KINDS ? &scene->vertex_attributes[vertex].uvs[kind]
                            : &scene->btdf_uvs[vertex].of_map[kind - MAP_KINDS];
}

/* Writes one map's UVs after the scene's last vertex attributes. A primitive that lacks the map's UV set gets (0, 0)
 * everywhere. */
static bool write_uvs(const struct flattener *flattener, size_t index, const struct uv_mapping *mapping, int kind,
                      struct error *error)
{
    const struct primitive *primitive = &flattener->model->primitives[index];
    const struct flat_primitive *flat = &flattener->flat_primitives[index];
    char name[32];
    snprintf(name, sizeof name, "TEXCOORD_%u", mapping->uv_set);
    struct elements uvs;
    if (!attribute_read(flattener->document, primitive, name, 2, 2, &uvs, error))
        return false;
    const double(*rows)[3] = mapping->transform;
    for (uint32_t i = 0; i < flat->vertex_count; i++) {
        double u = uvs.count ? elements_value(&uvs, flat->vertices[i], 0) : 0;
        double v = uvs.count ? elements_value(&uvs, flat->vertices[i], 1) : 0;
        *attribute_uv(flattener->scene, flattener->scene->vertex_attribute_count + i, kind) =
            (vec2){finite_or_zero(rows[0][0] * u + rows[0][1] * v + rows[0][2]),
                   finite_or_zero(rows[1][0] * u + rows[1][1] * v + rows[1][2])};
    }
    free(uvs.bytes.data);
    return true;
}

static bool write_colours(const struct flattener *flattener, size_t index, const struct material_entry *entry,
                          struct vertex_attributes *vertex_attributes, struct error *error)
{
    const struct primitive *primitive = &flattener->model->primitives[index];
    const struct flat_primitive *flat = &flattener->flat_primitives[index];
    struct elements colours = {0};
    if ((entry->vertex_colours || entry->vertex_alpha)
        && !attribute_read(flattener->document, primitive, "COLOR_0", 3, 4, &colours, error))
        return false;
    for (uint32_t i = 0; i < flat->vertex_count; i++) {
        vec3 colour = entry->vertex_colours && colours.count ? elements_vec3(&colours, flat->vertices[i]) : splat(1);
        float alpha =
            entry->vertex_alpha && colours.width == 4 ? (float)elements_value(&colours, flat->vertices[i], 3) : 1;
        vertex_attributes[i].colour = min3(max3(colour, splat(0)), splat(1));
        vertex_attributes[i].alpha = clamped(alpha, 0, 1);
    }
    free(colours.bytes.data);
    return true;
}

/* A surface whose alpha never lets light through is made opaque, which saves rays the any-hit test. */
static uint32_t variant_of(const struct material_entry *entry, const struct vertex_attributes *vertex_attributes,
                           uint32_t count)
{
    float min_alpha = 1;
    bool coloured = false;
    for (uint32_t i = 0; i < count; i++) {
        min_alpha = lesser(min_alpha, vertex_attributes[i].alpha);
        coloured |=
            vertex_attributes[i].colour.x < 1 || vertex_attributes[i].colour.y < 1 || vertex_attributes[i].colour.z < 1;
    }
    const struct material *material = &entry->material;
    bool solid = !(material->flags & (MATERIAL_MASK | MATERIAL_BLEND))
                 || material->alpha * entry->min_alpha * min_alpha
                        >= (material->flags & MATERIAL_MASK ? material->alpha_cutoff : 1);
    return (coloured || (min_alpha < 1 && !solid) ? VARIANT_COLOURED : 0) | (solid ? VARIANT_SOLID : 0);
}

static uint32_t add_material(struct flattener *flattener, const struct material_entry *entry, uint32_t variant)
{
    uint32_t *known = &flattener->variants[entry - flattener->table.entries][variant];
    if (*known)
        return *known - 1;
    struct material material = entry->material;
    material.flags |= variant & VARIANT_COLOURED ? MATERIAL_HAS_ATTRIBUTES : 0;
    if (variant & VARIANT_SOLID) {
        material.flags &= ~(MATERIAL_MASK | MATERIAL_BLEND);
        material.alpha = 1;
        material.alpha_cutoff = 0;
    }
    bool plain = variant == VARIANT_SOLID && !material.maps[MAP_BASE].width && !entry->albedo_given;
    if (plain && brightness(material.albedo) > 0.9999f && material.transmission == 0 && largest(material.emission) == 0)
        name_list_add(&flattener->white, entry->name);
    APPEND(flattener->scene->material_bounces, flattener->scene->material_bounce_count, entry->bounce_scale);
    APPEND(flattener->scene->btdfs, flattener->scene->btdf_count, entry->btdf);
    APPEND(flattener->scene->materials, flattener->scene->material_count, material);
    return (*known = flattener->scene->material_count) - 1;
}

/* Writes the vertex attributes at the end of the scene's array, which has room for all. They are kept only if the
 * material reads them. */
static bool add_attributes(struct flattener *flattener, size_t index, struct error *error)
{
    struct scene *scene = flattener->scene;
    struct flat_primitive *flat = &flattener->flat_primitives[index];
    const struct material_entry *entry = material_table_entry(&flattener->table, &flattener->model->primitives[index]);
    struct vertex_attributes *vertex_attributes = memset(scene->vertex_attributes + scene->vertex_attribute_count, 0,
                                                         flat->vertex_count * sizeof *vertex_attributes);
    if (!write_colours(flattener, index, entry, vertex_attributes, error))
        return false;
    for (int kind = 0; kind < MATERIAL_MAPS; kind++)
        if (entry->mappings[kind].image != NONE && !write_uvs(flattener, index, &entry->mappings[kind], kind, error))
            return false;
    flat->material = add_material(flattener, entry, variant_of(entry, vertex_attributes, flat->vertex_count));
    flat->first_attribute = scene->vertex_attribute_count;
    if (scene->materials[flat->material].flags & MATERIAL_HAS_ATTRIBUTES)
        scene->vertex_attribute_count += flat->vertex_count;
    return true;
}

static bool has_btdf_maps(const struct material_table *table)
{
    for (const struct material_entry *entry = table->entries; entry < table->entries + table->entry_count; entry++)
        if (entry->btdf.maps[BTDF_COLOUR_MAP].width || entry->btdf.maps[BTDF_FACTOR_MAP].width)
            return true;
    return false;
}

/* A scene with no diffuse transmission has no BTDFs. */
static void drop_unused_btdfs(struct scene *scene)
{
    for (uint32_t i = 0; i < scene->btdf_count; i++)
        if (scene->btdfs[i].factor > 0)
            return;
    free(scene->btdfs);
    scene->btdfs = NULL, scene->btdf_count = 0;
}

void drop_if_all_one(float **factors, uint32_t *count)
{
    for (uint32_t i = 0; i < *count; i++)
        if ((*factors)[i] != 1)
            return;
    free(*factors);
    *factors = NULL, *count = 0;
}

static bool add_all_attributes(struct flattener *flattener, struct error *error)
{
    struct scene *scene = flattener->scene;
    size_t max = 0;
    for (size_t i = 0; i < flattener->model->primitive_count; i++)
        max += flattener->flat_primitives[i].vertex_count;
    scene->vertex_attributes = allocate(max, sizeof *scene->vertex_attributes);
    scene->btdf_uvs = has_btdf_maps(&flattener->table) ? allocate(max, sizeof *scene->btdf_uvs) : NULL;
    for (size_t i = 0; i < flattener->model->primitive_count; i++)
        if (!add_attributes(flattener, i, error))
            return false;
    scene->vertex_attributes =
        reallocate(scene->vertex_attributes, scene->vertex_attribute_count, sizeof *scene->vertex_attributes);
    if (scene->btdf_uvs)
        scene->btdf_uvs =
            reallocate(scene->btdf_uvs, scene->btdf_uv_count = scene->vertex_attribute_count, sizeof *scene->btdf_uvs);
    drop_unused_btdfs(scene);
    drop_if_all_one(&scene->material_bounces, &scene->material_bounce_count);
    return true;
}

bool flatten_surfaces(const struct document *document, const struct model *model, const struct job *job,
                      struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                      struct error *error)
{
    *scene = (struct scene){.settings = job->settings};
    if (!(scene->settings.layers & LAYER_OCCLUSION))
        scene->settings.occlusion_distance = 0;
    struct flattener flattener = {
        document, model, scene, .flat_primitives = allocate(model->primitive_count, sizeof(struct flat_primitive)),
        .variants = allocate(gltf_count(document, "materials") + 1, sizeof(uint32_t[VARIANTS]))};
    parallel_for(model->primitive_count, 1, select_vertices, &flattener);
    bool flattened = material_table_build(document, model, job, &flattener.table, scene, texture_cache, warnings, error)
                     && add_all_attributes(&flattener, error);
    if (flattened) {
        flatten_geometry(model, flattener.flat_primitives, scene);
        cards_mark(model, scene);
        btdf_means_measure(model, scene);
        name_list_warn(
            &flattener.white, warnings, "materials of albedo 1, which reflect all light as nothing real does",
            "give them a darker colour, or if an export has lost theirs, an `albedo` in a job file's `materials`");
    }
    for (size_t i = 0; i < model->primitive_count; i++) {
        free(flattener.flat_primitives[i].vertices);
        free(flattener.flat_primitives[i].corners);
    }
    free(flattener.flat_primitives);
    free(flattener.variants);
    material_table_free(&flattener.table);
    return flattened;
}

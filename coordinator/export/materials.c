#include "coordinator/export/materials.h"

#include <string.h>

#include "coordinator/export/variants.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/selection.h"
#include "coordinator/job/light_groups.h"

#define MARK "lightfarm"

/* An object that names a material, and what is to take that material's place. */
struct material_use {
    json_t *holder;
    json_int_t original;
    json_t *changed; /* owned; NULL if the original will do */
};

struct material_uses {
    json_t *root, *lightmaps;
    struct material_use *items;
    size_t count;
};

void materials_mark(json_t *primitive, uint32_t moved_set, uint32_t page)
{
    json_object_set_new(primitive, MARK, json_pack("[II]", (json_int_t)moved_set, (json_int_t)page));
}

/* Renumbers UV set 1 in every texture of a material, including its extensions and texture transforms. */
static void move_set(json_t *object, json_int_t set)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (strcmp(key, "texCoord") == 0 && json_integer_value(value) == 1)
            json_integer_set(value, set);
        else if (strcmp(key, "extras") != 0)
            move_set(value, set);
    }
}

static void add_use(struct material_uses *uses, json_t *holder, const json_t *mark, bool is_half)
{
    json_t *index = json_object_get(holder, "material");
    json_t *original = index ? gltf_entry(uses->root, "materials", json_integer_value(index)) : NULL;
    if (!original)
        return;
    json_t *changed = mark || is_half ? json_deep_copy(original) : NULL;
    if (is_half) {
        json_object_del(changed, "doubleSided");
        gltf_merge(changed, json_pack("{s{sb}}", "extras", KEY_HALF, true));
    }
    json_t *lightmap = json_array_get(uses->lightmaps, json_integer_value(json_array_get(mark, 1)));
    if (mark)
        move_set(changed, json_integer_value(json_array_get(mark, 0)));
    if (changed && lightmap)
        gltf_extend(uses->root, changed, "MOZ_lightmap", json_incref(lightmap));
    if (json_equal(changed, original)) {
        json_decref(changed);
        changed = NULL;
    }
    APPEND(uses->items, uses->count, (struct material_use){holder, json_integer_value(index), changed});
}

/* glTF allows our key only among the extras. A bake of the export finds it there. Returns whether it is a half. */
static bool move_half_to_extras(json_t *primitive)
{
    enum half half = half_of_primitive(primitive);
    json_object_del(primitive, KEY_HALF);
    if (half != HALF_NONE)
        gltf_merge(primitive, json_pack("{s{si}}", "extras", KEY_HALF, half));
    return half != HALF_NONE;
}

static void find_uses(struct material_uses *uses)
{
    size_t i, j, k;
    json_t *mesh, *primitive, *mapping, *material;
    json_array_foreach (json_object_get(uses->root, "materials"), i, material)
        json_object_del(material, KEY_RULES);
    json_array_foreach (json_object_get(uses->root, "meshes"), i, mesh)
        json_array_foreach (json_object_get(mesh, "primitives"), j, primitive) {
            json_t *mark = json_object_get(primitive, MARK);
            json_object_del(primitive, KEY_RULES);
            bool is_half = move_half_to_extras(primitive);
            add_use(uses, primitive, mark, is_half);
            json_t *mappings = json_object_get(gltf_extension(primitive, "KHR_materials_variants"), "mappings");
            json_array_foreach (mappings, k, mapping)
                add_use(uses, mapping, mark, is_half);
            json_object_del(primitive, MARK);
        }
}

/* glTF's factor is at most 1, so the rest of `tint` goes into the strength. */
static void scale_emission(json_t *root, json_t *material, double factor, vec3 tint)
{
    double colour[3] = {0}, strength = gltf_number(material, "extensions/" EMISSIVE_STRENGTH "/emissiveStrength", 1);
    gltf_numbers(material, "emissiveFactor", colour, 3);
    double most = largest(tint);
    if (!(colour[0] + colour[1] + colour[2] > 0))
        return;
    if (tint.x < most || tint.y < most || tint.z < most)
        json_object_set_new(
            material, "emissiveFactor",
            json_pack("[fff]", colour[0] * tint.x / most, colour[1] * tint.y / most, colour[2] * tint.z / most));
    if (factor * most != 1)
        gltf_extend(root, material, EMISSIVE_STRENGTH, json_pack("{sf}", "emissiveStrength", factor * most * strength));
}

static void mix_emission(const struct export_settings *settings, json_t *root)
{
    const struct baked_scene *baked = settings->baked;
    double scale = settings->ready && !isnan(baked->job->emission_scale) ? baked->job->emission_scale : 1;
    size_t i;
    json_t *material;
    json_array_foreach (json_object_get(root, "materials"), i, material) {
        if (!json_object_get(material, "emissiveFactor"))
            continue;
        uint32_t group = job_group_index(baked->job, material_rule_of(baked->document, i, baked->job).group);
        scale_emission(root, material, settings->exposure * scale, settings->groups ? splat(1) : baked->factors[group]);
        if (settings->groups)
            gltf_merge(material,
                       json_pack("{s{so}}", "extras", "lightfarm_group", json_text(baked->job->groups[group])));
    }
}

void materials_export(const struct export_settings *settings, json_t *root, json_t *lightmaps)
{
    mix_emission(settings, root);
    struct material_uses uses = {root, lightmaps, NULL, 0};
    find_uses(&uses);
    struct variants materials = {json_object_get(root, "materials"), json_object()};
    for (struct material_use *use = uses.items; use < uses.items + uses.count; use++)
        if (!use->changed)
            variants_keep(&materials, use->original);
    for (struct material_use *use = uses.items; use < uses.items + uses.count; use++)
        if (use->changed)
            json_object_set_new(use->holder, "material",
                                json_integer(variants_place(&materials, use->original, use->changed)));
    json_decref(materials.known);
    free(uses.items);
}

#include "coordinator/export/baked_materials.h"

#include <string.h>

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/gltf/rgba_image.h"
#include "coordinator/import/model/material_rule.h"

#define TRANSMISSION "KHR_materials_transmission"

struct material_overrides {
    struct document *output;
    struct material_rule *rules; /* of each of the input's materials, and last of primitives with none */
    size_t default_index;
    json_t *whitened; /* the accessor made for each COLOR_0, with its alpha or without */
};

static bool is_opaque(const json_t *material)
{
    return strcmp(gltf_text(material, "alphaMode", "OPAQUE"), "OPAQUE") == 0;
}

/* Replaces a texture reference with a white texture that has the same alpha. A texture that the bake did not need
 * may be unreadable, and is then left alone. */
static void keep_alpha_alone(struct document *output, json_t *use)
{
    json_t *texture = gltf_follow(output, "textures", use, "index");
    const json_t *source = texture_source(output, texture);
    const json_t *image = source ? gltf_item(output, "images", json_integer_value(source)) : NULL;
    struct rgba_image picture;
    if (!rgba_image_decode("", view_bytes(output, gltf_follow(output, "bufferViews", image, "bufferView")), &picture,
                           &(struct error){0}))
        return;
    for (size_t i = 0; i < (size_t)picture.width * picture.height; i++)
        picture.pixels[i] |= 0xffffff;
    struct bytes png = rgba_image_to_png(&picture);
    json_t *white =
        json_pack("{sI sO*}", "source", image_append(output, png), "sampler", json_object_get(texture, "sampler"));
    gltf_set_size(use, "index", gltf_append(output->root, "textures", white));
    free(png.data);
    free(picture.pixels);
}

static void override_alpha(const struct material_rule *rule, json_t *material)
{
    static const char *const modes[] = {[ALPHA_OPAQUE] = "OPAQUE", [ALPHA_MASK] = "MASK", [ALPHA_BLEND] = "BLEND"};
    uint32_t mode =
        rule->alpha_mode == NONE && !isnan(rule->alpha) && is_opaque(material) ? ALPHA_BLEND : rule->alpha_mode;
    if (mode != NONE)
        json_object_set_new(material, "alphaMode", json_string(modes[mode]));
    if (mode != NONE && mode != ALPHA_MASK)
        json_object_del(material, "alphaCutoff");
}

static void override_colour(const struct material_rule *rule, json_t *material, struct document *output)
{
    if (isnan(rule->albedo[0]) && isnan(rule->alpha))
        return;
    json_t *glossy = gltf_extension(material, "KHR_materials_pbrSpecularGlossiness");
    if (!glossy)
        gltf_merge(material, json_pack("{s{}}", "pbrMetallicRoughness"));
    json_t *surface = glossy ? glossy : json_object_get(material, "pbrMetallicRoughness");
    const char *factor = glossy ? "diffuseFactor" : "baseColorFactor",
               *map = glossy ? "diffuseTexture" : "baseColorTexture";
    double colour[4] = {1, 1, 1, 1};
    gltf_numbers(surface, factor, colour, 4);
    numbers_overlay(colour, rule->albedo, 3);
    numbers_overlay(colour + 3, &rule->alpha, 1);
    json_object_set_new(surface, factor, json_pack("[ffff]", colour[0], colour[1], colour[2], colour[3]));
    if (isnan(rule->albedo[0]))
        return;
    if (is_opaque(material))
        json_object_del(surface, map);
    else
        keep_alpha_alone(output, json_object_get(surface, map));
}

static void override_emission(const double nits[3], json_t *material, json_t *root)
{
    double strength = fmax(fmax(nits[0], nits[1]), nits[2]);
    json_object_del(material, "emissiveTexture");
    json_object_del(material, "emissiveFactor");
    gltf_remove_extension(material, EMISSIVE_STRENGTH);
    if (strength == 0)
        return;
    json_object_set_new(material, "emissiveFactor",
                        json_pack("[fff]", nits[0] / strength, nits[1] / strength, nits[2] / strength));
    gltf_extend(root, material, EMISSIVE_STRENGTH, json_pack("{sf}", "emissiveStrength", strength));
}

/* The bake's glass lets light straight through, so it is smooth, unless the scene made it rough glass. A rule's
 * transmission also replaces any diffuse transmission. */
static void override_glass(double share, json_t *material, json_t *root)
{
    bool was_glass = gltf_number(gltf_extension(material, TRANSMISSION), "transmissionFactor", 0) > 0;
    gltf_remove_extension(material, TRANSMISSION);
    gltf_remove_extension(material, "KHR_materials_diffuse_transmission");
    if (share == 0)
        return;
    gltf_extend(root, material, TRANSMISSION, json_pack("{sf}", "transmissionFactor", share));
    if (!was_glass || !gltf_get(material, "pbrMetallicRoughness/roughnessFactor"))
        gltf_merge(material, json_pack("{s{si}}", "pbrMetallicRoughness", "roughnessFactor", 0));
}

static void override_material(const struct material_rule *rule, json_t *material, struct document *output)
{
    override_alpha(rule, material);
    override_colour(rule, material, output);
    if (!isnan(rule->emission[0]))
        override_emission(rule->emission, material, output->root);
    if (!isnan(rule->transmission))
        override_glass(rule->transmission, material, output->root);
    if (json_object_get(material, "emissiveFactor") && !isnan(rule->emission[0]))
        gltf_remove_extension(material, "KHR_materials_unlit");
    if (!isnan(rule->albedo[0]) || rule->transmission > 0) /* A metal would show neither. */
        gltf_merge(material, json_pack("{s{si}}", "pbrMetallicRoughness", "metallicFactor", 0));
}

static json_t *white_colours(struct document *output, json_int_t accessor, bool with_alpha)
{
    struct elements colours;
    if (!accessor_read(output, accessor, &colours, &(struct error){0}))
        return json_integer(accessor); /* A damaged accessor is left as it is. */
    uint8_t *values = memset(allocate(colours.count, 4), 255, 4 * colours.count);
    for (size_t i = 0; with_alpha && colours.width == 4 && i < colours.count; i++)
        values[4 * i + 3] = lroundf(255 * clamped(elements_value(&colours, i, 3), 0, 1));
    json_t *white =
        json_pack("{ss si sb}", "type", "VEC4", "componentType", COMPONENT_UNSIGNED_BYTE, "normalized", true);
    accessor_store(output, white,
                   &(struct elements){{values, 4 * colours.count}, colours.count, 4, COMPONENT_UNSIGNED_BYTE, true});
    free(values);
    free(colours.bytes.data);
    return json_integer(gltf_append(output->root, "accessors", white));
}

/* Vertex colours that the bake ignored become white. They cannot be removed, since a COLOR_1 or a morph target may
 * need them. */
static void override_vertices(const struct material_overrides *work, const struct material_rule *rule,
                              json_t *attributes)
{
    const json_t *colours = json_object_get(attributes, "COLOR_0");
    if (!colours || (rule->vertex_colours ? rule->vertex_colours == CHOICE_ON : isnan(rule->albedo[0])))
        return;
    bool with_alpha = rule->vertex_colours != CHOICE_OFF;
    char *key = text_format("%lld %d", json_integer_value(colours), with_alpha);
    if (!json_object_get(work->whitened, key))
        json_object_set_new(work->whitened, key, white_colours(work->output, json_integer_value(colours), with_alpha));
    json_object_set_new(attributes, "COLOR_0", json_copy(json_object_get(work->whitened, key)));
    free(key);
}

/* glTF's default material is a metal, on which engines show no diffuse light. */
static void override_primitive(const struct material_overrides *work, json_t *primitive)
{
    struct document *output = work->output;
    if (!json_object_get(primitive, "material"))
        gltf_set_size(primitive, "material", work->default_index);
    size_t index = gltf_size(primitive, "material");
    if (!gltf_item(output, "materials", index))
        gltf_append(output->root, "materials",
                    json_pack("{ss s{si}}", "name", "matte", "pbrMetallicRoughness", "metallicFactor", 0));
    override_vertices(work, &work->rules[index], json_object_get(primitive, "attributes"));
}

void apply_baked_materials(const struct export_settings *settings, struct document *output)
{
    const struct baked_scene *baked = settings->baked;
    size_t count = gltf_count(baked->document, "materials"), i, j;
    struct material_overrides work = {output, allocate(count + 1, sizeof *work.rules), count, json_object()};
    for (i = 0; i <= count; i++)
        work.rules[i] =
            settings->keep_materials ? material_rule_default() : material_rule_of(baked->document, i, baked->job);
    json_t *mesh, *primitive, *material;
    json_array_foreach (json_object_get(output->root, "meshes"), i, mesh)
        json_array_foreach (json_object_get(mesh, "primitives"), j, primitive)
            override_primitive(&work, primitive);
    json_array_foreach (json_object_get(output->root, "materials"), i, material)
        override_material(&work.rules[i], material, output);
    json_decref(work.whitened);
    free(work.rules);
}

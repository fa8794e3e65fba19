#include "coordinator/import/flat/material_table.h"

#include <string.h>

#include "common/name_list.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"

enum { FILTER_NEAREST = 9728, GL_CLAMP = 33071, GL_MIRROR = 33648 };

/* A material while it is being read: its factors, and the textures that they multiply. */
struct material_factors {
    double base[4], emission[3], transmission;
    double btdf_factor, btdf_colour[3];
    uint32_t alpha_mode;
    const json_t *textures[MATERIAL_MAPS];
    enum choice vertex_colours;
};

static struct material_factors read_factors(const json_t *material)
{
    const char *mode = gltf_text(material, "alphaMode", "");
    struct material_factors factors = {.base = {1, 1, 1, 1},
                                       .btdf_colour = {1, 1, 1},
                                       .alpha_mode = strcmp(mode, "MASK") == 0    ? ALPHA_MASK
                                                     : strcmp(mode, "BLEND") == 0 ? ALPHA_BLEND
                                                                                  : ALPHA_OPAQUE};
    const json_t *glossy = gltf_get(material, "extensions/KHR_materials_pbrSpecularGlossiness");
    const json_t *surface = glossy ? glossy : json_object_get(material, "pbrMetallicRoughness");
    gltf_numbers(surface, glossy ? "diffuseFactor" : "baseColorFactor", factors.base, 4);
    factors.textures[MAP_BASE] = json_object_get(surface, glossy ? "diffuseTexture" : "baseColorTexture");
    if (gltf_get(material, "extensions/KHR_materials_unlit"))
        return factors; /* An unlit material's emission is only a fallback for viewers that lack the extension. */

    gltf_numbers(material, "emissiveFactor", factors.emission, 3);
    for (int i = 0; i < 3; i++)
        factors.emission[i] *= gltf_number(material, "extensions/KHR_materials_emissive_strength/emissiveStrength", 1);
    factors.textures[MAP_EMISSION] = json_object_get(material, "emissiveTexture");
    const json_t *glass = gltf_get(material, "extensions/KHR_materials_transmission");
    factors.transmission = gltf_number(glass, "transmissionFactor", 0);
    factors.textures[MAP_TRANSMISSION] = json_object_get(glass, "transmissionTexture");
    const json_t *btdf = gltf_get(material, "extensions/KHR_materials_diffuse_transmission");
    factors.btdf_factor = gltf_number(btdf, "diffuseTransmissionFactor", 0);
    gltf_numbers(btdf, "diffuseTransmissionColorFactor", factors.btdf_colour, 3);
    factors.textures[MAP_KINDS + BTDF_COLOUR_MAP] = json_object_get(btdf, "diffuseTransmissionColorTexture");
    factors.textures[MAP_KINDS + BTDF_FACTOR_MAP] = json_object_get(btdf, "diffuseTransmissionTexture");
    return factors;
}

/* A value that a rule gives replaces both the factor and its texture. A cut-out still keeps its holes. */
static void apply_rule(const struct material_rule *rule, struct material_factors *factors, struct material_entry *entry)
{
    if (!isnan(rule->albedo[0])) {
        memcpy(factors->base, rule->albedo, sizeof rule->albedo);
        entry->albedo_given = true;
    }
    if (!isnan(rule->emission[0])) {
        memcpy(factors->emission, rule->emission, sizeof rule->emission);
        factors->textures[MAP_EMISSION] = NULL;
    }
    if (!isnan(rule->transmission)) {
        factors->transmission = rule->transmission;
        factors->textures[MAP_TRANSMISSION] = NULL;
        factors->btdf_factor = 0;
    }
    if (!isnan(rule->alpha)) {
        factors->base[3] = rule->alpha;
        factors->alpha_mode = factors->alpha_mode == ALPHA_OPAQUE ? ALPHA_BLEND : factors->alpha_mode;
    }
    if (rule->alpha_mode != NONE) {
        factors->alpha_mode = rule->alpha_mode;
        entry->alpha_given = true;
    }
    if (rule->vertex_colours)
        factors->vertex_colours = rule->vertex_colours;
}

static float within(double value, double max)
{
    return value > 0 ? (float)fmin(value, max) : 0;
}

static void set_factors(const json_t *json, const struct material_factors *factors, double emission_scale,
                        struct material *material)
{
    const double *base = factors->base, *emission = factors->emission;
    material->albedo = (vec3){within(base[0], 1), within(base[1], 1), within(base[2], 1)};
    material->emission =
        (vec3){within(emission[0] * emission_scale, BRIGHTEST), within(emission[1] * emission_scale, BRIGHTEST),
               within(emission[2] * emission_scale, BRIGHTEST)};
    material->transmission = within(factors->transmission, 1);
    material->alpha = factors->alpha_mode == ALPHA_OPAQUE ? 1 : within(base[3], 1);
    material->flags = factors->alpha_mode == ALPHA_MASK    ? MATERIAL_MASK
                      : factors->alpha_mode == ALPHA_BLEND ? MATERIAL_BLEND
                                                           : 0;
    if (factors->alpha_mode == ALPHA_MASK)
        material->alpha_cutoff = within(gltf_number(json, "alphaCutoff", 0.5), 2);
    /* An export makes the material of a half single-sided, and its front half must still emit for both. */
    bool of_a_half = json_is_true(json_object_get(json_object_get(json, "extras"), KEY_HALF));
    if (largest(material->emission) > 0 && (of_a_half || json_is_true(json_object_get(json, "doubleSided"))))
        material->flags |= MATERIAL_DOUBLE_SIDED;
}

static void set_btdf(const struct material_factors *factors, struct material_entry *entry)
{
    const double *colour = factors->btdf_colour;
    if (!(within(factors->btdf_factor, 1) > 0))
        return;
    entry->btdf.factor = within(factors->btdf_factor, 1);
    entry->btdf.colour = (vec3){within(colour[0], 1), within(colour[1], 1), within(colour[2], 1)};
    entry->material.flags |= MATERIAL_DIFFUSE_TRANSMISSION;
}

static struct map *map_of(struct material_entry *entry, int kind)
{
    return kind < MAP_KINDS ? &entry->material.maps[kind] : &entry->btdf.maps[kind - MAP_KINDS];
}

static uint8_t wrap_of(const json_t *sampler, const char *key)
{
    return gltf_size(sampler, key) == GL_CLAMP    ? WRAP_CLAMP
           : gltf_size(sampler, key) == GL_MIRROR ? WRAP_MIRROR
                                                  : WRAP_REPEAT;
}

/* KHR_texture_transform scales, then rotates anticlockwise on the image, whose v runs down, and then translates. */
static struct uv_mapping read_mapping(const json_t *use)
{
    const json_t *transform = gltf_get(use, "extensions/KHR_texture_transform");
    double offset[2] = {0}, scale[2] = {1, 1}, angle = gltf_number(transform, "rotation", 0);
    gltf_numbers(transform, "offset", offset, 2);
    gltf_numbers(transform, "scale", scale, 2);
    return (struct uv_mapping){NONE,
                               gltf_size(json_object_get(transform, "texCoord") ? transform : use, "texCoord"),
                               {{cos(angle) * scale[0], sin(angle) * scale[1], offset[0]},
                                {-sin(angle) * scale[0], cos(angle) * scale[1], offset[1]}}};
}

/* A BTDF whose image is missing uses its factors alone. Version 1.0.0 never needed those images, and its archives
 * must still open. */
static bool set_maps(struct material_table *table, const struct material_factors *factors, struct material_entry *entry,
                     struct error *error)
{
    const bool needed[MATERIAL_MAPS] = {[MAP_BASE] = !entry->albedo_given || factors->alpha_mode != ALPHA_OPAQUE,
                                        [MAP_EMISSION] = largest(entry->material.emission) > 0,
                                        [MAP_TRANSMISSION] = entry->material.transmission > 0,
                                        [MAP_KINDS + BTDF_COLOUR_MAP] = entry->btdf.factor > 0,
                                        [MAP_KINDS + BTDF_FACTOR_MAP] = entry->btdf.factor > 0};
    for (int kind = 0; kind < MATERIAL_MAPS; kind++) {
        entry->mappings[kind] = read_mapping(factors->textures[kind]);
        if (!needed[kind] || !factors->textures[kind])
            continue;
        const json_t *texture = gltf_follow(table->document, "textures", factors->textures[kind], "index");
        const json_t *sampler = gltf_follow(table->document, "samplers", texture, "sampler");
        *map_of(entry, kind) = (struct map){.wrap_u = wrap_of(sampler, "wrapS"),
                                            .wrap_v = wrap_of(sampler, "wrapT"),
                                            .nearest = gltf_size(sampler, "magFilter") == FILTER_NEAREST};
        struct error fault;
        if (material_table_want_image(table, texture, kind == MAP_BASE && entry->albedo_given, entry->name,
                                      &entry->mappings[kind].image, kind < MAP_KINDS ? error : &fault))
            continue;
        if (kind < MAP_KINDS)
            return false;
        warn(table->warnings, "diffuse transmission is baked without a texture: %s", fault.message);
    }
    return true;
}

static bool read_entry(struct material_table *table, struct material_entry *entry, const struct job *job,
                       struct error *error)
{
    size_t index = entry - table->entries;
    const json_t *json = gltf_item(table->document, "materials", index);
    entry->name = material_name(table->document, index);
    struct material_factors factors = read_factors(json);
    struct material_rule rule = material_rule_of(table->document, index, job);
    apply_rule(&rule, &factors, entry);
    const char *missing = gltf_text(json, "extras/" EXTRA_MISSING, NULL);
    if (missing && !entry->albedo_given)
        return fail(error,
                    "%s: material '%s' needs '%.200s', which is missing or is no .mtl file with materials in UTF-8; "
                    "put it there, or give the material's `albedo` in `materials`",
                    table->document->path, entry->name, missing);
    entry->bounce_scale = isnan(rule.bounce_scale) ? 1 : (float)rule.bounce_scale;
    entry->vertex_colours = factors.vertex_colours ? factors.vertex_colours == CHOICE_ON : !entry->albedo_given;
    entry->vertex_alpha = factors.vertex_colours != CHOICE_OFF && factors.alpha_mode != ALPHA_OPAQUE;
    set_factors(json, &factors, isnan(job->emission_scale) ? 1 : job->emission_scale, &entry->material);
    set_btdf(&factors, entry);
    return set_maps(table, &factors, entry, error);
}

/* A shrunk mask's alpha is its coverage, and rays pass in that proportion. So wires and leaves that are finer than a
 * pixel cast as much shadow as before. */
static void blend_by_coverage(struct material_entry *entry, float cutoff)
{
    entry->material.flags = (entry->material.flags & ~MATERIAL_MASK) | MATERIAL_BLEND;
    entry->material.alpha = 1, entry->material.alpha_cutoff = 0;
    entry->min_alpha = entry->min_alpha >= cutoff;
}

static void place_maps(const struct material_table *table, struct material_entry *entry)
{
    entry->min_alpha = 1;
    for (int kind = 0; kind < MATERIAL_MAPS; kind++) {
        if (entry->mappings[kind].image == NONE)
            continue;
        const struct table_image *image = &table->images[entry->mappings[kind].image];
        map_of(entry, kind)->first_pixel = image->cached.first_pixel;
        map_of(entry, kind)->width = image->width;
        map_of(entry, kind)->height = image->height;
        entry->material.flags |= MATERIAL_HAS_ATTRIBUTES;
        if (kind == MAP_BASE)
            entry->min_alpha = image->cached.min_alpha / 255.0f;
        if (kind == MAP_BASE && image->is_shrunk && image->meaning.cutoff > 0)
            blend_by_coverage(entry, image->meaning.cutoff);
    }
}

static void warn_of_unused_rules(const struct material_table *table, const struct job *job, struct warnings *warnings)
{
    bool *used = allocate(job->material_count, sizeof *used);
    for (const struct material_entry *entry = table->entries; entry < table->entries + table->entry_count; entry++) {
        size_t count = 0;
        uint32_t *matches = entry->name ? patterns_matching(&job->material_patterns, entry->name, &count) : NULL;
        for (size_t i = 0; i < count; i++)
            used[matches[i]] = true;
        free(matches);
    }
    for (size_t rule = 0; rule < job->material_count; rule++)
        if (!used[rule] && !material_rule_is_limited(&job->materials[rule]))
            warn(warnings, "the rule in `materials` for '%s' fits no material that is baked",
                 job->materials[rule].match);
    free(used);
}

struct material_entry *material_table_entry(const struct material_table *table, const struct primitive *primitive)
{
    return &table->entries[material_of_primitive(table->document, primitive_json(table->document, primitive))];
}

bool material_table_build(const struct document *document, const struct model *model, const struct job *job,
                          struct material_table *table, struct scene *scene, struct texture_cache *texture_cache,
                          struct warnings *warnings, struct error *error)
{
    size_t entries = gltf_count(document, "materials") + 1, slots = 2 * gltf_count(document, "images");
    *table = (struct material_table){.document = document,
                                     .texture_cache = texture_cache,
                                     .warnings = warnings,
                                     .entries = allocate(entries, sizeof(struct material_entry)),
                                     .images = allocate(slots, sizeof(struct table_image)),
                                     .entry_count = entries,
                                     .image_of_source =
                                         memset(allocate(slots, sizeof(uint32_t)), 0xff, slots * sizeof(uint32_t))};
    for (size_t i = 0; i < model->primitive_count; i++) {
        struct material_entry *entry = material_table_entry(table, &model->primitives[i]);
        if (!entry->name && !read_entry(table, entry, job, error))
            return false;
    }
    if (!material_table_decode_images(table, model, job, scene, error))
        return false;
    struct name_list solid = {0};
    for (struct material_entry *entry = table->entries; entry < table->entries + entries; entry++) {
        if (!entry->name)
            continue;
        place_maps(table, entry);
        if (entry->min_alpha < 0.5f && !entry->alpha_given
            && !(entry->material.flags & (MATERIAL_MASK | MATERIAL_BLEND)))
            name_list_add(&solid, entry->name);
    }
    name_list_warn(&solid, warnings, "materials that are opaque, though their texture has alpha",
                   "if they are cut-outs, turn on their transparency, or use `alpha_mode: mask` in a job file");
    warn_of_unused_rules(table, job, warnings);
    return true;
}

void material_table_free(struct material_table *table)
{
    for (size_t i = 0; i < table->entry_count; i++)
        free(table->entries[i].name);
    for (size_t i = 0; i < table->image_count; i++) {
        free(table->images[i].name);
        free(table->images[i].decoded.pixels);
        free(table->images[i].fault);
    }
    free(table->entries);
    free(table->images);
    free(table->image_of_source);
    *table = (struct material_table){0};
}

#include "coordinator/import/flat/material_table.h"

#include <string.h>

#include "common/name_list.h"
#include "coordinator/import/foreign/foreign.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"

enum { FILTER_NEAREST = 9728, GL_CLAMP = 33071, GL_MIRROR = 33648 };

/* A material while it is being read: its factors, and the textures that they multiply. */
struct recipe {
    double base[4], emission[3], transmission;
    double btdf_factor, btdf_colour[3];
    uint32_t alpha_mode;
    const json_t *textures[LOOK_MAPS];
    enum choice vertex_colours;
};

static struct recipe read_recipe(const json_t *material)
{
    const char *mode = gltf_text(material, "alphaMode", "");
    struct recipe recipe = {.base = {1, 1, 1, 1},
                            .btdf_colour = {1, 1, 1},
                            .alpha_mode = strcmp(mode, "MASK") == 0    ? ALPHA_MASK
                                          : strcmp(mode, "BLEND") == 0 ? ALPHA_BLEND
                                                                       : ALPHA_OPAQUE};
    const json_t *glossy = gltf_get(material, "extensions/KHR_materials_pbrSpecularGlossiness");
    const json_t *surface = glossy ? glossy : json_object_get(material, "pbrMetallicRoughness");
    gltf_numbers(surface, glossy ? "diffuseFactor" : "baseColorFactor", recipe.base, 4);
    recipe.textures[MAP_BASE] = json_object_get(surface, glossy ? "diffuseTexture" : "baseColorTexture");
    if (gltf_get(material, "extensions/KHR_materials_unlit"))
        return recipe; /* Any emission is there only to stand in for the extension. */

    gltf_numbers(material, "emissiveFactor", recipe.emission, 3);
    for (int i = 0; i < 3; i++)
        recipe.emission[i] *= gltf_number(material, "extensions/KHR_materials_emissive_strength/emissiveStrength", 1);
    recipe.textures[MAP_EMISSION] = json_object_get(material, "emissiveTexture");
    const json_t *glass = gltf_get(material, "extensions/KHR_materials_transmission");
    recipe.transmission = gltf_number(glass, "transmissionFactor", 0);
    recipe.textures[MAP_TRANSMISSION] = json_object_get(glass, "transmissionTexture");
    const json_t *btdf = gltf_get(material, "extensions/KHR_materials_diffuse_transmission");
    recipe.btdf_factor = gltf_number(btdf, "diffuseTransmissionFactor", 0);
    gltf_numbers(btdf, "diffuseTransmissionColorFactor", recipe.btdf_colour, 3);
    recipe.textures[MAP_KINDS + BTDF_COLOUR_MAP] = json_object_get(btdf, "diffuseTransmissionColorTexture");
    recipe.textures[MAP_KINDS + BTDF_FACTOR_MAP] = json_object_get(btdf, "diffuseTransmissionTexture");
    return recipe;
}

/* What a rule gives stands alone, with no texture on it. A cut-out keeps its holes. */
static void apply_rule(const struct material_rule *rule, struct recipe *recipe, struct look *look)
{
    if (!isnan(rule->albedo[0])) {
        memcpy(recipe->base, rule->albedo, sizeof rule->albedo);
        look->albedo_given = true;
    }
    if (!isnan(rule->emission[0])) {
        memcpy(recipe->emission, rule->emission, sizeof rule->emission);
        recipe->textures[MAP_EMISSION] = NULL;
    }
    if (!isnan(rule->transmission)) {
        recipe->transmission = rule->transmission;
        recipe->textures[MAP_TRANSMISSION] = NULL;
        recipe->btdf_factor = 0;
    }
    if (!isnan(rule->alpha)) {
        recipe->base[3] = rule->alpha;
        recipe->alpha_mode = recipe->alpha_mode == ALPHA_OPAQUE ? ALPHA_BLEND : recipe->alpha_mode;
    }
    if (rule->alpha_mode != NONE) {
        recipe->alpha_mode = rule->alpha_mode;
        look->alpha_given = true;
    }
    if (rule->vertex_colours)
        recipe->vertex_colours = rule->vertex_colours;
}

static float within(double value, double most)
{
    return value > 0 ? (float)fmin(value, most) : 0;
}

static void set_factors(const json_t *json, const struct recipe *recipe, double emission_scale,
                        struct material *material)
{
    const double *base = recipe->base, *glow = recipe->emission;
    material->albedo = (vec3){within(base[0], 1), within(base[1], 1), within(base[2], 1)};
    material->emission =
        (vec3){within(glow[0] * emission_scale, BRIGHTEST), within(glow[1] * emission_scale, BRIGHTEST),
               within(glow[2] * emission_scale, BRIGHTEST)};
    material->transmission = within(recipe->transmission, 1);
    material->alpha = recipe->alpha_mode == ALPHA_OPAQUE ? 1 : within(base[3], 1);
    material->flags = recipe->alpha_mode == ALPHA_MASK    ? MATERIAL_MASK
                      : recipe->alpha_mode == ALPHA_BLEND ? MATERIAL_BLEND
                                                          : 0;
    if (recipe->alpha_mode == ALPHA_MASK)
        material->alpha_cutoff = within(gltf_number(json, "alphaCutoff", 0.5), 2);
    if (largest(material->emission) > 0 && json_is_true(json_object_get(json, "doubleSided")))
        material->flags |= MATERIAL_DOUBLE_SIDED;
}

static void set_btdf(const struct recipe *recipe, struct look *look)
{
    const double *colour = recipe->btdf_colour;
    if (!(within(recipe->btdf_factor, 1) > 0))
        return;
    look->btdf.factor = within(recipe->btdf_factor, 1);
    look->btdf.colour = (vec3){within(colour[0], 1), within(colour[1], 1), within(colour[2], 1)};
    look->material.flags |= MATERIAL_DIFFUSE_TRANSMISSION;
}

static struct map *map_of(struct look *look, int kind)
{
    return kind < MAP_KINDS ? &look->material.maps[kind] : &look->btdf.maps[kind - MAP_KINDS];
}

static uint8_t wrap_of(const json_t *sampler, const char *key)
{
    return gltf_size(sampler, key) == GL_CLAMP    ? WRAP_CLAMP
           : gltf_size(sampler, key) == GL_MIRROR ? WRAP_MIRROR
                                                  : WRAP_REPEAT;
}

/* KHR_texture_transform scales, then turns anticlockwise on the image, whose v runs down, and then moves. */
static struct mapping read_mapping(const json_t *use)
{
    const json_t *transform = gltf_get(use, "extensions/KHR_texture_transform");
    double offset[2] = {0}, scale[2] = {1, 1}, angle = gltf_number(transform, "rotation", 0);
    gltf_numbers(transform, "offset", offset, 2);
    gltf_numbers(transform, "scale", scale, 2);
    return (struct mapping){NONE,
                            gltf_size(json_object_get(transform, "texCoord") ? transform : use, "texCoord"),
                            {{cos(angle) * scale[0], sin(angle) * scale[1], offset[0]},
                             {-sin(angle) * scale[0], cos(angle) * scale[1], offset[1]}}};
}

/* A BTDF whose image is missing goes by its factors. Version 1.0.0 never asked for those images, and its archives must
 * open. */
static bool set_maps(struct palette *palette, const struct recipe *recipe, struct look *look, struct error *error)
{
    const bool needed[LOOK_MAPS] = {[MAP_BASE] = !look->albedo_given || recipe->alpha_mode != ALPHA_OPAQUE,
                                    [MAP_EMISSION] = largest(look->material.emission) > 0,
                                    [MAP_TRANSMISSION] = look->material.transmission > 0,
                                    [MAP_KINDS + BTDF_COLOUR_MAP] = look->btdf.factor > 0,
                                    [MAP_KINDS + BTDF_FACTOR_MAP] = look->btdf.factor > 0};
    for (int kind = 0; kind < LOOK_MAPS; kind++) {
        look->mappings[kind] = read_mapping(recipe->textures[kind]);
        if (!needed[kind] || !recipe->textures[kind])
            continue;
        const json_t *texture = gltf_follow(palette->document, "textures", recipe->textures[kind], "index");
        const json_t *sampler = gltf_follow(palette->document, "samplers", texture, "sampler");
        *map_of(look, kind) = (struct map){.wrap_u = wrap_of(sampler, "wrapS"),
                                           .wrap_v = wrap_of(sampler, "wrapT"),
                                           .nearest = gltf_size(sampler, "magFilter") == FILTER_NEAREST};
        struct error fault;
        if (palette_want_image(palette, texture, kind == MAP_BASE && look->albedo_given, look->name,
                               &look->mappings[kind].image, kind < MAP_KINDS ? error : &fault))
            continue;
        if (kind < MAP_KINDS)
            return false;
        warn(palette->warnings, "diffuse transmission is baked without a texture: %s", fault.message);
    }
    return true;
}

static bool read_look(struct palette *palette, struct look *look, const struct job *job, struct error *error)
{
    size_t index = look - palette->looks;
    const json_t *json = gltf_item(palette->document, "materials", index);
    look->name = material_name(palette->document, index);
    struct recipe recipe = read_recipe(json);
    struct material_rule rule = material_rule_of(palette->document, index, job);
    apply_rule(&rule, &recipe, look);
    const char *missing = gltf_text(json, "extras/" EXTRA_MISSING, NULL);
    if (missing && !look->albedo_given)
        return fail(error,
                    "%s: material '%s' needs '%.200s', which is missing or is no .mtl file with materials in UTF-8; "
                    "put it there, or give the material's `albedo` in `materials`",
                    palette->document->path, look->name, missing);
    look->vertex_colours = recipe.vertex_colours ? recipe.vertex_colours == CHOICE_ON : !look->albedo_given;
    look->vertex_alpha = recipe.vertex_colours != CHOICE_OFF && recipe.alpha_mode != ALPHA_OPAQUE;
    set_factors(json, &recipe, isnan(job->emission_scale) ? 1 : job->emission_scale, &look->material);
    set_btdf(&recipe, look);
    return set_maps(palette, &recipe, look, error);
}

static void place_maps(const struct palette *palette, struct look *look)
{
    look->least_alpha = 1;
    for (int kind = 0; kind < LOOK_MAPS; kind++) {
        if (look->mappings[kind].image == NONE)
            continue;
        const struct palette_image *image = &palette->images[look->mappings[kind].image];
        map_of(look, kind)->first_pixel = image->print.first_pixel;
        map_of(look, kind)->width = image->picture.width;
        map_of(look, kind)->height = image->picture.height;
        look->material.flags |= MATERIAL_HAS_ATTRIBUTES;
        if (kind == MAP_BASE)
            look->least_alpha = image->print.least_alpha / 255.0f;
    }
}

static void warn_of_idle_rules(const struct palette *palette, const struct job *job, struct warnings *warnings)
{
    bool *used = allocate(job->material_count, sizeof *used);
    for (const struct look *look = palette->looks; look < palette->looks + palette->look_count; look++) {
        size_t count = 0;
        uint32_t *fitting = look->name ? patterns_matching(&job->material_patterns, look->name, &count) : NULL;
        for (size_t i = 0; i < count; i++)
            used[fitting[i]] = true;
        free(fitting);
    }
    for (size_t rule = 0; rule < job->material_count; rule++)
        if (!used[rule])
            warn(warnings, "the rule in `materials` for '%s' fits no material that is baked",
                 job->materials[rule].match);
    free(used);
}

struct look *palette_look(const struct palette *palette, const struct primitive *primitive)
{
    double last = (double)palette->look_count - 1;
    return &palette->looks[(size_t)gltf_number(primitive_json(palette->document, primitive), "material", last)];
}

bool palette_build(const struct document *document, const struct model *model, const struct job *job,
                   struct palette *palette, struct scene *scene, struct texture_cache *texture_cache,
                   struct warnings *warnings, struct error *error)
{
    size_t looks = gltf_count(document, "materials") + 1, slots = 2 * gltf_count(document, "images");
    *palette =
        (struct palette){.document = document,
                         .texture_cache = texture_cache,
                         .warnings = warnings,
                         .looks = allocate(looks, sizeof(struct look)),
                         .images = allocate(slots, sizeof(struct palette_image)),
                         .look_count = looks,
                         .image_of_source = memset(allocate(slots, sizeof(uint32_t)), 0xff, slots * sizeof(uint32_t))};
    for (size_t i = 0; i < model->primitive_count; i++) {
        struct look *look = palette_look(palette, &model->primitives[i]);
        if (!look->name && !read_look(palette, look, job, error))
            return false;
    }
    if (!palette_decode_images(palette, scene, error))
        return false;
    struct name_list solid = {0};
    for (struct look *look = palette->looks; look < palette->looks + looks; look++) {
        if (!look->name)
            continue;
        place_maps(palette, look);
        if (look->least_alpha < 0.5f && !look->alpha_given
            && !(look->material.flags & (MATERIAL_MASK | MATERIAL_BLEND)))
            name_list_add(&solid, look->name);
    }
    name_list_warn(&solid, warnings, "materials that are opaque, though their texture has alpha",
                   "if they are cut-outs, give them `alpha_mode: mask` in `materials`");
    warn_of_idle_rules(palette, job, warnings);
    return true;
}

void palette_free(struct palette *palette)
{
    for (size_t i = 0; i < palette->look_count; i++)
        free(palette->looks[i].name);
    for (size_t i = 0; i < palette->image_count; i++) {
        free(palette->images[i].name);
        free(palette->images[i].picture.pixels);
        free(palette->images[i].fault);
    }
    free(palette->looks);
    free(palette->images);
    free(palette->image_of_source);
    *palette = (struct palette){0};
}

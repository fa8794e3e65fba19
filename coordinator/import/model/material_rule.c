#include "coordinator/import/model/material_rule.h"

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/model/selection.h"

/* The albedo with which Blender shows an object that has no material. Its exporter leaves that to glTF's default,
 * which is pure white. */
#define BLENDER_GREY 0.8

char *material_name(const struct document *document, size_t index)
{
    const json_t *material = gltf_item(document, "materials", index);
    const char *name = material ? gltf_text(material, "name", NULL) : "default";
    return name ? text_format("%s", name) : text_format("material %zu", index);
}

size_t material_of_primitive(const struct document *document, const json_t *primitive)
{
    return (size_t)gltf_number(primitive, "material", (double)gltf_count(document, "materials"));
}

json_t *material_copy(const struct document *document, size_t index)
{
    json_t *copy = index < gltf_count(document, "materials") ? json_deep_copy(gltf_item(document, "materials", index))
                   : gltf_is_from_blender(document)
                       ? json_pack("{s{s[ffff]}}", "pbrMetallicRoughness", "baseColorFactor", BLENDER_GREY,
                                   BLENDER_GREY, BLENDER_GREY, 1.0)
                       : json_object();
    char *name = material_name(document, index);
    json_object_set_new(copy, "name", json_text(name));
    free(name);
    return copy;
}

static bool lists_rule(const json_t *material, size_t rule)
{
    const json_t *number;
    size_t i;
    json_array_foreach (json_object_get(material, KEY_RULES), i, number)
        if ((size_t)json_integer_value(number) == rule)
            return true;
    return false;
}

static void overlay(struct material_rule *rule, const struct material_rule *over)
{
    numbers_overlay(rule->albedo, over->albedo, 3);
    numbers_overlay(rule->emission, over->emission, 3);
    numbers_overlay(&rule->transmission, &over->transmission, 1);
    numbers_overlay(&rule->bounce_scale, &over->bounce_scale, 1);
    numbers_overlay(&rule->alpha, &over->alpha, 1);
    if (over->alpha_mode != NONE)
        rule->alpha_mode = over->alpha_mode;
    else if (!isnan(over->alpha) && rule->alpha_mode == ALPHA_OPAQUE)
        rule->alpha_mode = ALPHA_BLEND;
    rule->group = over->group ? over->group : rule->group;
    rule->vertex_colours = over->vertex_colours ? over->vertex_colours : rule->vertex_colours;
}

struct material_rule material_rule_of(const struct document *document, size_t index, const struct job *job)
{
    double clay = job->override_albedo;
    if (!isnan(clay))
        return (struct material_rule){.albedo = {clay, clay, clay},
                                      .alpha = 1,
                                      .bounce_scale = 1,
                                      .alpha_mode = ALPHA_OPAQUE,
                                      .vertex_colours = CHOICE_OFF};
    struct material_rule rule = material_rule_default();
    char *name = material_name(document, index);
    size_t count;
    uint32_t *matches = patterns_matching(&job->material_patterns, name, &count);
    for (size_t i = 0; i < count; i++)
        if (!material_rule_is_limited(&job->materials[matches[i]])
            || lists_rule(gltf_item(document, "materials", index), matches[i]))
            overlay(&rule, &job->materials[matches[i]]);
    free(matches);
    free(name);
    if (isnan(rule.albedo[0]) && index == gltf_count(document, "materials") && gltf_is_from_blender(document)) {
        rule.albedo[0] = rule.albedo[1] = rule.albedo[2] = BLENDER_GREY;
        rule.vertex_colours = rule.vertex_colours ? rule.vertex_colours : CHOICE_ON;
    }
    return rule;
}

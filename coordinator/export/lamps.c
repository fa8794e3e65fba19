#include "coordinator/export/lamps.h"

#include <string.h>

#include "common/name_list.h"
#include "coordinator/import/gltf/gltf.h"

#define PUNCTUAL "KHR_lights_punctual"

static void attach(json_t *root, json_t *node, json_t *lamp)
{
    gltf_extend(root, root, PUNCTUAL, json_object());
    gltf_extend(root, node, PUNCTUAL,
                json_pack("{sI}", "light", gltf_append(gltf_extension(root, PUNCTUAL), "lights", lamp)));
}

static void remove_baked_lamps(const struct baked_scene *baked, struct document *output)
{
    json_t *root = output->root, *lamps = gltf_get(baked->document->root, "extensions/" PUNCTUAL "/lights"), *node;
    for (size_t i = 0; i < baked->model->lamp_count; i++)
        gltf_remove_extension(gltf_entry(root, "nodes", baked->model->lamps[i].node), PUNCTUAL);
    if (gltf_uses(root, "KHR_animation_pointer"))
        return; /* An animation may refer to a lamp by its index, so the list must stay. */
    gltf_remove_extension(root, PUNCTUAL);
    gltf_retire_extension(output, PUNCTUAL);
    size_t i;
    json_array_foreach (json_object_get(root, "nodes"), i, node) {
        json_t *index = json_object_get(gltf_extension(node, PUNCTUAL), "light");
        if (index)
            attach(root, node, json_deep_copy(json_array_get(lamps, json_integer_value(index))));
    }
}

/* The factor from its intensity to candela along its axis. */
static float light_area(const struct light *light)
{
    return light->type == LIGHT_RECT   ? light->size.x * light->size.y
           : light->type == LIGHT_DISC ? PI * square(light->radius)
                                       : 1;
}

/* glTF has no area lamps, so those become spots as wide as their spread. */
static json_t *lamp_of(const struct light *light)
{
    static const char *const types[] = {"directional", "point", "spot", "spot", "spot"};
    float strength = largest(light->intensity);
    vec3 colour = {light->intensity.x / strength, light->intensity.y / strength, light->intensity.z / strength};
    json_t *lamp = json_pack("{ss sf so so*}", "type", types[light->type], "intensity", strength * light_area(light),
                             "color", gltf_triple(colour), "range", light->range > 0 ? json_real(light->range) : NULL);
    double outer = fmin(fmax(acosf(light->cos_outer), 1e-3), 1.5707);
    double inner = light->type == LIGHT_SPOT ? fmin(acosf(light->cos_inner), outer - 1e-4) : 0;
    if (light->type != LIGHT_SUN && light->type != LIGHT_POINT)
        json_object_set_new(lamp, "spot", json_pack("{sf sf}", "innerConeAngle", inner, "outerConeAngle", outer));
    return lamp;
}

/* Returns the shortest rotation from -Z, along which a glTF lamp shines, to `direction`. */
static json_t *rotation_of(vec3 direction)
{
    double x = direction.y, y = -direction.x, w = 1.0 - direction.z, length = sqrt(x * x + y * y + w * w);
    return length > 1e-4 ? json_pack("[ffif]", x / length, y / length, 0, w / length) : json_pack("[iiii]", 0, 1, 0, 0);
}

/* Adds a node for a lamp whose position or direction no node of the scene has. */
static json_int_t add_node(const struct model *model, const struct light *light, json_t *root)
{
    json_t *node = json_pack("{so}", "rotation", rotation_of(light->direction));
    for (uint32_t axis = 0; axis < 3; axis++)
        gltf_append(node, "translation", json_real(model->origin[axis] + component(light->position, axis)));
    json_int_t index = gltf_append(root, "nodes", node);
    gltf_append(gltf_entry(root, "scenes", gltf_size(root, "scene")), "nodes", json_integer(index));
    return index;
}

static json_t *file_name(const char *path)
{
    return path ? json_text(basename(path)) : NULL;
}

static void add_lamp(const struct model *model, const struct lamp *lamp, const struct light *light, json_t *root,
                     json_t *lights)
{
    uint32_t channel = light->mask_channel < DRAWN_EVERYWHERE ? light->mask_channel : NONE;
    json_t *entry =
        json_pack("{sb so*}", "baked", channel == NONE, "channel", channel == NONE ? NULL : json_integer(channel));
    json_int_t index = lamp->node != NONE && !lamp->moved && !lamp->ies ? lamp->node : add_node(model, light, root);
    json_t *node = gltf_entry(root, "nodes", index);
    if (light->range > 0) /* Bevy's importer does not tell a lamp with no range from one of 20 m. */
        json_object_set_new(entry, "range", json_real(light->range));
    gltf_merge(node, json_pack("{so}", "extras", json_copy(entry)));
    if (!json_object_get(node, "name"))
        json_object_set_new(node, "name", json_sprintf("lamp_%lld", index));
    attach(root, node, lamp_of(light));
    gltf_merge(entry, json_pack("{sI sO so* so*}", "node", index, "name", json_object_get(node, "name"), "ies",
                                file_name(lamp->ies), "cookie", file_name(lamp->cookie)));
    json_array_append_new(lights, entry);
}

/* The archive's lights are approximated by plain_lamp. */
static void add_lamps(const struct export_settings *settings, json_t *root, json_t *lights)
{
    const struct model *model = settings->baked->model;
    const struct scene *scene = settings->groups ? settings->baked->unmixed : settings->baked->scene;
    uint32_t *lamps = model_lamps_of_lights(model, scene);
    struct name_list plain = {0}, linked = {0};
    for (size_t i = 0; i < scene->light_count && lamps[i] != NONE; i++) {
        const struct lamp *lamp = &model->lamps[lamps[i]];
        const struct light *light = &scene->lights[i];
        if (!(largest(light->intensity) > 0) || (light->mask_channel >= DRAWN_EVERYWHERE && !settings->keep_lights))
            continue;
        add_lamp(model, lamp, light, root, lights);
        if (settings->groups)
            json_object_set_new(json_array_get(lights, json_array_size(lights) - 1), "group",
                                json_text(settings->baked->job->groups[lamp->group]));
        if (lamp->ies || lamp->cookie)
            name_list_add(&plain, lamp->name);
        if (is_linked(lamp->links))
            name_list_add(&linked, lamp->name);
    }
    free(lamps);
    struct warnings warnings = {0};
    name_list_warn(&plain, &warnings,
                   "glTF has no IES profiles or cookies, so plain lamps of the same power stand in for",
                   "the manifest names their files, for an engine that takes them");
    name_list_warn(&linked, &warnings, "glTF has no light linking or shadow linking, so these lamps lose theirs",
                   "a shadowmask keeps both for lightmapped objects; for others, set them in the engine");
    warnings_free(&warnings);
}

void lamps_export(const struct export_settings *settings, struct document *output, json_t *lights)
{
    json_t *root = output->root;
    if (settings->ready) {
        remove_baked_lamps(settings->baked, output);
        add_lamps(settings, root, lights);
    }
    size_t i;
    json_t *lamp;
    json_array_foreach (json_object_get(gltf_extension(root, PUNCTUAL), "lights"), i, lamp)
        if (settings->exposure != 1)
            json_object_set_new(lamp, "intensity", json_real(settings->exposure * gltf_number(lamp, "intensity", 1)));
}

/* Merges the scene's lamps and the job's into one list. */
#include <assert.h>
#include <string.h>

#include "common/name_list.h"
#include "coordinator/import/model/atmosphere.h"
#include "coordinator/import/model/black_body.h"
#include "coordinator/import/model/links.h"
#include "coordinator/import/model/shadowmask.h"
#include "coordinator/job/light_groups.h"

#define SUN_DIAMETER (0.53 * M_PI / 180)
#define HOLDER_SUFFIX "_Orientation"

/* A lamp in the job's terms, in the space of the file. */
struct pending_lamp {
    struct job_light light;
    uint32_t node; /* whose own lamp it is, or NONE */
    size_t entry;  /* in the job's list, for one that no node places */
    bool moved;
    bool of_sky; /* It is the sun of a physical sky, which `entry` then numbers. */
};

struct lamp_list {
    const struct hierarchy *hierarchy;
    struct pending_lamp *items;
    size_t count;
    uint32_t *of_node; /* for each node, the index of its own lamp, or NONE */
    struct error *error;
};

static struct job_light light_at(const struct node *node)
{
    struct job_light light = job_light_default();
    light.node = node->name;
    for (int axis = 0; axis < 3; axis++) {
        light.position[axis] = node->world.rows[axis][3];
        light.direction[axis] = -node->world.rows[axis][2];
        light.up[axis] = node->world.rows[axis][1];
    }
    return light;
}

static bool add_pending(struct lamp_list *lamps, struct pending_lamp pending)
{
    if (lamps->count == MAX_LIGHTS)
        return fail(lamps->error, "%s: has over %d lights with the job's, which is the limit",
                    lamps->hierarchy->document->path, MAX_LIGHTS);
    APPEND(lamps->items, lamps->count, pending);
    return true;
}

static bool add_own_lamp(struct lamp_list *lamps, uint32_t index, const json_t *lamp)
{
    const struct node *node = &lamps->hierarchy->nodes[index];
    const char *type = gltf_text(lamp, "type", "");
    struct job_light light = light_at(node);
    light.type = strcmp(type, "directional") == 0 ? LIGHT_SUN
                 : strcmp(type, "point") == 0     ? LIGHT_POINT
                 : strcmp(type, "spot") == 0      ? LIGHT_SPOT
                                                  : NONE;
    if (light.type == NONE)
        return fail(lamps->error, "%s: the lamp of node '%s' is of type '%s', which glTF does not have",
                    lamps->hierarchy->document->path, node->name, type);
    gltf_numbers(lamp, "color", light.colour, 3);
    light.intensity = gltf_number(lamp, "intensity", 1);
    light.range = gltf_number(lamp, "range", 0);
    light.angle = 0;
    light.inner_angle = gltf_number(lamp, "spot/innerConeAngle", NAN);
    light.outer_angle = gltf_number(lamp, "spot/outerConeAngle", NAN);
    lamps->of_node[index] = lamps->count;
    return add_pending(lamps, (struct pending_lamp){light, .node = index});
}

static void overlay(struct job_light *light, const struct job_light *over)
{
    light->type = over->type == NONE ? light->type : over->type;
    light->intensity = over->ies ? 1 : light->intensity;
    light->ies = over->ies ? over->ies : light->ies;
    light->cookie = over->cookie ? over->cookie : light->cookie;
    light->group = over->group ? over->group : light->group;
    light->mixed = over->mixed ? over->mixed : light->mixed;
    light->shadow = over->shadow ? over->shadow : light->shadow;
    job_links_overlay(&light->links, &over->links);
    light->direct = over->direct ? over->direct : light->direct;
    numbers_overlay(&light->intensity, &over->intensity, 1);
    numbers_overlay(light->colour, over->colour, 3);
    numbers_overlay(&light->temperature, &over->temperature, 1);
    numbers_overlay(&light->bounce_scale, &over->bounce_scale, 1);
    numbers_overlay(light->position, over->position, 3);
    numbers_overlay(light->direction, over->direction, 3);
    numbers_overlay(light->up, over->up, 3);
    numbers_overlay(light->size, over->size, 2);
    numbers_overlay(&light->radius, &over->radius, 1);
    numbers_overlay(&light->range, &over->range, 1);
    numbers_overlay(&light->decay, &over->decay, 1);
    numbers_overlay(&light->angle, &over->angle, 1);
    numbers_overlay(&light->spread, &over->spread, 1);
    numbers_overlay(&light->inner_angle, &over->inner_angle, 1);
    numbers_overlay(&light->outer_angle, &over->outer_angle, 1);
}

/* Returns the node that holds a node's lamp. Some versions of Blender's exporter put the lamp on a child, to rotate
 * it. */
static const struct node *lamp_holder(const struct hierarchy *hierarchy, const struct node *node)
{
    const json_t *child;
    size_t i, length = strlen(node->name);
    json_array_foreach (json_object_get(node->json, "children"), i, child) {
        const char *name = hierarchy_node(hierarchy, child)->name;
        if (strncmp(name, node->name, length) == 0 && strcmp(name + length, HOLDER_SUFFIX) == 0)
            return hierarchy_node(hierarchy, child);
    }
    return node;
}

/* Returns whether the node is the lamp holder of a parent that matches too, and so is handled through that
 * parent. */
static bool holds_for_a_match(const struct hierarchy *hierarchy, const struct node *node, const char *pattern)
{
    const struct node *parent = node->parent == NONE ? NULL : &hierarchy->nodes[node->parent];
    return parent && strstr(node->name, HOLDER_SUFFIX) && name_matches(pattern, parent->name)
           && lamp_holder(hierarchy, parent) == node;
}

static bool have_one_unit(uint32_t type, uint32_t other)
{
    static const char units[] = {
        [LIGHT_SUN] = 'x', [LIGHT_POINT] = 'c', [LIGHT_SPOT] = 'c', [LIGHT_RECT] = 'n', [LIGHT_DISC] = 'n'};
    return type != NONE && units[type] == units[other];
}

static bool change_or_add(struct lamp_list *lamps, const struct node *node, const struct job_light *given)
{
    uint32_t own = lamps->of_node[node - lamps->hierarchy->nodes];
    struct job_light added = light_at(node), *light = own == NONE ? &added : &lamps->items[own].light;
    uint32_t type = given->type == NONE ? light->type : given->type;
    if (isnan(given->intensity) && !given->ies && !have_one_unit(light->type, type))
        return fail(lamps->error, "needs its 'intensity', since node '%s' has no lamp of that kind", node->name);
    if (given->type == NONE && !job_light_fits(given, type, lamps->error))
        return false;
    overlay(light, given);
    if (own != NONE)
        lamps->items[own].moved |= !isnan(given->position[0]) || !isnan(given->direction[0]);
    return own != NONE || add_pending(lamps, (struct pending_lamp){added, .node = NONE});
}

/* A job's light with no type only changes existing lamps, and skips matching nodes that have none. */
static bool place_at_nodes(struct lamp_list *lamps, const struct job_light *given)
{
    json_t *found = hierarchy_find(lamps->hierarchy, given->node), *index;
    size_t i, matches = 0;
    bool placed = true;
    json_array_foreach (found, i, index) {
        const struct node *named = hierarchy_node(lamps->hierarchy, index),
                          *node = lamp_holder(lamps->hierarchy, named);
        if ((given->type == NONE && !gltf_get(node->json, NODE_LAMP))
            || holds_for_a_match(lamps->hierarchy, named, given->node))
            continue;
        matches++;
        placed = placed && (!node_is_baked(node) || change_or_add(lamps, node, given));
    }
    if (!matches)
        placed = json_array_size(found)
                     ? fail(lamps->error, "needs its 'type', since node '%s' has no lamp", given->node)
                     : fail(lamps->error, "no node of the scene is named '%s'", given->node);
    json_decref(found);
    return placed;
}

static double given_or(double given, double otherwise)
{
    return isnan(given) ? otherwise : given;
}

static struct job_light sun_of_sky(const struct job_environment *sky)
{
    vec3 towards = sun_position(sky), lux = atmosphere_sunlight(towards, sky->physical.haze);
    struct job_light sun = job_light_default();
    sun.type = LIGHT_SUN, sun.group = sky->group, sun.mixed = sky->physical.mixed;
    sun.intensity = given_or(sky->intensity, 1);
    for (int i = 0; i < 3; i++) {
        sun.direction[i] = -component(towards, i);
        sun.colour[i] = component(lux, i) * (isnan(sky->colour[0]) ? 1 : sky->colour[i]);
    }
    return sun;
}

static bool gather(struct lamp_list *lamps, const struct job *job, uint64_t *own_count)
{
    const struct hierarchy *hierarchy = lamps->hierarchy;
    for (uint32_t i = 0; i < hierarchy->count; i++) {
        const struct node *node = &hierarchy->nodes[i];
        const json_t *lamp = gltf_follow(hierarchy->document, NODE_LAMP "s", node->json, NODE_LAMP);
        lamps->of_node[i] = NONE;
        *own_count += lamp && node->in_scene;
        if (lamp && node_is_baked(node) && !add_own_lamp(lamps, i, lamp))
            return false;
    }
    for (size_t i = 0; i < job->light_count; i++) {
        const struct job_light *light = &job->lights[i];
        if (!(light->node ? place_at_nodes(lamps, light)
                          : add_pending(lamps, (struct pending_lamp){*light, NONE, .entry = i})))
            return fail(lamps->error, "%s: lights.%zu: %s", job->path, i, lamps->error->message);
    }
    for (size_t i = 0; i < job->environment_count; i++)
        if (physical_sky_is_given(&job->environments[i].physical)
            && !add_pending(lamps, (struct pending_lamp){sun_of_sky(&job->environments[i]), NONE, i, .of_sky = true}))
            return false;
    return true;
}

/* If `up` is not given or is parallel to the direction, it uses the up vector that a camera would. */
static void set_orientation(const struct job_light *given, struct light *light)
{
    light->direction = unit_vector(given->direction);
    if (dot3(light->direction, light->direction) == 0)
        light->direction = (vec3){0, -1, 0};
    vec3 across = cross3(light->direction, unit_vector(given->up));
    if (length3(across) < 1e-4f)
        across = view_frame((struct view){.target = light->direction}).x;
    light->across = normalised(plus_scaled(across, light->direction, -dot3(across, light->direction)));
}

/* Only the fields that the type uses are set, so that equal lights have equal bytes and hashes. */
static struct light light_of(const struct model *model, const struct job_light *given)
{
    assert(given->type <= LIGHT_DISC);
    struct light light = {.type = given->type, .mask_channel = given->mixed == CHOICE_ON ? 0 : NONE};
    if (given->mixed != CHOICE_ON && given->direct != DIRECT_ALL)
        light.mask_channel = given->direct == DIRECT_NONE ? DRAWN_EVERYWHERE : DRAWN_OFF_LIGHTMAPS;
    float channels[3];
    double tint[3] = {1, 1, 1};
    if (!isnan(given->temperature))
        black_body_colour(given->temperature, tint);
    for (int i = 0; i < 3; i++) {
        double colour = tint[i] * (isnan(given->colour[0]) ? 1 : given->colour[i]);
        channels[i] = (float)fmin(fmax(colour, 0) * fmax(given_or(given->intensity, 1), 0), BRIGHTEST);
    }
    light.intensity = (vec3){channels[0], channels[1], channels[2]};
    set_orientation(given, &light);
    if (light.type == LIGHT_SUN) {
        light.radius = (float)(given_or(given->angle, SUN_DIAMETER) / 2);
        return light;
    }
    light.position = model_point(model, given->position);
    if (light.type == LIGHT_RECT)
        light.size = (vec2){given->size[0], given->size[1]};
    else
        light.radius = (float)given_or(given->radius, 0);
    if (light.type == LIGHT_POINT || light.type == LIGHT_SPOT)
        light.range = (float)fmin(fmax(given->range, 0), FARTHEST);
    if ((light.type == LIGHT_POINT || light.type == LIGHT_SPOT) && !isnan(given->decay))
        light.size = (vec2){1, (float)given->decay};
    if ((light.type == LIGHT_RECT || light.type == LIGHT_DISC) && given->spread < M_PI - 1e-6)
        light.cos_outer = (float)cos(given->spread / 2);
    if (light.type == LIGHT_SPOT) {
        double outer = fmin(fmax(given_or(given->outer_angle, fmax(M_PI / 4, given->inner_angle)), 0), M_PI / 2);
        light.cos_outer = (float)cos(outer);
        light.cos_inner = (float)cos(fmin(fmax(given->inner_angle, 0), outer));
    }
    return light;
}

static bool check_lamp(const struct lamp *lamp, const struct job *job, struct error *error)
{
    if (!(length3(lamp->light.position) <= 4 * FARTHEST))
        return fail(error, "%s: the lamp '%s' lies beyond %g units from the origin", job->path, lamp->name, FARTHEST);
    if (lamp->light.type == LIGHT_DISC && lamp->light.radius == 0)
        return fail(error, "%s: the disc '%s' has a radius of 0; give it one, or make it a spot", job->path,
                    lamp->name);
    if (lamp->cookie && lamp->light.cos_outer < 0.01f)
        return fail(error, "%s: the cookie %s needs a spot whose outer_angle is at most 89", job->path, lamp->cookie);
    return true;
}

bool lamps_place(struct linker *linker, const struct job *job)
{
    const struct hierarchy *hierarchy = linker->hierarchy;
    struct model *model = linker->model;
    struct warnings *warnings = linker->warnings;
    struct error *error = linker->error;
    struct lamp_list lamps = {hierarchy, .items = allocate(1, sizeof(struct pending_lamp)),
                              .of_node = allocate(hierarchy->count, sizeof(uint32_t)), .error = error};
    struct name_list negative = {0};
    bool placed = gather(&lamps, job, &model->light_count);
    model->lamps = allocate(lamps.count, sizeof *model->lamps);
    for (size_t i = 0; placed && i < lamps.count; i++) {
        const struct job_light *light = &lamps.items[i].light;
        char *name =
            light->node ? text_format("%s", light->node)
                        : text_format("%s.%zu", lamps.items[i].of_sky ? "environment" : "lights", lamps.items[i].entry);
        model->lamps[model->lamp_count++] = (struct lamp){lamps.items[i].node,
                                                          name,
                                                          light_of(model, light),
                                                          light->ies,
                                                          light->cookie,
                                                          lamps.items[i].moved,
                                                          (float)given_or(light->bounce_scale, 1),
                                                          .group = job_group_index(job, light->group)};
        placed =
            check_lamp(&model->lamps[i], job, error) && links_resolve(linker, &light->links, &model->lamps[i].links);
        if (light->shadow == CHOICE_OFF)
            model->lamps[i].links.blockers = NO_SURFACES;
        if (light->intensity < 0)
            name_list_add(&negative, name);
    }
    name_list_warn(&negative, warnings, "lamps of negative intensity give no light", "nothing real takes light away");
    free(lamps.items);
    free(lamps.of_node);
    return placed && shadowmask_assign(model->lamps, model->lamp_count, job, warnings, error);
}

/* The lights are the lamps in the same order, without the dark ones. A profile's tilt may darken a lamp too, so their
 * places are compared. */
uint32_t *model_lamps_of_lights(const struct model *model, const struct scene *scene)
{
    uint32_t *lamps = allocate(scene->light_count, sizeof *lamps), next = 0;
    for (size_t i = 0; i < model->lamp_count && next < scene->light_count; i++) {
        const struct light *light = &model->lamps[i].light;
        if (largest(light->intensity) > 0 && !(length3(minus(scene->lights[next].position, light->position)) > 0))
            lamps[next++] = i;
    }
    while (next < scene->light_count)
        lamps[next++] = NONE;
    return lamps;
}

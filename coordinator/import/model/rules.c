/* Applies the `objects` rules, and the defaults for nodes that have none. */
#include <fnmatch.h>

#include "common/name_list.h"
#include "coordinator/import/model/primitive.h"
#include "coordinator/import/model/selection.h"

/* Why a node is left out by default. If that would leave nothing to bake, the reasons are waived in this order. */
enum reason { REASON_NONE, REASON_MOVES, REASON_COLLIDER, REASON_HIDDEN, REASONS };

static void overlay(struct object_rule *rule, const struct object_rule *over)
{
    rule->bake = over->bake ? over->bake : rule->bake;
    rule->lightmap = over->lightmap ? over->lightmap : rule->lightmap;
    rule->cast = over->cast ? over->cast : rule->cast;
    rule->shadow = over->shadow ? over->shadow : rule->shadow;
    job_links_overlay(&rule->links, &over->links);
    rule->lod_of = over->lod_of ? over->lod_of : rule->lod_of;
    rule->page = over->page ? over->page : rule->page;
    rule->priority = isnan(over->priority) ? rule->priority : over->priority;
    rule->texel_scale = isnan(over->texel_scale) ? rule->texel_scale : over->texel_scale;
    rule->uvs = over->uvs == NONE ? rule->uvs : over->uvs;
}

struct object_rule rule_of_primitive(const struct job *job, const struct node *node, const json_t *primitive)
{
    struct object_rule rule = node->rule;
    const json_t *number;
    size_t i;
    json_array_foreach (json_object_get(primitive, KEY_RULES), i, number)
        if ((size_t)json_integer_value(number) < job->object_count)
            overlay(&rule, &job->objects[json_integer_value(number)]);
    return rule;
}

static bool apply_extras(struct hierarchy *hierarchy, struct node *node, struct error *error)
{
    if (node->parent != NONE)
        node->rule = hierarchy->nodes[node->parent].rule;
    const json_t *extras = gltf_get(node->json, "extras/lightfarm");
    if (!extras || !node->in_scene)
        return true;
    struct object_rule own;
    char *source = text_format("%s: extras.lightfarm of node '%s'", hierarchy->document->path, node->name);
    bool read = object_rule_read(extras, source, &own, error);
    free(source);
    if (read)
        overlay(&node->rule, &own);
    return read;
}

static void apply_rule(struct hierarchy *hierarchy, const struct object_rule *rule, struct warnings *warnings)
{
    json_t *found = hierarchy_find(hierarchy, rule->match), *index;
    size_t i, reached = 0;
    json_array_foreach (found, i, index) {
        const struct node *top = hierarchy_node(hierarchy, index);
        for (reached = reached > top->first ? reached : top->first; reached < top->end; reached++)
            overlay(&hierarchy->nodes[hierarchy->order[reached]].rule, rule);
    }
    if (!json_array_size(found))
        warn(warnings, "the rule in `objects` for '%s' fits no node of the scene", rule->match);
    json_decref(found);
}

/* Recognises Unreal's prefixes and Godot's suffixes, the latter also with the number that Blender gives a copy. */
static bool is_collider(const char *name)
{
    return fnmatch("U@(CX|BX|CP|SP)_*", name, FNM_EXTMATCH) == 0
           || fnmatch("*[-_$]?(conv)colonly?(.+([0-9]))", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static enum reason *find_reasons(const struct hierarchy *hierarchy, const bool *moves)
{
    enum reason *reasons = allocate(hierarchy->count, sizeof *reasons);
    for (size_t i = 0; i < hierarchy->count; i++) {
        uint32_t index = hierarchy->order[i];
        const struct node *node = &hierarchy->nodes[index];
        enum reason above = node->parent == NONE ? REASON_NONE : reasons[node->parent];
        if (above == REASON_HIDDEN || json_is_false(gltf_get(node->json, "extensions/KHR_node_visibility/visible")))
            reasons[index] = REASON_HIDDEN;
        else if (above == REASON_COLLIDER || is_collider(node->name))
            reasons[index] = REASON_COLLIDER;
        else if (moves[index])
            reasons[index] = REASON_MOVES;
    }
    return reasons;
}

static bool has_triangles(const struct document *document, const struct node *node)
{
    const json_t *mesh = gltf_follow(document, "meshes", node->json, "mesh"), *primitive;
    size_t i;
    json_array_foreach (json_object_get(mesh, "primitives"), i, primitive)
        if (primitive_triangle_count(document, primitive))
            return true;
    return false;
}

/* Returns the last of the reasons that must be waived for any mesh to be lightmapped. */
static enum reason reason_to_waive(const struct hierarchy *hierarchy, const enum reason *reasons)
{
    enum reason least = REASONS;
    for (size_t i = 0; i < hierarchy->count; i++) {
        const struct node *node = &hierarchy->nodes[i];
        enum reason reason = node->rule.bake == CHOICE_ON ? REASON_NONE : reasons[i];
        if (node_is_baked(node) && node->rule.lightmap != CHOICE_OFF && reason < least
            && has_triangles(hierarchy->document, node))
            least = reason;
    }
    return least == REASONS ? REASON_NONE : least;
}

static void leave_out(struct hierarchy *hierarchy, const enum reason *reasons, struct warnings *warnings)
{
    static const char *const captions[REASONS] = {
        [REASON_MOVES] = "left out of the bake, since a skin or an animation moves them",
        [REASON_COLLIDER] = "left out of the bake, since they are named as colliders",
        [REASON_HIDDEN] = "left out of the bake, since they are hidden"};
    struct name_list names[REASONS] = {0};
    enum reason waived = reason_to_waive(hierarchy, reasons);
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct node *node = &hierarchy->nodes[i];
        if (!node->in_scene || node->rule.bake != CHOICE_AUTO || reasons[i] <= waived)
            continue;
        node->rule.bake = CHOICE_OFF;
        if (json_object_get(node->json, "mesh") || gltf_get(node->json, NODE_LAMP))
            name_list_add(&names[reasons[i]], node->name);
    }
    for (int reason = REASON_MOVES; reason < REASONS; reason++)
        name_list_warn(&names[reason], warnings, captions[reason],
                       "a rule in `objects` with `bake: true` takes one in");
}

bool rules_apply(struct hierarchy *hierarchy, const struct job *job, struct warnings *warnings, struct error *error)
{
    for (size_t i = 0; i < hierarchy->count; i++)
        if (!apply_extras(hierarchy, &hierarchy->nodes[hierarchy->order[i]], error))
            return false;
    hierarchy_match(hierarchy, job);
    for (size_t i = 0; i < job->object_count; i++)
        if (!object_rule_is_limited(&job->objects[i]))
            apply_rule(hierarchy, &job->objects[i], warnings);

    bool *moves = allocate(hierarchy->count, sizeof *moves);
    bool found = motion_find(hierarchy, moves, error);
    if (found) {
        enum reason *reasons = find_reasons(hierarchy, moves);
        leave_out(hierarchy, reasons, warnings);
        free(reasons);
    }
    free(moves);
    return found && lod_pair_levels(hierarchy, error);
}

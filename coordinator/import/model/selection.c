#include "coordinator/import/model/selection.h"

#include <xxhash.h>

#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"
#include "coordinator/import/model/scene_size.h"

/* The rules of `objects` are numbered from 0 here, and those of `materials` after them. */
struct rule_limits {
    const char *nodes, *material; /* patterns, or NULL */
    const struct job_box *box;    /* or NULL */
    bool is_limited;
};

struct rule_list {
    uint32_t *items; /* owned; in rising order */
    size_t count;
};

struct selector {
    const struct job *job;
    struct hierarchy hierarchy;
    struct model scratch; /* has the nodes' names, and the primitives that have been read */
    struct primitive_range {
        size_t first, end;
    } * ranges;                 /* of those, for each mesh */
    struct rule_list *of_nodes; /* the rules whose patterns take each node */
    bool *used;                 /* for each rule */
    struct document *output;
    json_t
        *known; /* the index of each mesh, material and index list that has been added, by a text that describes it */
};

static struct rule_limits limits_of(const struct job *job, size_t number)
{
    if (number < job->object_count) {
        const struct object_rule *rule = &job->objects[number];
        return (struct rule_limits){rule->match, rule->material, job_box_is_given(&rule->box) ? &rule->box : NULL,
                                    object_rule_is_limited(rule)};
    }
    const struct material_rule *rule = &job->materials[number - job->object_count];
    return (struct rule_limits){rule->node, rule->match, job_box_is_given(&rule->box) ? &rule->box : NULL,
                                material_rule_is_limited(rule)};
}

bool job_has_limited_rules(const struct job *job)
{
    for (size_t i = 0; i < job->object_count + job->material_count; i++)
        if (limits_of(job, i).is_limited)
            return true;
    return false;
}

static void add_to_nodes(const struct selector *selector, uint32_t rule, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct rule_list *list = &selector->of_nodes[selector->hierarchy.order[i]];
        bool follows_limited = list->count && rule < selector->job->object_count;
        if ((limits_of(selector->job, rule).is_limited || follows_limited)
            && !(list->count && list->items[list->count - 1] == rule))
            APPEND(list->items, list->count, rule);
    }
}

/* A rule of `objects` that has no limits is listed too if it follows one that has, since it wins over that. */
static void list_rules(const struct selector *selector)
{
    const struct hierarchy *hierarchy = &selector->hierarchy;
    for (uint32_t rule = 0; rule < selector->job->object_count + selector->job->material_count; rule++) {
        struct rule_limits limits = limits_of(selector->job, rule);
        if (!limits.nodes) {
            add_to_nodes(selector, rule, 0, limits.is_limited ? hierarchy->count : 0);
            continue;
        }
        json_t *found = hierarchy_find(hierarchy, limits.nodes), *index;
        size_t i;
        json_array_foreach (found, i, index)
            add_to_nodes(selector, rule, hierarchy_node(hierarchy, index)->first,
                         hierarchy_node(hierarchy, index)->end);
        json_decref(found);
    }
}

static bool box_holds_middle(const struct job_box *box, const struct primitive *primitive, const struct node *node,
                             size_t triangle)
{
    const uint32_t *corners = primitive->corners + 3 * triangle;
    const vec3 *at = primitive->positions;
    double middle[3];
    matrix_apply(node_matrix(node)->rows,
                 interpolate3(at[corners[0]], at[corners[1]], at[corners[2]], (vec2){1.0f / 3, 1.0f / 3}), middle);
    for (int axis = 0; axis < 3; axis++)
        if (!(middle[axis] >= box->low[axis] && middle[axis] <= box->high[axis]))
            return false;
    return true;
}

enum overlap { OVERLAP_NONE, OVERLAP_SOME, OVERLAP_ALL };

static enum overlap overlap_of(const struct job_box *box, const struct triangle_bounds *extent)
{
    bool holds = true;
    for (int axis = 0; axis < 3; axis++) {
        if (extent->high[axis] < box->low[axis] || extent->low[axis] > box->high[axis])
            return OVERLAP_NONE;
        holds &= extent->low[axis] >= box->low[axis] && extent->high[axis] <= box->high[axis];
    }
    return holds ? OVERLAP_ALL : OVERLAP_SOME;
}

/* Triangles of a primitive that the same rules take. */
struct selected_part {
    struct rule_list rules;
    uint32_t *triangles; /* owned; NULL for all */
    size_t count;
};

struct selected_parts {
    struct selected_part *items;
    size_t count;
};

/* Moves the triangles of part `index` that are outside the box to a new part. Returns whether any are left. */
static bool split_part(struct selected_parts *parts, size_t index, const struct job_box *box,
                       const struct primitive *primitive, const struct node *node)
{
    struct selected_part whole = parts->items[index], halves[2] = {0};
    for (size_t i = 0; i < whole.count; i++) {
        uint32_t triangle = whole.triangles ? whole.triangles[i] : i;
        struct selected_part *half = &halves[box_holds_middle(box, primitive, node, triangle)];
        APPEND(half->triangles, half->count, triangle);
    }
    if (!halves[false].count || !halves[true].count) {
        free(halves[halves[true].count > 0].triangles);
        return halves[true].count;
    }
    for (size_t i = 0; i < whole.rules.count; i++)
        APPEND(halves[false].rules.items, halves[false].rules.count, whole.rules.items[i]);
    parts->items[index] = (struct selected_part){whole.rules, halves[true].triangles, halves[true].count};
    APPEND(parts->items, parts->count, halves[false]);
    free(whole.triangles);
    return true;
}

static struct selected_parts divide_primitive(const struct selector *selector, const struct node *node,
                                              const struct primitive *primitive)
{
    const struct document *document = selector->hierarchy.document;
    const struct rule_list *rules = &selector->of_nodes[node - selector->hierarchy.nodes];
    char *material = material_name(document, material_of_primitive(document, primitive_json(document, primitive)));
    struct triangle_bounds extent = bounds_transformed(&primitive->bounds, node_matrix(node)->rows);
    struct selected_parts parts = {0};
    APPEND(parts.items, parts.count, (struct selected_part){.count = primitive->triangle_count});
    for (size_t i = 0; i < rules->count; i++) {
        struct rule_limits limits = limits_of(selector->job, rules->items[i]);
        enum overlap overlap = limits.material && !name_matches(limits.material, material) ? OVERLAP_NONE
                               : limits.box ? overlap_of(limits.box, &extent)
                                            : OVERLAP_ALL;
        for (size_t k = 0, count = parts.count; k < count && overlap != OVERLAP_NONE; k++) {
            if (overlap == OVERLAP_SOME && !split_part(&parts, k, limits.box, primitive, node))
                continue;
            selector->used[rules->items[i]] = true;
            if (limits.is_limited || parts.items[k].rules.count)
                APPEND(parts.items[k].rules.items, parts.items[k].rules.count, rules->items[i]);
        }
    }
    free(material);
    return parts;
}

/* Takes over the reference to `item`, and returns its index in the list. An equal one that was added before is used
 * again, so instances that the rules treat alike still share their mesh. */
static json_t *add_once(const struct selector *selector, const char *list, size_t original, json_t *item)
{
    char *text = json_dumps(item, JSON_COMPACT), *key = text_format("%s %zu %s", list, original, text);
    if (!json_object_get(selector->known, key))
        json_object_set_new_nocheck(selector->known, key,
                                    json_integer(gltf_append(selector->output->root, list, json_incref(item))));
    json_t *index = json_copy(json_object_get(selector->known, key));
    json_decref(item);
    free(key);
    free(text);
    return index;
}

static json_t *indices_of_part(const struct selector *selector, const struct primitive *primitive,
                               const struct selected_part *part)
{
    uint32_t *corners = allocate(part->count, 3 * sizeof *corners);
    for (size_t i = 0; i < 3 * part->count; i++)
        corners[i] = primitive->corners[3 * (size_t)part->triangles[i / 3] + i % 3];
    char *key = text_format("%zu %llx", part->count,
                            (unsigned long long)XXH3_64bits(corners, part->count * 3 * sizeof *corners));
    if (!json_object_get(selector->known, key))
        json_object_set_new(selector->known, key,
                            json_integer(accessor_append_corners(selector->output, corners, 3 * part->count)));
    json_t *index = json_copy(json_object_get(selector->known, key));
    free(key);
    free(corners);
    return index;
}

static json_t *primitive_of_part(const struct selector *selector, const struct primitive *primitive,
                                 const struct selected_part *part)
{
    const struct document *document = selector->hierarchy.document;
    json_t *json = json_deep_copy(primitive_json(document, primitive)), *material = NULL;
    size_t original = material_of_primitive(document, json), objects = selector->job->object_count;
    if (part->triangles) {
        json_object_set_new(json, "indices", indices_of_part(selector, primitive, part));
        json_object_del(json, "mode");
    }
    for (size_t i = 0; i < part->rules.count; i++) {
        uint32_t rule = part->rules.items[i];
        if (rule >= objects && !material)
            material = material_copy(document, original);
        gltf_append(rule < objects ? json : material, KEY_RULES,
                    json_integer((json_int_t)(rule < objects ? rule : rule - objects)));
    }
    if (material
        && original == gltf_count(document, "materials")) /* glTF's default is a metal, which shows no lightmap. */
        gltf_merge(material, json_pack("{s{si}}", "pbrMetallicRoughness", "metallicFactor", 0));
    if (material)
        json_object_set_new(json, "material", add_once(selector, "materials", original, material));
    return json;
}

/* A primitive's first part takes its place, so the others keep their numbers. */
static void rewrite_node(const struct selector *selector, const struct node *node, struct primitive_range range)
{
    size_t original = gltf_size(node->json, "mesh");
    json_t *mesh = NULL;
    for (const struct primitive *primitive = selector->scratch.primitives + range.first; range.first < range.end;
         range.first++, primitive++) {
        struct selected_parts parts = divide_primitive(selector, node, primitive);
        for (size_t i = 0; i < parts.count && parts.items->rules.count; i++) {
            mesh = mesh ? mesh : json_deep_copy(gltf_item(selector->hierarchy.document, "meshes", original));
            json_t *list = json_object_get(mesh, "primitives"),
                   *json = primitive_of_part(selector, primitive, &parts.items[i]);
            if (i)
                json_array_append_new(list, json);
            else
                json_array_set_new(list, primitive->index, json);
        }
        for (size_t i = 0; i < parts.count; i++) {
            free(parts.items[i].rules.items);
            free(parts.items[i].triangles);
        }
        free(parts.items);
    }
    if (mesh)
        json_object_set_new(gltf_item(selector->output, "nodes", node - selector->hierarchy.nodes), "mesh",
                            add_once(selector, "meshes", original, mesh));
}

static bool rewrite_nodes(struct selector *selector, struct error *error)
{
    for (size_t i = 0; i < selector->hierarchy.count; i++) {
        const struct node *node = &selector->hierarchy.nodes[i];
        if (!node->in_scene || !selector->of_nodes[i].count || !json_object_get(node->json, "mesh"))
            continue;
        struct primitive_range posed = {0},
                               *range = node_is_posed(node) ? &posed : &selector->ranges[gltf_size(node->json, "mesh")];
        if (!range->end) {
            range->first = selector->scratch.primitive_count;
            if (!primitives_read(&selector->hierarchy, node, &selector->scratch, error))
                return false;
            for (range->end = range->first; range->end < selector->scratch.primitive_count; range->end++) {
                struct primitive *primitive = &selector->scratch.primitives[range->end];
                primitive->bounds = primitive_extent(primitive, matrix_identity.rows);
            }
        }
        rewrite_node(selector, node, *range);
    }
    return true;
}

/* A copy takes the place of an original that no node uses any more, so that an export does not carry both. */
static void replace_unused_meshes(const struct document *input, struct document *output)
{
    json_t *all = json_incref(json_object_get(output->root, "meshes")), *node;
    size_t originals = gltf_count(input, "meshes"), i;
    uint32_t *numbers = allocate(json_array_size(all), sizeof *numbers); /* the new index plus 1 */
    bool *taken = allocate(originals, sizeof *taken);
    json_t *kept = json_copy(json_object_get(input->root, "meshes"));
    json_array_foreach (json_object_get(output->root, "nodes"), i, node)
        if (json_object_get(node, "mesh") && gltf_size(node, "mesh") < originals)
            taken[gltf_size(node, "mesh")] = true;
    for (i = 0; i < originals; i++)
        json_array_set(kept, i, json_array_get(all, i));
    json_object_set_new(output->root, "meshes", kept);
    json_array_foreach (json_object_get(output->root, "nodes"), i, node) {
        size_t copy = gltf_size(node, "mesh"), original = gltf_size(gltf_item(input, "nodes", i), "mesh");
        if (copy < originals)
            continue;
        if (!numbers[copy] && !taken[original])
            json_array_set(kept, original, json_array_get(all, copy)), numbers[copy] = original + 1;
        else if (!numbers[copy])
            numbers[copy] = gltf_append(output->root, "meshes", json_incref(json_array_get(all, copy))) + 1;
        taken[original] = true;
        gltf_set_size(node, "mesh", numbers[copy] - 1);
    }
    free(taken);
    free(numbers);
    json_decref(all);
}

static void warn_of_unused_rules(const struct selector *selector, struct warnings *warnings)
{
    size_t objects = selector->job->object_count;
    for (size_t i = 0; i < objects + selector->job->material_count; i++)
        if (!selector->used[i] && limits_of(selector->job, i).is_limited)
            warn(warnings, "the rule %s.%zu fits nothing%s; `lightfarm check --objects` lists the names",
                 i < objects ? "objects" : "materials", i < objects ? i : i - objects,
                 limits_of(selector->job, i).box ? ", and a `box` takes the triangles whose middles are in it" : "");
}

bool selection_apply(const struct document *document, const struct job *job, struct document *result,
                     struct warnings *warnings, struct error *error)
{
    *result = document_copy(document);
    size_t nodes = gltf_count(document, "nodes");
    struct selector selector = {job,
                                .ranges = allocate(gltf_count(document, "meshes"), sizeof *selector.ranges),
                                .of_nodes = allocate(nodes, sizeof *selector.of_nodes),
                                .used = allocate(job->object_count + job->material_count, sizeof *selector.used),
                                .output = result,
                                .known = json_object()};
    bool applied = hierarchy_build(document, &selector.scratch, &selector.hierarchy, error)
                   && scene_size_check(&selector.hierarchy, &(uint64_t){0}, error);
    if (applied) {
        hierarchy_match(&selector.hierarchy, job);
        list_rules(&selector);
    }
    applied = applied && rewrite_nodes(&selector, error);
    if (applied) {
        replace_unused_meshes(document, result);
        warn_of_unused_rules(&selector, warnings);
    }
    for (size_t i = 0; i < nodes; i++)
        free(selector.of_nodes[i].items);
    free(selector.of_nodes);
    free(selector.ranges);
    free(selector.used);
    json_decref(selector.known);
    hierarchy_free(&selector.hierarchy);
    model_free(&selector.scratch);
    return applied;
}

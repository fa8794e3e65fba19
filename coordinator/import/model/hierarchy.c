#include "coordinator/import/model/hierarchy.h"

#include <assert.h>
#include <string.h>

struct node *hierarchy_node(const struct hierarchy *hierarchy, const json_t *index)
{
    assert((size_t)json_integer_value(index) < hierarchy->count);
    return &hierarchy->nodes[json_integer_value(index)];
}

static char *make_name(const struct document *document, size_t index)
{
    const json_t *node = gltf_item(document, "nodes", index);
    const char *name = gltf_text(node, "name", gltf_text(gltf_follow(document, "meshes", node, "mesh"), "name", NULL));
    return name ? text_format("%s", name) : text_format("node %zu", index);
}

static bool link_parents(struct hierarchy *hierarchy, struct error *error)
{
    for (uint32_t parent = 0; parent < hierarchy->count; parent++) {
        size_t i;
        const json_t *index;
        json_array_foreach (json_object_get(hierarchy->nodes[parent].json, "children"), i, index) {
            struct node *child = hierarchy_node(hierarchy, index);
            if (child->parent != NONE)
                return fail(error, "%s: node '%s' has two parents; export the scene again", hierarchy->document->path,
                            child->name);
            child->parent = parent;
        }
    }
    return true;
}

/* It uses an explicit stack, since a chain of nodes may be too deep for recursion. */
static bool order_nodes(struct hierarchy *hierarchy, struct error *error)
{
    uint32_t *stack = allocate(hierarchy->count, sizeof *stack), height = 0, placed = 0;
    for (uint32_t i = hierarchy->count; i-- > 0;)
        if (hierarchy->nodes[i].parent == NONE)
            stack[height++] = i;
    while (height) {
        struct node *node = &hierarchy->nodes[hierarchy->order[placed] = stack[--height]];
        node->first = placed++;
        node->end = placed;
        const json_t *children = json_object_get(node->json, "children");
        for (size_t i = json_array_size(children); i-- > 0;)
            stack[height++] = json_integer_value(json_array_get(children, i));
    }
    free(stack);
    for (size_t i = 0; i < hierarchy->count; i++)
        if (!hierarchy->nodes[i].end)
            return fail(error, "%s: node '%s' is in or under a loop of parents; export the scene again",
                        hierarchy->document->path, hierarchy->nodes[i].name);
    while (placed-- > 0) {
        const struct node *node = &hierarchy->nodes[hierarchy->order[placed]];
        if (node->parent != NONE && hierarchy->nodes[node->parent].end < node->end)
            hierarchy->nodes[node->parent].end = node->end;
    }
    return true;
}

/* Computes the world transforms. In a file with no scenes, every node counts as in the scene. */
static void place_nodes(struct hierarchy *hierarchy)
{
    const struct document *document = hierarchy->document;
    const json_t *scene = gltf_item(document, "scenes", gltf_size(document->root, "scene")), *root;
    size_t i;
    json_array_foreach (json_object_get(scene, "nodes"), i, root)
        hierarchy_node(hierarchy, root)->in_scene = true;
    for (i = 0; i < hierarchy->count; i++) {
        struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        node->world = matrix_of_node(node->json);
        node->in_scene |= !scene;
        if (node->parent != NONE) {
            node->world = matrix_product(&hierarchy->nodes[node->parent].world, &node->world);
            node->in_scene |= hierarchy->nodes[node->parent].in_scene;
        }
        if (node->in_scene)
            gltf_append(hierarchy->by_name, node->name, json_integer(hierarchy->order[i]));
    }
}

bool hierarchy_build(const struct document *document, struct model *model, struct hierarchy *hierarchy,
                     struct error *error)
{
    size_t count = model->node_count = gltf_count(document, "nodes");
    model->node_names = allocate(count, sizeof *model->node_names);
    *hierarchy = (struct hierarchy){
        document,     allocate(count, sizeof(struct node)), allocate(count, sizeof(uint32_t)), count, json_object(),
        json_object()};
    for (size_t i = 0; i < count; i++)
        hierarchy->nodes[i] = (struct node){.json = gltf_item(document, "nodes", i),
                                            .name = model->node_names[i] = make_name(document, i),
                                            .parent = NONE,
                                            .rule = object_rule_default()};
    if (!link_parents(hierarchy, error) || !order_nodes(hierarchy, error))
        return false;
    place_nodes(hierarchy);
    return true;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
    free(hierarchy->nodes);
    free(hierarchy->order);
    json_decref(hierarchy->by_name);
    json_decref(hierarchy->by_pattern);
    *hierarchy = (struct hierarchy){0};
}

static void want_pattern(struct hierarchy *hierarchy, struct patterns *patterns, const char *text)
{
    if (!text || json_object_get(hierarchy->by_pattern, text))
        return;
    patterns_add(patterns, text);
    json_object_set_new_nocheck(hierarchy->by_pattern, text, json_array());
}

void hierarchy_match(struct hierarchy *hierarchy, const struct job *job)
{
    struct patterns patterns = {0};
    for (size_t i = 0; i < job->object_count; i++)
        want_pattern(hierarchy, &patterns, job->objects[i].match);
    for (size_t i = 0; i < job->material_count; i++)
        want_pattern(hierarchy, &patterns, job->materials[i].node);
    for (size_t i = 0; i < job->light_count; i++)
        want_pattern(hierarchy, &patterns, job->lights[i].node);
    for (size_t i = 0; patterns.count && i < hierarchy->count; i++) {
        const struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        size_t count = 0;
        uint32_t *matches = node->in_scene ? patterns_matching(&patterns, node->name, &count) : NULL;
        json_t *index = json_integer(hierarchy->order[i]);
        for (size_t k = 0; k < count; k++)
            json_array_append(json_object_get(hierarchy->by_pattern, patterns.texts[matches[k]]), index);
        json_decref(index);
        free(matches);
    }
    patterns_free(&patterns);
}

json_t *hierarchy_find(const struct hierarchy *hierarchy, const char *pattern)
{
    assert(json_object_get(hierarchy->by_pattern, pattern));
    return json_incref(json_object_get(hierarchy->by_pattern, pattern));
}

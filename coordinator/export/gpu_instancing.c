#include "coordinator/export/gpu_instancing.h"

#include "coordinator/import/gltf/gltf.h"

/* Whether the nodes [first, end) still have one mesh, and no lightmaps. */
static bool are_alike(const json_t *root, const bool *lit, size_t first, size_t end)
{
    const json_t *mesh = json_object_get(gltf_entry(root, "nodes", first), "mesh");
    for (size_t i = first; i < end; i++)
        if (lit[i] || !json_equal(json_object_get(gltf_entry(root, "nodes", i), "mesh"), mesh))
            return false;
    return true;
}

static void restore_node(json_t *root, json_t *node, const bool *lit, bool *removed)
{
    const json_t *was = json_object_get(node, KEY_INSTANCING);
    size_t first = gltf_size(was, "first"), count = gltf_size(was, "count"),
           nodes = json_array_size(json_object_get(root, "nodes"));
    if (!count || first > nodes || count > nodes - first || !are_alike(root, lit, first, first + count))
        return;
    const json_t *child = gltf_entry(root, "nodes", first);
    gltf_merge(node, json_pack("{sO* sO*}", "mesh", json_object_get(child, "mesh"), "weights",
                               json_object_get(child, "weights")));
    gltf_extend(root, node, INSTANCING, json_deep_copy(json_object_get(was, "extension")));
    for (size_t i = first; i < first + count; i++)
        removed[i] = true;
}

/* `numbers` has each node's new index, or NONE. */
static void renumber_list(json_t *holder, const char *key, const uint32_t *numbers)
{
    json_t *old = json_incref(json_object_get(holder, key)), *index;
    size_t i;
    json_object_del(holder, key);
    json_array_foreach (old, i, index)
        if (numbers[json_integer_value(index)] != NONE)
            gltf_append(holder, key, json_integer(numbers[json_integer_value(index)]));
    json_decref(old);
}

static void renumber_entries(const json_t *list, const uint32_t *numbers)
{
    json_t *entry;
    size_t i;
    json_array_foreach (list, i, entry)
        if (json_object_get(entry, "node"))
            gltf_set_size(entry, "node", numbers[gltf_size(entry, "node")]);
}

/* The file's own nodes come first and keep their numbers, so its skins and animations need no change. */
static void remove_nodes(json_t *root, json_t *manifest, const bool *removed)
{
    json_t *old = json_incref(json_object_get(root, "nodes")), *item;
    uint32_t *numbers = allocate(json_array_size(old), sizeof *numbers);
    size_t i;
    json_object_set_new(root, "nodes", json_array());
    json_array_foreach (old, i, item)
        numbers[i] = removed[i] ? NONE : gltf_append(root, "nodes", json_incref(item));
    json_array_foreach (json_object_get(root, "nodes"), i, item)
        renumber_list(item, "children", numbers);
    json_array_foreach (json_object_get(root, "scenes"), i, item)
        renumber_list(item, "nodes", numbers);
    renumber_entries(json_object_get(manifest, "instances"), numbers);
    renumber_entries(json_object_get(manifest, "lights"), numbers);
    free(numbers);
    json_decref(old);
}

void gpu_instancing_restore(const struct export_settings *settings, json_t *root, json_t *manifest)
{
    const struct model *model = settings->baked->model;
    json_t *nodes = json_object_get(root, "nodes"), *node;
    bool *lit = allocate(json_array_size(nodes), sizeof *lit),
         *removed = allocate(json_array_size(nodes), sizeof *removed);
    for (size_t i = 0; i < model->instance_count; i++)
        lit[model->instances[i].node] |= model->instances[i].lightmapped;
    size_t i;
    json_array_foreach (nodes, i, node) {
        if (!settings->engine->lacks_gpu_instancing)
            restore_node(root, node, lit, removed);
        json_object_del(node, KEY_INSTANCING);
    }
    if (gltf_uses(root, INSTANCING))
        remove_nodes(root, manifest, removed);
    free(removed);
    free(lit);
}

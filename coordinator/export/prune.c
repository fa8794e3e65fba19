#include "coordinator/export/prune.h"

#include <assert.h>
#include <string.h>

#include "coordinator/import/gltf/gltf.h"

/* References are known by their keys, at any depth, so those of most extensions are followed too. */
static const char *const accessor_keys[] = {"attributes", "targets", "indices", "inverseBindMatrices",
                                            "input",      "output",  NULL};

struct index_references {
    const char *const *keys;
    json_t **numbers;
    size_t count;
};

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys;
}

/* Only "attributes" and "targets" hold their references in nested values. Under any other of the keys, an object is
 * something unrelated with the same name, such as a sparse accessor's "indices" or the "values" of a behaviour
 * graph. */
static void collect(json_t *value, bool refers, struct index_references *found)
{
    if (refers && json_is_integer(value))
        APPEND(found->numbers, found->count, value);
    size_t i;
    const char *key;
    json_t *inner;
    json_array_foreach (value, i, inner)
        collect(inner, refers, found);
    json_object_foreach (value, key, inner) {
        bool holds = json_is_integer(inner) || strcmp(key, "attributes") == 0 || strcmp(key, "targets") == 0;
        if (strcmp(key, "extras") != 0)
            collect(inner, refers || (holds && is_among(key, found->keys)), found);
    }
}

/* Keeps the items of a list that are referred to, in their order. */
static void drop_unused(json_t *root, const char *list, const char *const *keys)
{
    struct index_references found = {.keys = keys};
    collect(root, false, &found);
    json_t *items = json_incref(json_object_get(root, list));
    size_t count = json_array_size(items);
    json_int_t *places = allocate(count, sizeof *places);
    for (size_t i = 0; i < found.count; i++)
        if ((size_t)json_integer_value(found.numbers[i]) < count)
            places[json_integer_value(found.numbers[i])] = true;
    json_object_del(root, list);
    for (size_t i = 0; i < count; i++)
        if (places[i])
            places[i] = gltf_append(root, list, json_incref(json_array_get(items, i)));
    for (size_t i = 0; i < found.count; i++)
        if ((size_t)json_integer_value(found.numbers[i]) < count)
            json_integer_set(found.numbers[i], places[json_integer_value(found.numbers[i])]);
    json_decref(items);
    free(places);
    free(found.numbers);
}

static void copy_view(const struct document *document, json_t *view, struct document *pruned)
{
    struct bytes bytes = view_bytes(document, view);
    json_int_t copy = document_append_view(pruned, bytes.data, bytes.size);
    json_object_del(view, "byteOffset");
    json_object_update_missing(gltf_entry(pruned->root, "bufferViews", copy), view);
}

void document_prune(const struct document *document, struct document *pruned)
{
    assert(!pruned->root);
    pruned->path = text_format("%s", document->path);
    pruned->root = json_deep_copy(document->root); /* The copy shares no numbers, so each is renumbered once. */
    drop_unused(pruned->root, "accessors", accessor_keys);
    drop_unused(pruned->root, "bufferViews", gltf_view_keys);
    json_t *views = json_incref(json_object_get(pruned->root, "bufferViews"));
    json_object_del(pruned->root, "bufferViews");
    for (size_t i = 0; i < json_array_size(views); i++)
        copy_view(document, json_array_get(views, i), pruned);
    json_decref(views);
}

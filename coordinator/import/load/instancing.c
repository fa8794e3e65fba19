/* Expands EXT_mesh_gpu_instancing. Each instance becomes a child of its node, so that it can have its own texels. */
#include <math.h>

#include "coordinator/import/load/loader.h"

enum { MAX_NODES = 1 << 21 };
enum { TRANSLATION, ROTATION, SCALE, PARTS };

static const struct {
    const char *attribute, *key;
    uint32_t width;
} parts[PARTS] = {{"TRANSLATION", "translation", 3}, {"ROTATION", "rotation", 4}, {"SCALE", "scale", 3}};

/* Returns NULL if a number is not finite. Rotations are normalised, since a quantised one is slightly off the unit
 * length that a node needs. */
static json_t *part_of_instance(const struct elements *values, size_t instance, bool unit)
{
    double length = 0;
    for (uint32_t i = 0; i < values->width; i++)
        length = hypot(length, elements_value(values, instance, i));
    if (!isfinite(length) || (unit && length == 0))
        return NULL;
    json_t *numbers = json_array();
    for (uint32_t i = 0; i < values->width; i++)
        json_array_append_new(numbers, json_real(elements_value(values, instance, i) / (unit ? length : 1)));
    return numbers;
}

static bool add_instance(struct loader *loader, json_t *node, const struct elements values[PARTS], size_t instance)
{
    json_t *child =
        json_pack("{sO sO*}", "mesh", json_object_get(node, "mesh"), "weights", json_object_get(node, "weights"));
    gltf_append(node, "children", json_integer(gltf_append(loader->document->root, "nodes", child)));
    if (gltf_text(node, "name", NULL))
        json_object_set_new(child, "name", json_sprintf("%s_%zu", gltf_text(node, "name", NULL), instance));
    for (int part = 0; part < PARTS; part++)
        if (values[part].width
            && (instance >= values[part].count
                || json_object_set_new(child, parts[part].key,
                                       part_of_instance(&values[part], instance, part == ROTATION))
                       != 0))
            return loader_fail(loader, "instance %zu of node '%s' has no sound %s; export the scene again", instance,
                               gltf_text(node, "name", ""), parts[part].key);
    return true;
}

static bool expand(struct loader *loader, json_t *node, json_t *attributes)
{
    const json_t *any = json_object_iter_value(json_object_iter(attributes));
    size_t count = gltf_size(gltf_item(loader->document, "accessors", json_integer_value(any)), "count");
    if (gltf_count(loader->document, "nodes") + count > MAX_NODES)
        return loader_fail(loader, "has over %d nodes with its GPU instances, which is the limit", MAX_NODES);
    struct elements values[PARTS] = {0};
    bool expanded = true;
    for (int part = 0; expanded && part < PARTS; part++) {
        const json_t *index = json_object_get(attributes, parts[part].attribute);
        expanded = !index
                   || accessor_read_as(loader->document, index, parts[part].attribute, parts[part].width,
                                       parts[part].width, &values[part], loader->error);
    }
    for (size_t i = 0; expanded && i < count; i++)
        expanded = add_instance(loader, node, values, i);
    for (int part = 0; part < PARTS; part++)
        free(values[part].bytes.data);
    json_object_set_new(node, KEY_INSTANCING,
                        json_pack("{sO sI sI}", "extension", gltf_extension(node, INSTANCING), "first",
                                  (json_int_t)(gltf_count(loader->document, "nodes") - count), "count",
                                  (json_int_t)count));
    json_object_del(node, "mesh");
    json_object_del(node, "weights");
    json_object_del(node, "skin");
    return expanded;
}

bool instancing_expand(struct loader *loader)
{
    for (size_t i = 0, count = gltf_count(loader->document, "nodes"); i < count; i++) {
        json_t *node = gltf_item(loader->document, "nodes", i);
        if (loader->opens_files) /* An archive's scene has been expanded already, and keeps its notes of that. */
            json_object_del(node, KEY_INSTANCING);
        json_t *attributes = gltf_get(node, "extensions/" INSTANCING "/attributes");
        if (json_object_size(attributes) && json_object_get(node, "mesh") && !expand(loader, node, attributes))
            return false;
        gltf_remove_extension(node, INSTANCING);
    }
    gltf_retire_extension(loader->document, INSTANCING);
    return true;
}

#include "coordinator/import/model/attribute.h"

#include <assert.h>
#include <string.h>

#include "coordinator/import/gltf/gltf.h"

bool attribute_read_whole(const struct document *document, const struct primitive *primitive, const char *name,
                          json_int_t accessor, struct elements *elements, struct error *error)
{
    if (!accessor_read(document, accessor, elements, error))
        return false;
    if (elements->count >= primitive->vertex_count)
        return true;
    free(elements->bytes.data);
    return fail(error, "%s: mesh %u has %zu values of %s for %u vertices; export the scene again and bake it",
                document->path, primitive->mesh, elements->count, name, primitive->vertex_count);
}

json_int_t attribute_append(struct document *output, const struct elements *elements, json_t *accessor)
{
    accessor_store(output, accessor, elements);
    gltf_set_size(accessor, "componentType", elements->component_type);
    if (!elements->normalized)
        json_object_del(accessor, "normalized");
    return gltf_append(output->root, "accessors", accessor);
}

json_int_t attribute_append_like(const struct document *input, json_int_t source, const char *name,
                                 const struct elements *elements, struct document *output)
{
    json_t *accessor = json_copy(gltf_item(input, "accessors", source));
    json_object_del(accessor, "sparse");
    if (strcmp(name, "POSITION") == 0)
        json_object_set_new(accessor, "min", json_array()); /* so that it gets bounds */
    return attribute_append(output, elements, accessor);
}

struct elements elements_gather(const struct elements *from, const uint32_t *indices, size_t stride, size_t count)
{
    assert(stride % sizeof *indices == 0);
    size_t size = from->width * component_size(from->component_type);
    struct elements result = *from;
    result.count = count;
    result.bytes = (struct bytes){allocate(count, size), count * size};
    for (size_t i = 0; i < count; i++)
        memcpy(result.bytes.data + i * size, from->bytes.data + indices[i * stride / sizeof *indices] * size, size);
    return result;
}

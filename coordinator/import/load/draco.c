/* Decodes KHR_draco_mesh_compression, and gives each compressed primitive plain accessors. */
#include "coordinator/import/gltf/mesh.h"
#include "coordinator/import/load/draco_mesh.h"
#include "coordinator/import/load/loader.h"

#define DRACO "KHR_draco_mesh_compression"

/* The accessor is a new one, since primitives with different data may share the old. */
static bool decode_attribute(struct document *document, json_t *attributes, const char *name, uint32_t id,
                             const struct draco_mesh *mesh)
{
    const json_t *index = json_object_get(attributes, name);
    if (!index)
        return true;
    json_t *accessor = json_deep_copy(gltf_item(document, "accessors", json_integer_value(index)));
    gltf_set_size(attributes, name, gltf_append(document->root, "accessors", accessor));
    struct elements elements = accessor_layout(accessor);
    elements.count = mesh->vertex_count;
    elements.bytes.size = elements.count * elements.width * component_size(elements.component_type);
    if (!elements.bytes.size || document->binary.size + elements.bytes.size > LARGEST_SCENE)
        return false;
    elements.bytes.data = allocate(elements.bytes.size, 1);
    bool decoded = draco_mesh_attribute(mesh, id, elements.component_type, elements.width, elements.bytes.data);
    if (decoded)
        accessor_store(document, accessor, &elements);
    free(elements.bytes.data);
    return decoded;
}

/* Bounds the triangles by the accessors' counts, with a margin since exporters may count before they compress. */
static size_t max_triangles(const struct document *document, const json_t *primitive)
{
    size_t max = 4 * (primitive_triangle_count(document, primitive) + primitive_vertex_count(document, primitive));
    return max < MAX_TRIANGLES ? max : MAX_TRIANGLES;
}

static bool decode_primitive(struct document *document, json_t *primitive, const json_t *compressed)
{
    struct bytes source = view_bytes(document, gltf_follow(document, "bufferViews", compressed, "bufferView"));
    struct draco_mesh mesh;
    bool decoded = draco_mesh_decode(source, max_triangles(document, primitive), &mesh) && mesh.triangle_count;
    const char *name;
    json_t *id;
    json_object_foreach (json_object_get(compressed, "attributes"), name, id)
        decoded = decoded
                  && decode_attribute(document, json_object_get(primitive, "attributes"), name, json_integer_value(id),
                                      &mesh);
    if (decoded) {
        gltf_set_size(primitive, "indices",
                      accessor_append_corners(document, mesh.corners, 3 * (size_t)mesh.triangle_count));
        json_object_del(primitive, "mode");
        gltf_remove_extension(primitive, DRACO);
    }
    draco_mesh_free(&mesh);
    return decoded;
}

bool draco_decode(struct loader *loader)
{
    for (size_t mesh = 0; mesh < gltf_count(loader->document, "meshes"); mesh++) {
        size_t i;
        json_t *primitive;
        json_array_foreach (json_object_get(gltf_item(loader->document, "meshes", mesh), "primitives"), i, primitive) {
            const json_t *compressed = gltf_get(primitive, "extensions/" DRACO);
            if (compressed && !decode_primitive(loader->document, primitive, compressed))
                return loader_fail(
                    loader, "the " DRACO " data of mesh %zu is damaged or too large; export the scene again", mesh);
        }
    }
    gltf_retire_compression(loader->document, DRACO);
    return true;
}

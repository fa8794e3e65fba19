#include "coordinator/import/gltf/mesh.h"

#include "coordinator/import/gltf/gltf.h"

size_t primitive_vertex_count(const struct document *document, const json_t *primitive)
{
    return gltf_size(gltf_follow(document, "accessors", primitive, "attributes/POSITION"), "count");
}

size_t primitive_triangle_count(const struct document *document, const json_t *primitive)
{
    const json_t *indices = gltf_follow(document, "accessors", primitive, "indices");
    size_t vertices = primitive_vertex_count(document, primitive);
    size_t corners = indices ? gltf_size(indices, "count") : vertices;
    double mode = gltf_number(primitive, "mode", MODE_TRIANGLES);
    if (mode < MODE_TRIANGLES || !vertices || corners < 3)
        return 0;
    return mode == MODE_TRIANGLES ? corners / 3 : corners - 2;
}

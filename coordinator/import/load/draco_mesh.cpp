#include <draco/compression/decode.h>
#include <jansson.h>

extern "C" {
#include "coordinator/import/gltf.h"
#include "coordinator/import/load/draco_mesh.h"
}

namespace
{

template <typename Component>
bool convert(const draco::PointAttribute &attribute, uint32_t count, uint32_t width, void *into)
{
    for (uint32_t i = 0; i < count; i++) {
        draco::AttributeValueIndex value = attribute.mapped_index(draco::PointIndex(i));
        if (value.value() >= attribute.size()
            || !attribute.ConvertValue(value, int8_t(width), static_cast<Component *>(into) + size_t(i) * width))
            return false;
    }
    return true;
}

} // namespace

bool draco_mesh_decode(struct bytes source, struct draco_mesh *mesh)
{
    *mesh = {};
    draco::Mesh *decoded = nullptr;
    try {
        draco::DecoderBuffer buffer;
        buffer.Init(reinterpret_cast<const char *>(source.data), source.size);
        decoded = draco::Decoder().DecodeMeshFromBuffer(&buffer).value().release();
    } catch (const std::exception &) {
        return false;
    }
    if (!decoded)
        return false;
    *mesh = {decoded->num_points(), decoded->num_faces(),
             static_cast<uint32_t *>(allocate(decoded->num_faces(), 3 * sizeof(uint32_t))), decoded};
    for (size_t i = 0; i < 3 * size_t(mesh->triangle_count); i++)
        mesh->corners[i] = decoded->face(draco::FaceIndex(i / 3))[i % 3].value();
    return true;
}

bool draco_mesh_attribute(const struct draco_mesh *mesh, uint32_t id, uint32_t component_type, uint32_t width,
                          void *into)
{
    const draco::PointAttribute *attribute = static_cast<draco::Mesh *>(mesh->decoded)->GetAttributeByUniqueId(id);
    auto *converter = component_type == COMPONENT_BYTE             ? convert<int8_t>
                      : component_type == COMPONENT_UNSIGNED_BYTE  ? convert<uint8_t>
                      : component_type == COMPONENT_SHORT          ? convert<int16_t>
                      : component_type == COMPONENT_UNSIGNED_SHORT ? convert<uint16_t>
                      : component_type == COMPONENT_UNSIGNED_INT   ? convert<uint32_t>
                                                                   : convert<float>;
    return attribute && converter(*attribute, mesh->vertex_count, width, into);
}

void draco_mesh_free(struct draco_mesh *mesh)
{
    delete static_cast<draco::Mesh *>(mesh->decoded);
    free(mesh->corners);
    *mesh = {};
}

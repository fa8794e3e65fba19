#include <draco/compression/decode.h>
#include <draco/compression/point_cloud/point_cloud_decoder.h>
#include <draco/core/varint_decoding.h>
#include <draco/metadata/metadata_decoder.h>
#include <jansson.h>

extern "C" {
#include "coordinator/import/gltf/document.h"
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

/* Draco sizes its tables by the counts that follow the header, so they are checked first. glTF allows only version
 * 2.2 of the format. */
bool claims_at_most(draco::DecoderBuffer buffer, size_t max_triangles)
{
    draco::DracoHeader header;
    draco::GeometryMetadata metadata;
    if (!draco::PointCloudDecoder::DecodeHeader(&buffer, &header).ok() || header.version_major != 2
        || header.version_minor != 2
        || (header.flags & METADATA_FLAG_MASK && !draco::MetadataDecoder().DecodeGeometryMetadata(&buffer, &metadata)))
        return false;
    uint8_t traversal;
    uint32_t triangles = 0, vertices = 0;
    bool read = header.encoder_method == draco::MESH_EDGEBREAKER_ENCODING
                    ? buffer.Decode(&traversal) && draco::DecodeVarint(&vertices, &buffer)
                          && draco::DecodeVarint(&triangles, &buffer)
                    : draco::DecodeVarint(&triangles, &buffer) && draco::DecodeVarint(&vertices, &buffer);
    return read && triangles <= max_triangles && vertices <= 3 * max_triangles;
}

} // namespace

bool draco_mesh_decode(struct bytes source, size_t max_triangles, struct draco_mesh *mesh)
{
    *mesh = {};
    draco::Mesh *decoded = nullptr;
    try {
        draco::DecoderBuffer buffer;
        buffer.Init(reinterpret_cast<const char *>(source.data), source.size);
        if (claims_at_most(buffer, max_triangles))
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

/* Decodes EXT_meshopt_compression. Each compressed view is decoded to the end of the buffer. */
#include <meshoptimizer.h>
#include <string.h>

#include "coordinator/import/load/loader.h"

/* At best, the codec compresses sixteen bytes to two bits. */
enum { BEST_RATIO = 64 };

/* The library asserts these conditions, so they must be checked first. */
static bool decode(const char *mode, void *into, size_t count, size_t stride, struct bytes source)
{
    if (strcmp(mode, "ATTRIBUTES") == 0)
        return stride % 4 == 0 && meshopt_decodeVertexBuffer(into, count, stride, source.data, source.size) == 0;
    if (stride != 2 && stride != 4)
        return false;
    if (strcmp(mode, "TRIANGLES") == 0)
        return count % 3 == 0 && meshopt_decodeIndexBuffer(into, count, stride, source.data, source.size) == 0;
    return strcmp(mode, "INDICES") == 0
           && meshopt_decodeIndexSequence(into, count, stride, source.data, source.size) == 0;
}

static bool undo_filter(const char *filter, void *data, size_t count, size_t stride)
{
    if (strcmp(filter, "OCTAHEDRAL") == 0 && (stride == 4 || stride == 8))
        meshopt_decodeFilterOct(data, count, stride);
    else if (strcmp(filter, "QUATERNION") == 0 && stride == 8)
        meshopt_decodeFilterQuat(data, count, stride);
    else if (strcmp(filter, "EXPONENTIAL") == 0 && stride % 4 == 0)
        meshopt_decodeFilterExp(data, count, stride);
    else
        return strcmp(filter, "NONE") == 0;
    return true;
}

static bool decode_view(struct loader *loader, json_t *view, const json_t *compressed)
{
    struct bytes source = view_bytes(loader->document, compressed);
    size_t count = gltf_size(compressed, "count"), stride = gltf_size(compressed, "byteStride"), size = count * stride;
    if (!size || size > BEST_RATIO * source.size || loader->document->binary.size + size > LARGEST_SCENE)
        return false;
    void *data = allocate(size, 1);
    bool decoded = decode(gltf_text(compressed, "mode", ""), data, count, stride, source)
                   && undo_filter(gltf_text(compressed, "filter", "NONE"), data, count, stride);
    if (decoded) {
        gltf_set_size(view, "byteOffset", document_append_bytes(loader->document, data, size));
        gltf_set_size(view, "byteLength", size);
        gltf_remove_extension(view, MESHOPT);
    }
    free(data);
    return decoded;
}

bool meshopt_decode(struct loader *loader)
{
    for (size_t i = 0; i < gltf_count(loader->document, "bufferViews"); i++) {
        json_t *view = gltf_item(loader->document, "bufferViews", i);
        const json_t *compressed = gltf_get(view, "extensions/" MESHOPT);
        if (compressed && !decode_view(loader, view, compressed))
            return loader_fail(
                loader, "the " MESHOPT " data of bufferView %zu is damaged or too large; export the scene again", i);
    }
    gltf_retire_compression(loader->document, MESHOPT);
    return true;
}

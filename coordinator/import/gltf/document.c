#include "coordinator/import/gltf/document.h"

#include "coordinator/import/gltf/gltf.h"

#include <string.h>

size_t document_append_bytes(struct document *document, const void *data, size_t size)
{
    struct bytes *binary = &document->binary;
    size_t offset = (binary->size + 3) / 4 * 4;
    binary->data = reallocate(binary->data, offset + size, 1);
    memset(binary->data + binary->size, 0, offset - binary->size);
    if (size)
        memcpy(binary->data + offset, data, size);
    binary->size = offset + size;
    return offset;
}

json_int_t document_append_view(struct document *document, const void *data, size_t size)
{
    json_int_t offset = (json_int_t)document_append_bytes(document, data, size);
    return gltf_append(document->root, "bufferViews",
                       json_pack("{si sI sI}", "buffer", 0, "byteOffset", offset, "byteLength", (json_int_t)size));
}

void document_add_source(struct document *document, const char *path)
{
    for (size_t i = 0; i < document->source_count; i++)
        if (strcmp(document->sources[i], path) == 0)
            return;
    APPEND(document->sources, document->source_count, text_format("%s", path));
}

void document_free(struct document *document)
{
    for (size_t i = 0; i < document->source_count; i++)
        free(document->sources[i]);
    free(document->sources);
    free(document->path);
    free(document->binary.data);
    json_decref(document->root);
    *document = (struct document){0};
}

struct document document_copy(const struct document *document)
{
    struct document copy = {
        text_format("%s", document->path), json_deep_copy(document->root),
        .binary = {duplicate(document->binary.data, document->binary.size, 1), document->binary.size}};
    for (size_t i = 0; i < document->source_count; i++)
        APPEND(copy.sources, copy.source_count, text_format("%s", document->sources[i]));
    return copy;
}

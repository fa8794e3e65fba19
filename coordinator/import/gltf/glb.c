/* Writes a document as a .glb. load/container.c reads one. */
#include "coordinator/import/gltf/gltf.h"

#include <assert.h>
#include <string.h>

static size_t chunk_size(size_t content)
{
    return content ? GLB_CHUNK_HEADER_SIZE + (content + 3) / 4 * 4 : 0;
}

static unsigned char *put_chunk(unsigned char *at, const char type[4], const void *data, size_t size, int padding)
{
    assert(size > 0);
    uint32_t padded = chunk_size(size) - GLB_CHUNK_HEADER_SIZE;
    at = mempcpy(mempcpy(mempcpy(at, &padded, 4), type, 4), data, size);
    memset(at, padding, padded - size);
    return at + padded - size;
}

/* Returns the JSON text, with the buffer's current length. The caller frees it. */
static char *dump_tree(const struct document *document)
{
    json_t *root = json_copy(document->root), *first = gltf_item(document, "buffers", 0);
    json_object_del(root, "buffers");
    if (document->binary.size) {
        json_t *buffer = first ? json_copy(first) : json_object();
        gltf_set_size(buffer, "byteLength", document->binary.size);
        gltf_append(root, "buffers", buffer);
    }
    if (gltf_uses(root, MESHOPT) && gltf_item(document, "buffers", 1))
        gltf_append(root, "buffers", json_incref(gltf_item(document, "buffers", 1)));
    char *text = json_dumps(root, JSON_COMPACT);
    json_decref(root);
    return text;
}

bool document_to_glb(const struct document *document, struct bytes *glb, struct error *error)
{
    char *text = dump_tree(document);
    if (!text)
        return fail_system(error, "%s: its JSON could not be written", document->path);
    size_t size = GLB_HEADER_SIZE + chunk_size(strlen(text)) + chunk_size(document->binary.size);
    if (size <= UINT32_MAX) {
        *glb = (struct bytes){allocate(size, 1), size};
        unsigned char *at = mempcpy(mempcpy(glb->data, "glTF", 4), (uint32_t[]){2, size}, 8);
        at = put_chunk(at, "JSON", text, strlen(text), ' ');
        if (document->binary.size)
            put_chunk(at, "BIN", document->binary.data, document->binary.size, 0);
    }
    free(text);
    return size <= UINT32_MAX
           || fail(error, "%s: takes %zu bytes, and a .glb holds 4 GiB; split the scene", document->path, size);
}

/* A document is a scene as self-contained glTF: its JSON tree and one buffer. Images are embedded, compressed meshes
 * are decoded, and GPU instances are expanded into nodes. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/log.h"
#include "common/memory.h"

#define INSTANCING "EXT_mesh_gpu_instancing"

/* A node whose GPU instances have become its children has this key, with the extension as it was, and with the index of
 * the first such child under "first" and their number under "count". */
#define KEY_INSTANCING "lightfarm_instancing"

/* The root has this key if the scene's file had compressed meshes. */
#define KEY_COMPRESSED "lightfarm_compressed"

struct document {
    char *path; /* for messages */
    json_t *root;
    struct bytes binary; /* buffer 0, the only one */
    char **sources;      /* every file that was read or looked for, with the scene's own first */
    size_t source_count;
};

/* Serialises the document as a .glb in memory, which the caller owns. */
bool document_to_glb(const struct document *document, struct bytes *glb, struct error *error);
struct document document_copy(const struct document *document);
void document_free(struct document *document);

enum component_type {
    COMPONENT_BYTE = 5120,
    COMPONENT_UNSIGNED_BYTE,
    COMPONENT_SHORT,
    COMPONENT_UNSIGNED_SHORT,
    COMPONENT_UNSIGNED_INT = 5125,
    COMPONENT_FLOAT,
};

/* An accessor's elements, tightly packed and with sparse values applied. */
struct elements {
    struct bytes bytes;
    size_t count;
    uint32_t width;          /* components in each element */
    uint32_t component_type; /* an enum component_type */
    bool normalized;
};

bool accessor_read(const struct document *document, json_int_t accessor, struct elements *elements,
                   struct error *error);

/* Returns one component as a number, scaled if the accessor is normalized. */
double elements_value(const struct elements *elements, size_t element, uint32_t component);

/* Appends bytes to the buffer and returns their new bufferView. */
json_int_t document_append_view(struct document *document, const void *data, size_t size);

/* Appends bytes to the buffer, at a multiple of four, and returns where they start. */
size_t document_append_bytes(struct document *document, const void *data, size_t size);

/* Adds a copy of the path to the sources, unless it is there. */
void document_add_source(struct document *document, const char *path);

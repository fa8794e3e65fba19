/* The steps that turn a glTF file into a document. scene_file.c runs them in this order. */
#pragma once

#include "coordinator/import/gltf/gltf.h"

#define LARGEST_SCENE 4000000000u /* bytes, with buffers and images; a .glb can hold little more */

/* A range of the document's buffer. */
struct byte_range {
    size_t first, end;
};

struct loader {
    struct document *document;
    bool opens_files;
    struct bytes chunk;         /* a .glb's own buffer; borrowed */
    struct byte_range *outside; /* the ranges that came from other files than the scene's, in order */
    size_t outside_count;
    struct warnings *warnings;
    struct error *error;
};

/* Like `fail`, with the scene's path before the message. */
#define loader_fail(loader, format, ...) \
    fail((loader)->error, "%s: " format, (loader)->document->path __VA_OPT__(, ) __VA_ARGS__)

struct bytes without_byte_order_mark(struct bytes text);

/* Parses a .glb or a .gltf into the document's tree and the loader's chunk. */
bool container_parse(struct loader *loader, struct bytes file);

/* Refuses versions and required extensions that cannot be read. Afterwards every value that Lightfarm reads has the
 * right type if it is present, and every index is in range. */
bool gltf_validate(struct loader *loader);

bool buffers_gather(struct loader *loader);
bool meshopt_decode(struct loader *loader);
bool draco_decode(struct loader *loader);
bool images_embed(struct loader *loader);

/* Zeroes the bytes from other files that no accessor, image or extension uses, so that they do not end up in
 * archives and exports. */
void buffers_scrub(struct loader *loader);

bool instancing_expand(struct loader *loader);

/* Fails unless the buffer may grow by this much. */
bool loader_has_room(const struct loader *loader, size_t size);

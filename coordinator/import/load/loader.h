/* The steps that turn a scene file into a document, in their order. */
#pragma once

#include "coordinator/import/gltf/gltf.h"

#define LARGEST_SCENE 4000000000u /* bytes, with its buffers and images: a .glb holds little more */

/* A run of the document's buffer. */
struct byte_range {
    size_t first, end;
};

struct loader {
    struct document *document;
    bool opens_files;
    struct bytes chunk;         /* a .glb's own buffer; borrowed */
    struct byte_range *outside; /* what came from files other than the scene, in order */
    size_t outside_count;
    struct warnings *warnings;
    struct error *error;
};

/* `fail`, with the scene's name first. */
#define loader_fail(loader, format, ...) \
    fail((loader)->error, "%s: " format, (loader)->document->path __VA_OPT__(, ) __VA_ARGS__)

struct bytes without_byte_order_mark(struct bytes text);

/* The tree and the chunk, from a .glb or a .gltf. */
bool container_parse(struct loader *loader, struct bytes file);

/* Refuses versions and required extensions that we cannot read. Then whatever we read has its type, if it is there,
 * and every index has its item. */
bool gltf_validate(struct loader *loader);

bool buffers_gather(struct loader *loader);
bool meshopt_decode(struct loader *loader);
bool draco_decode(struct loader *loader);
bool images_embed(struct loader *loader);

/* Zeroes what came from other files and is no part of an accessor, an image or an extension's data. */
void buffers_scrub(struct loader *loader);

bool instancing_expand(struct loader *loader);

/* Fails unless the buffer may grow by this much. */
bool loader_has_room(const struct loader *loader, size_t size);

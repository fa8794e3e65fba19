/* Keeps the fragments of all a layout's texels on a device. Otherwise each wave uploads its own, and a GPU traces a
 * short pass faster than its host can rasterise the texels for it. */
#pragma once

#include "common/layout.h"
#include "kernels/item.h"
#include "worker/lease_queue.h"
#include "worker/opencl/device_scene.h"

/* With more texels, filling the cache would delay the first light by seconds on every worker. */
enum { MOST_CACHED_TEXELS = 1 << 23 };

/* A zeroed one is empty. */
struct fragment_cache {
    uint64_t layout_hash; /* of the latest layout that it was given, whether or not that fitted */
    uint64_t charts_hash; /* of all but that layout's tiles */
    struct layout held;   /* has only the tiles of the layout that was uploaded, and owns them */
    uint32_t *matches;    /* owned; for each texel of a subset of that layout, its number there; NULL for all of it */
    cl_mem fragments;     /* NULL if it is empty */
    size_t capacity;      /* in fragments */
    uint32_t *firsts;     /* owned; the index of each texel's first fragment, and then the count of them all */
};

struct wave_stream;
struct staging;

/* Rasterises and uploads a layout, using a stream and staging memory that are idle. The cache is left empty if the
 * layout is too large. A subset of the layout that it holds, as a light group's, needs no upload. `charts_hash` is as
 * in struct worker_context. */
void fragment_cache_fill(struct fragment_cache *cache, const struct layout *layout, uint64_t charts_hash,
                         const struct wave_stream *stream, struct staging *staging);

/* Writes the items for a chunk of texels, which refer to the cached fragments. The cache must not be empty. */
void fragment_cache_list_items(const struct fragment_cache *cache, uint32_t seed, const struct lease_chunk *chunk,
                               struct batch_item *items);
void fragment_cache_free(struct fragment_cache *cache);

/* The most bytes that it takes: a sixteenth of the device's memory, or a third of the room that the scene leaves. */
uint64_t fragment_cache_room(const struct device_scene *scene);

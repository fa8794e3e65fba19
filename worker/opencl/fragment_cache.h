/* The fragments of all a layout's texels, kept on a device. Without them each wave brings its own, and a GPU traces a
 * short pass sooner than its host rasterises the texels for it. */
#pragma once

#include "common/layout.h"
#include "kernels/item.h"
#include "worker/lease_queue.h"
#include "worker/opencl/device_scene.h"

/* With more, stocking would delay the first light by seconds, on each of a farm's workers. */
enum { MOST_CACHED_TEXELS = 1 << 23 };

/* A zeroed one is empty. */
struct fragment_cache {
    uint64_t layout_hash; /* of the last that was offered, whether or not it fitted */
    cl_mem fragments;     /* NULL if it is empty */
    size_t capacity;
    uint32_t *firsts; /* owned; of each texel's fragments, and last their count */
};

struct wave_stream;
struct staging;

/* Takes in a layout, through a stream and a staging that are idle. It is left empty if that is too large. */
void fragment_cache_fill(struct fragment_cache *cache, const struct layout *layout, const struct wave_stream *stream,
                         struct staging *staging);

/* The items for a portion of texels, which point into a depot that is not empty. */
void fragment_cache_list_items(const struct fragment_cache *cache, uint32_t seed, const struct lease_chunk *chunk,
                               struct batch_item *items);
void fragment_cache_free(struct fragment_cache *cache);

#include "worker/opencl/fragment_cache.h"

#include <assert.h>
#include <xxhash.h>

#include "common/layout_subset.h"
#include "common/parallel.h"
#include "worker/batch.h"
#include "worker/opencl/staging.h"

uint64_t fragment_cache_room(const struct device_scene *scene)
{
    double share =
        fmin((double)scene->device.memory / 16 / scene->device.sharers, (double)device_scene_room(scene) / 3);
    return (uint64_t)fmin(share, (double)scene->device.largest_buffer);
}

/* Makes room for `needed` fragments and some to spare, and keeps the first `kept`. The old buffer and the new one must
 * fit side by side, so where room is short it takes all at once. */
static bool grow_buffer(struct fragment_cache *cache, const struct wave_stream *stream, size_t kept, size_t needed)
{
    size_t most = fragment_cache_room(stream->scene) / sizeof(struct fragment);
    cache->capacity = 8 * needed < most ? 2 * needed : most - cache->capacity;
    size_t size = cache->capacity * sizeof(struct fragment);
    cl_mem old = cache->fragments;
    cache->fragments = NULL;
    bool made = needed <= cache->capacity
                && replace_buffer(stream->scene, &cache->fragments, NULL, size, &(struct error){0})
                && (!kept
                    || clEnqueueCopyBuffer(stream->queue, old, cache->fragments, 0, 0, kept * sizeof(struct fragment),
                                           0, NULL, NULL)
                           == CL_SUCCESS);
    release_buffer(&old);
    return made;
}

/* Appends the `count` texels that are in the staging memory. The first of them is texel `first`. */
static bool append_staged_texels(struct fragment_cache *cache, const struct wave_stream *stream,
                                 const struct staging *staging, uint32_t first, uint32_t count)
{
    size_t start = cache->firsts[first], end = start + staging->fragment_count, size = sizeof *staging->fragments;
    for (uint32_t i = 0; i < count; i++)
        cache->firsts[first + i] = start + staging->items[i].first;
    cache->firsts[first + count] = end;
    return (end <= cache->capacity || grow_buffer(cache, stream, start, end))
           && clEnqueueWriteBuffer(stream->queue, cache->fragments, CL_TRUE, start * size, (end - start) * size,
                                   staging->fragments, 0, NULL, NULL)
                  == CL_SUCCESS;
}

static bool upload_layout(struct fragment_cache *cache, const struct layout *layout, const struct wave_stream *stream,
                          struct staging *staging)
{
    uint32_t most = stream->limit.items;
    struct lease_item *items = allocate(most, sizeof *items);
    cache->firsts = allocate(layout->texel_count + 1, sizeof *cache->firsts);
    bool taken = grow_buffer(cache, stream, 0, layout->texel_count);
    for (uint32_t first = 0; first < layout->texel_count && taken; first += most) {
        uint32_t count = layout->texel_count - first < most ? layout->texel_count - first : most;
        for (uint32_t i = 0; i < count; i++)
            items[i].index = first + i;
        struct lease_chunk chunk = {.spec = {.kind = LEASE_CULLING, .item_count = count}, .items = items};
        taken = staging_rasterise(staging, stream, layout, &chunk, &(struct error){0})
                && append_staged_texels(cache, stream, staging, first, count);
    }
    free(items);
    return taken && clFinish(stream->queue) == CL_SUCCESS; /* Other queues will read it. */
}

/* Returns false if the cache lacks any of the layout's texels. */
static bool match_held_texels(struct fragment_cache *cache, const struct layout *layout)
{
    free(cache->matches);
    cache->matches = layout_match_texels(layout, &cache->held);
    for (uint32_t i = 0; i < layout->texel_count; i++)
        if (cache->matches[i] == NONE)
            return false;
    return true;
}

static void replace_contents(struct fragment_cache *cache, const struct layout *layout,
                             const struct wave_stream *stream, struct staging *staging)
{
    fragment_cache_free(cache);
    cache->held = (struct layout){.tiles = duplicate(layout->tiles, layout->tile_count, sizeof *layout->tiles),
                                  .tile_count = layout->tile_count};
    if (!upload_layout(cache, layout, stream, staging))
        fragment_cache_free(cache);
}

void fragment_cache_fill(struct fragment_cache *cache, const struct layout *layout, uint64_t charts_hash,
                         const struct wave_stream *stream, struct staging *staging)
{
    charts_hash = XXH3_64bits_withSeed(layout->tile_triangles,
                                       layout->tile_triangle_count * sizeof *layout->tile_triangles, charts_hash);
    uint64_t hash = XXH3_64bits_withSeed(layout->tiles, layout->tile_count * sizeof *layout->tiles, charts_hash);
    if (!layout->texel_count || layout->texel_count > MOST_CACHED_TEXELS)
        fragment_cache_free(cache);
    else if (hash != cache->layout_hash
             && (!cache->fragments || charts_hash != cache->charts_hash || !match_held_texels(cache, layout)))
        replace_contents(cache, layout, stream, staging);
    cache->layout_hash = hash, cache->charts_hash = charts_hash;
}

struct item_listing {
    const uint32_t *firsts, *matches;
    uint32_t seed;
    const struct lease_item *texels;
    struct batch_item *items;
};

static void list_texels(void *context, size_t first, size_t end)
{
    const struct item_listing listing = *(struct item_listing *)context;
    for (size_t i = first; i < end; i++) {
        struct lease_item texel = listing.texels[i];
        const uint32_t *at = listing.firsts + (listing.matches ? listing.matches[texel.index] : texel.index);
        listing.items[i] = batch_item_of(texel, item_seed(listing.seed, texel.index, false), at[0], at[1] - at[0]);
    }
}

void fragment_cache_list_items(const struct fragment_cache *cache, uint32_t seed, const struct lease_chunk *chunk,
                               struct batch_item *items)
{
    assert(cache->fragments && chunk->spec.kind != LEASE_PROBES);
    parallel_for(chunk->spec.item_count, 1 << 14, list_texels,
                 &(struct item_listing){cache->firsts, cache->matches, seed, chunk->items, items});
}

void fragment_cache_free(struct fragment_cache *cache)
{
    release_buffer(&cache->fragments);
    free(cache->firsts);
    free(cache->matches);
    free(cache->held.tiles);
    *cache = (struct fragment_cache){0};
}

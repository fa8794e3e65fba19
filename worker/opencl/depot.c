#include "worker/opencl/depot.h"

#include <xxhash.h>

#include "common/parallel.h"
#include "worker/opencl/staging.h"

/* In fragments: a sixteenth of the device's memory. */
static size_t greatest_capacity(const struct device *device)
{
    uint64_t share = device->memory / 16 / device->sharers;
    return (share < device->largest_buffer ? share : device->largest_buffer) / sizeof(struct fragment);
}

/* For `needed` fragments and some to spare. Keeps the first `kept`. */
static bool make_room(struct depot *depot, const struct stream *stream, size_t kept, size_t needed)
{
    size_t most = greatest_capacity(&stream->residence->device);
    depot->capacity = 2 * needed < most ? 2 * needed : most;
    size_t size = depot->capacity * sizeof(struct fragment);
    cl_mem old = depot->fragments;
    depot->fragments = NULL;
    bool made = needed <= most && replace_buffer(stream->residence, &depot->fragments, NULL, size, &(struct error){0})
                && (!kept
                    || clEnqueueCopyBuffer(stream->queue, old, depot->fragments, 0, 0, kept * sizeof(struct fragment),
                                           0, NULL, NULL)
                           == CL_SUCCESS);
    release_buffer(&old);
    return made;
}

/* Adds the texels in the staging, which begin with `first`. */
static bool shelve(struct depot *depot, const struct stream *stream, const struct staging *staging, uint32_t first,
                   uint32_t count)
{
    size_t start = depot->firsts[first], end = start + staging->fragment_count, size = sizeof *staging->fragments;
    for (uint32_t i = 0; i < count; i++)
        depot->firsts[first + i] = start + staging->items[i].first;
    depot->firsts[first + count] = end;
    return (end <= depot->capacity || make_room(depot, stream, start, end))
           && clEnqueueWriteBuffer(stream->queue, depot->fragments, CL_TRUE, start * size, (end - start) * size,
                                   staging->fragments, 0, NULL, NULL)
                  == CL_SUCCESS;
}

static bool take_in(struct depot *depot, const struct layout *layout, const struct stream *stream,
                    struct staging *staging)
{
    uint32_t most = stream->limit.items;
    struct lease_item *items = allocate(most, sizeof *items);
    depot->firsts = allocate(layout->texel_count + 1, sizeof *depot->firsts);
    bool taken = make_room(depot, stream, 0, layout->texel_count);
    for (uint32_t first = 0; first < layout->texel_count && taken; first += most) {
        uint32_t count = layout->texel_count - first < most ? layout->texel_count - first : most;
        for (uint32_t i = 0; i < count; i++)
            items[i].index = first + i;
        struct portion portion = {.terms = {.kind = LEASE_CULLING, .item_count = count}, .items = items};
        taken = staging_rasterise(staging, stream, layout, &portion, &(struct error){0})
                && shelve(depot, stream, staging, first, count);
    }
    free(items);
    return taken && clFinish(stream->queue) == CL_SUCCESS; /* Other queues will read it. */
}

void depot_stock(struct depot *depot, const struct layout *layout, const struct stream *stream, struct staging *staging)
{
    bool fits = layout->texel_count && layout->texel_count <= MOST_DEPOT_TEXELS;
    uint64_t hash = 0;
#define MIX(type, name, count) hash = fits ? XXH3_64bits_withSeed(layout->name, layout->count * sizeof(type), hash) : 0;
    LAYOUT_ARRAYS(MIX)
    if (hash == depot->layout_hash)
        return;
    depot_free(depot);
    if (fits && !take_in(depot, layout, stream, staging))
        depot_free(depot);
    depot->layout_hash = hash;
}

struct listing {
    const uint32_t *firsts;
    uint32_t seed;
    const struct lease_item *texels;
    struct batch_item *items;
};

static void list_texels(void *context, size_t first, size_t end)
{
    const struct listing listing = *(struct listing *)context;
    for (size_t i = first; i < end; i++) {
        struct lease_item texel = listing.texels[i];
        const uint32_t *at = listing.firsts + texel.index;
        listing.items[i] =
            (struct batch_item){item_seed(listing.seed, texel.index, false), at[0], at[1] - at[0], texel.footing};
    }
}

void depot_list(const struct depot *depot, uint32_t seed, const struct portion *portion, struct batch_item *items)
{
    parallel_for(portion->terms.item_count, 1 << 14, list_texels,
                 &(struct listing){depot->firsts, seed, portion->items, items});
}

void depot_free(struct depot *depot)
{
    release_buffer(&depot->fragments);
    free(depot->firsts);
    *depot = (struct depot){0};
}

/* A run of a lease's items in the form that the transport takes, with their texels rasterised from the layout. */
#pragma once

#include "common/layout.h"
#include "common/lease.h"
#include "kernels/item.h"

/* Start with a zeroed one. It owns its arrays, and can be filled again and again. */
struct batch {
    struct batch_item *items;
    struct fragment *fragments;
    size_t item_capacity, fragment_count, fragment_capacity;
    struct raster raster;
};

void batch_fill(struct batch *batch, const struct layout *layout, uint32_t seed, enum lease_kind kind,
                const struct lease_item *items, uint32_t count);
void batch_free(struct batch *batch);

static inline struct batch_item batch_item_of(struct lease_item item, uint32_t seed, uint32_t first,
                                              uint32_t fragment_count)
{
    return (struct batch_item){seed,       first,     fragment_count,
                               item.sites, item.lift, item.light_halvings << 1 | item.over_decal};
}

/* A portion's texels, found from the layout and made ready for the expansion stage. */
#pragma once

#include "kernels/item.h"
#include "worker/inbox.h"

/* Start with a zeroed one, and use it again. */
struct batch {
    struct item *items;
    struct fragment *fragments;
    size_t item_capacity, fragment_count, fragment_capacity;
    struct raster raster;
};

void batch_fill(struct batch *batch, const struct layout *layout, uint32_t seed, const struct portion *portion);
void batch_free(struct batch *batch);

#include "worker/batch.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

static void add_fragments(struct batch *batch, const struct texel *texel, struct batch_item *item)
{
    item->first = (uint32_t)batch->fragment_count;
    item->fragment_count = texel->fragment_count;
    batch->fragment_count += texel->fragment_count;
    if (batch->fragment_count > batch->fragment_capacity) {
        batch->fragment_capacity = 2 * batch->fragment_count;
        batch->fragments = reallocate(batch->fragments, batch->fragment_capacity, sizeof *batch->fragments);
    }
    memcpy(batch->fragments + item->first, batch->raster.fragments + texel->first_fragment,
           texel->fragment_count * sizeof *batch->fragments);
}

void batch_fill(struct batch *batch, const struct layout *layout, uint32_t seed, enum lease_kind kind,
                const struct lease_item *items, uint32_t count)
{
    if (count > batch->item_capacity)
        batch->items = reallocate(batch->items, batch->item_capacity = count, sizeof *batch->items);
    batch->fragment_count = 0;

    bool probes = kind == LEASE_PROBES;
    const struct tile *tile = NULL;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = items[i].index;
        batch->items[i] = batch_item_of(items[i], item_seed(seed, index, probes), index, 0);
        if (probes)
            continue;
        if (!tile || index - tile->first_texel >= tile->texel_count) {
            tile = &layout->tiles[layout_tile_of(layout, index)];
            raster_tile(&batch->raster, layout, tile - layout->tiles);
        }
        assert(index - tile->first_texel < batch->raster.texel_count);
        add_fragments(batch, &batch->raster.texels[index - tile->first_texel], &batch->items[i]);
    }
}

void batch_free(struct batch *batch)
{
    free(batch->items);
    free(batch->fragments);
    raster_free(&batch->raster);
    *batch = (struct batch){0};
}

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

/* Returns the tile's texels that the first items name, up to one of another tile. Late passes and updates lease only a
 * few texels of each tile, and clipping the others would take most of the time. */
static struct tile_mask leased_texels(const struct tile *tile, const struct lease_item *items, uint32_t count)
{
    bool is_leased[TILE_AREA] = {0};
    for (uint32_t i = 0; i < count && items[i].index - tile->first_texel < tile->texel_count; i++)
        is_leased[items[i].index - tile->first_texel] = true;
    struct tile_mask mask = {{0}};
    for (int y = 0, number = 0; y < TILE_SIDE; y++)
        for (unsigned left = tile->texels.rows[y]; left; left &= left - 1)
            mask.rows[y] |= (unsigned)is_leased[number++] << __builtin_ctz(left);
    return mask;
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
            struct tile_mask wanted = leased_texels(tile, items + i, count - i);
            raster_tile_part(&batch->raster, layout, tile - layout->tiles, &wanted);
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

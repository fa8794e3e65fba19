#include "common/layout_subset.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "common/pinned.h"

static struct layout subset_begin(const struct layout *whole)
{
    struct layout subset = *whole;
    subset.tiles = NULL;
    subset.tile_count = subset.texel_count = 0;
    return subset;
}

static void add_tile(struct layout *subset, struct tile tile)
{
    tile.first_texel = subset->texel_count;
    tile.texel_count = 0;
    for (int y = 0; y < TILE_SIDE; y++)
        tile.texel_count += count_bits(tile.texels.rows[y]);
    subset->texel_count += tile.texel_count;
    if (tile.texel_count)
        APPEND(subset->tiles, subset->tile_count, tile);
}

struct layout layout_masked(const struct layout *whole, const struct tile_mask *masks)
{
    struct layout subset = subset_begin(whole);
    for (size_t i = 0; i < whole->tile_count; i++) {
        struct tile part = whole->tiles[i];
        for (int y = 0; y < TILE_SIDE; y++)
            part.texels.rows[y] &= masks[i].rows[y];
        add_tile(&subset, part);
    }
    return subset;
}

/* The masks are made from either `wanted` or `other`. */
struct masking {
    const struct layout *whole, *other;
    const uint8_t *wanted;
    struct tile_mask *masks;
};

static void mask_tiles(void *context, size_t first, size_t end)
{
    const struct masking *masking = context;
    for (const struct tile *tile = masking->whole->tiles + first; first < end; first++, tile++) {
        const struct tile *other = masking->other ? layout_tile_at(masking->other, tile->page, tile->x, tile->y) : NULL;
        if (other)
            masking->masks[first] = other->texels;
        else if (masking->wanted)
            FOR_EACH_TEXEL (at, tile)
                masking->masks[first].rows[at.y - tile->y] |= (masking->wanted[at.texel] != 0) << (at.x - tile->x);
    }
}

static struct layout subset_by(struct masking masking)
{
    masking.masks = allocate(masking.whole->tile_count, sizeof *masking.masks);
    parallel_for(masking.whole->tile_count, 256, mask_tiles, &masking);
    struct layout subset = layout_masked(masking.whole, masking.masks);
    free(masking.masks);
    return subset;
}

struct layout layout_subset(const struct layout *whole, const uint8_t *wanted)
{
    return subset_by((struct masking){whole, .wanted = wanted});
}

struct layout layout_intersection(const struct layout *whole, const struct layout *mask)
{
    return subset_by((struct masking){whole, .other = mask});
}

void layout_subset_free(struct layout *subset)
{
    free_unless_pinned(subset->tiles);
    *subset = (struct layout){0};
}

struct texel_matching {
    const struct layout *from, *to;
    uint32_t *matches;
};

static void match_tiles(void *context, size_t first, size_t end)
{
    const struct texel_matching *matching = context;
    for (const struct tile *tile = matching->from->tiles + first; first < end; first++, tile++) {
        const struct tile *other = layout_tile_at(matching->to, tile->page, tile->x, tile->y);
        uint32_t texels[TILE_SIDE][TILE_SIDE];
        memset(texels, 0xff, sizeof texels);
        if (other)
            FOR_EACH_TEXEL (at, other)
                texels[at.y - tile->y][at.x - tile->x] = at.texel;
        FOR_EACH_TEXEL (at, tile)
            matching->matches[at.texel] = texels[at.y - tile->y][at.x - tile->x];
    }
}

uint32_t *layout_match_texels(const struct layout *from, const struct layout *to)
{
    struct texel_matching matching = {from, to, reallocate(NULL, from->texel_count, sizeof(uint32_t))};
    parallel_for(from->tile_count, 256, match_tiles, &matching);
    return matching.matches;
}

struct row_gathering {
    const uint32_t *numbers;
    const char *rows;
    size_t row_size;
    char *gathered;
};

static void gather(void *context, size_t first, size_t end)
{
    const struct row_gathering at = *(const struct row_gathering *)context;
    for (size_t i = first; i < end; i++)
        if (at.numbers[i] != NONE)
            memcpy(at.gathered + i * at.row_size, at.rows + at.numbers[i] * at.row_size, at.row_size);
}

void *gather_rows(const uint32_t *numbers, size_t count, const void *rows, size_t row_size)
{
    struct row_gathering gathering = {numbers, rows, row_size, allocate(count, row_size)};
    parallel_for(count, 1 << 16, gather, &gathering);
    return gathering.gathered;
}

void *layout_gather_rows(const struct layout *from, const struct layout *to, const void *rows, size_t row_size)
{
    uint32_t *matches = layout_match_texels(from, to);
    void *gathered = gather_rows(matches, from->texel_count, rows, row_size);
    free(matches);
    return gathered;
}

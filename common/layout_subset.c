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

struct layout layout_subset(const struct layout *whole, const uint8_t *wanted)
{
    struct layout subset = subset_begin(whole);
    for (const struct tile *tile = whole->tiles; tile < whole->tiles + whole->tile_count; tile++) {
        struct tile part = *tile;
        FOR_EACH_TEXEL (at, tile)
            if (!wanted[at.texel])
                part.texels.rows[at.y - tile->y] &= ~(1u << (at.x - tile->x));
        add_tile(&subset, part);
    }
    return subset;
}

struct layout layout_intersection(const struct layout *whole, const struct layout *mask)
{
    struct layout subset = subset_begin(whole);
    for (size_t i = 0; i < whole->tile_count; i++) {
        struct tile part = whole->tiles[i];
        const struct tile *other = layout_tile_at(mask, part.page, part.x, part.y);
        for (int y = 0; y < TILE_SIDE; y++)
            part.texels.rows[y] &= other ? other->texels.rows[y] : 0;
        add_tile(&subset, part);
    }
    return subset;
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

void *layout_gather_rows(const struct layout *from, const struct layout *to, const void *rows, size_t row_size)
{
    uint32_t *matches = layout_match_texels(from, to);
    char *gathered = allocate(from->texel_count, row_size);
    for (size_t i = 0; i < from->texel_count; i++)
        if (matches[i] != NONE)
            memcpy(gathered + i * row_size, (const char *)rows + matches[i] * row_size, row_size);
    free(matches);
    return gathered;
}

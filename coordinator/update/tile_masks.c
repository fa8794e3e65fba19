#include "coordinator/update/tile_masks.h"

#include <assert.h>

enum { MARGIN = 8, WINDOW = TILE_SIDE + 2 * MARGIN };

/* Grows a set of bits by one in all eight directions, within `allowed`. Returns whether that added any. */
static bool grow_within(uint32_t *rows, const uint32_t *allowed, int count)
{
    uint32_t above = 0, added = 0;
    for (int y = 0; y < count; y++) {
        uint32_t near = above | rows[y] | (y + 1 < count ? rows[y + 1] : 0);
        above = rows[y];
        rows[y] = (near | near << 1 | near >> 1) & allowed[y];
        added |= rows[y] & ~above;
    }
    return added;
}

struct tile_mask tile_mask_take_island(struct tile_mask *left)
{
    uint32_t rows[TILE_SIDE] = {0}, allowed[TILE_SIDE];
    bool is_seeded = false;
    for (int y = 0; y < TILE_SIDE; y++) {
        allowed[y] = left->rows[y];
        rows[y] = is_seeded ? 0 : allowed[y] & ~(allowed[y] + (allowed[y] & -allowed[y])); /* its first run */
        is_seeded |= rows[y] != 0;
    }
    while (grow_within(rows, allowed, TILE_SIDE))
        continue;
    struct tile_mask island;
    for (int y = 0; y < TILE_SIDE; y++)
        left->rows[y] &= ~(island.rows[y] = rows[y]);
    return island;
}

/* Adds a mask to a window whose middle is `across` and `down` tiles before it. */
static void paste(uint32_t window[WINDOW], const struct tile_mask *mask, int across, int down)
{
    for (int y = 0; y < TILE_SIDE; y++) {
        int row = y + MARGIN + down * TILE_SIDE;
        if (row >= 0 && row < WINDOW)
            window[row] |= (uint32_t)((uint64_t)mask->rows[y] << (across + 1) * TILE_SIDE >> (TILE_SIDE - MARGIN));
    }
}

struct tile_mask tile_mask_dilated(const struct layout *layout, const struct tile_mask *marks, const struct tile *tile,
                                   int steps)
{
    assert(steps <= MARGIN);
    uint32_t rows[WINDOW] = {0}, allowed[WINDOW] = {0};
    for (int i = 0; i < 9; i++) {
        int across = i % 3 - 1, down = i / 3 - 1, x = (int)tile->x + across * TILE_SIDE,
            y = (int)tile->y + down * TILE_SIDE;
        const struct tile *other = x < 0 || y < 0 ? NULL : layout_tile_at(layout, tile->page, x, y);
        if (other) {
            paste(rows, &marks[other - layout->tiles], across, down);
            paste(allowed, &other->texels, across, down);
        }
    }
    while (steps-- && grow_within(rows, allowed, WINDOW))
        continue;
    struct tile_mask dilated;
    for (int y = 0; y < TILE_SIDE; y++)
        dilated.rows[y] = rows[y + MARGIN] >> MARGIN;
    return dilated;
}

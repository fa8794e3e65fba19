/* Operations on sets of texels that keep to one chart, since the padding between charts has no texels. */
#pragma once

#include "common/layout.h"

/* Removes one connected set of texels from `left` and returns it. It is empty once `left` is. */
struct tile_mask tile_mask_take_island(struct tile_mask *left);

/* Returns a tile's texels that are within `steps` of a marked one, at most 8, by a way over texels. `marks` has a mask
 * for each of the layout's tiles. */
struct tile_mask tile_mask_dilated(const struct layout *layout, const struct tile_mask *marks, const struct tile *tile,
                                   int steps);

static inline void tile_mask_add(struct tile_mask *mask, const struct tile_mask *more)
{
    for (int y = 0; y < TILE_SIDE; y++)
        mask->rows[y] |= more->rows[y];
}

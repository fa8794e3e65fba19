/* A subset of a layout is a layout that has only some of its texels, numbered anew. It can be traced and finished like
 * any other. It owns its tiles, and borrows the other arrays. */
#pragma once

#include "common/layout.h"

/* Returns the texels whose entry in `wanted` is not 0. */
struct layout layout_subset(const struct layout *whole, const uint8_t *wanted);

/* Returns the texels that are in `masks`, which has one for each tile. */
struct layout layout_masked(const struct layout *whole, const struct tile_mask *masks);

/* Returns the texels at whose places `mask` has texels too. Only the tiles of that are read. */
struct layout layout_intersection(const struct layout *whole, const struct layout *mask);
void layout_subset_free(struct layout *subset);

/* Returns, for each texel of `from`, the texel of `to` at the same place, or NONE. The caller frees the array. */
uint32_t *layout_match_texels(const struct layout *from, const struct layout *to);

/* Returns the row with each of the numbers, or zeros for NONE. The caller frees them. */
void *gather_rows(const uint32_t *numbers, size_t count, const void *rows, size_t row_size);

/* Returns a row for each texel of `from`: that of the texel of `to` at its place, or zeros. The caller frees them. */
void *layout_gather_rows(const struct layout *from, const struct layout *to, const void *rows, size_t row_size);

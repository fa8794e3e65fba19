/* Pages that are stacked into one tall strip, on which bitmaps are placed one by one, each as near the top as it fits
 * in any orientation. Each row is a list of its free spans, so a search costs no more on a wider page. */
#pragma once

#include "coordinator/atlas/pack.h"

struct page_strip {
    uint32_t width, page_height;
    uint32_t narrowest; /* the width of the narrowest span to be placed; narrower gaps are dropped */
    struct strip_row *rows;
    uint16_t *widest; /* for each row, the width of its widest gap */
    uint32_t row_count;
    uint32_t first_row, end_row; /* A bitmap's top row goes between these. */
    struct search_cursor *cursors;
    size_t cursor_count;
    int class_bits; /* see size_class */
};

/* `bitmap_count` is about how many will be placed. */
struct page_strip page_strip_create(struct page size, uint32_t narrowest, size_t bitmap_count);

/* Makes a new strip's first page free only where `taken`, which has a byte for each of its texels, is 0. */
void page_strip_reserve(struct page_strip *strip, const uint8_t *taken);
void page_strip_free(struct page_strip *strip);

/* Adds pages until the strip has so many rows. */
void page_strip_extend(struct page_strip *strip, uint32_t rows);

/* Returns a view of the strip that puts the tops of bitmaps only in the rows [first, end). It must not be asked to go
 * beyond the strip's rows. Threads may use several at once, if their bitmaps cannot reach the same row. The caller
 * frees its `cursors` alone. */
struct page_strip page_strip_band(const struct page_strip *strip, uint32_t first, uint32_t end);

/* Places the bitmap in the orientation that ends highest. Returns false if none ends above row `limit`. */
bool page_strip_place(struct page_strip *strip, const struct chart_bitmap *bitmap, uint32_t limit,
                      struct pack_position *position);

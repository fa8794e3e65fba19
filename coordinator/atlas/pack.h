/* Packs chart bitmaps onto pages. */
#pragma once

#include "coordinator/atlas/chart_bitmap.h"

struct pack_position {
    uint32_t page;
    uint32_t x, y; /* of the rotated bitmap's corner */
    uint32_t rotation;
};

struct packing {
    struct pack_position *positions; /* owned; one for each bitmap */
    struct page *pages;              /* owned; each is trimmed to its contents */
    size_t page_count;
};

/* Fills square pages of `side` texels, one after another. Every bitmap must fit on an empty page. */
struct packing pack(const struct chart_bitmap *bitmaps, size_t count, uint32_t side);

/* Rounds the sides of all pages up to multiples of `alignment`. */
void packing_align(struct packing *packing, uint32_t alignment);

/* Tries other widths for the last page, and then aligns the pages. */
void packing_tighten(struct packing *packing, const struct chart_bitmap *bitmaps, size_t count, uint32_t side,
                     uint32_t alignment);

/* Does the work of `pack` and `packing_tighten`, in half the time if one page is enough. */
struct packing pack_tightly(const struct chart_bitmap *bitmaps, size_t count, uint32_t side, uint32_t alignment);

/* Places the bitmaps whose position has the page NONE, where they fit on a page that is partly taken. `taken` is as for
 * page_strip_reserve. */
void pack_into_page(const struct chart_bitmap *bitmaps, size_t count, uint32_t page, struct page size,
                    const uint8_t *taken, struct pack_position *positions);
void packing_free(struct packing *packing);

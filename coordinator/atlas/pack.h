/* Finds stencils places on pages. */
#pragma once

#include "coordinator/atlas/chart_bitmap.h"

struct pack_position {
    uint32_t page;
    uint32_t x, y; /* of the pose's corner */
    uint32_t rotation;
};

struct packing {
    struct pack_position *positions; /* owned: one for each stencil */
    struct page *pages;              /* owned; each as small as what is on it */
    size_t page_count;
};

/* Fills pages of `side` texels one after the other. Every stencil fits on an empty one. */
struct packing pack(const struct chart_bitmap *bitmaps, size_t count, uint32_t side);

/* Looks for a smaller last page, and rounds the sides of all up to multiples of `grain`. */
void packing_tighten(struct packing *packing, const struct chart_bitmap *bitmaps, size_t count, uint32_t side,
                     uint32_t alignment);

/* Both of those, in half the time if one page is enough. */
struct packing pack_tightly(const struct chart_bitmap *bitmaps, size_t count, uint32_t side, uint32_t alignment);
void packing_free(struct packing *packing);

/* A chart's bitmap holds the texels that it covers, dilated by `padding` to the right and downwards. Charts whose
 * bitmaps do not overlap are therefore at least that far apart. */
#pragma once

#include "coordinator/atlas/chart.h"

/* A run of texels in a row. */
struct texel_span {
    uint16_t x, y, width;
};

/* A chart's bitmap in one orientation, stored as spans. */
struct oriented_bitmap {
    struct texel_span *spans; /* owned; the widest first and the rest shuffled, to find a collision early */
    uint32_t span_count;
    uint32_t width, height;
};

struct chart_bitmap {
    struct oriented_bitmap orientations[4]; /* rotated by multiples of 90 degrees */
    struct oriented_bitmap
        /* For each orientation, the texels that stay covered as it moves down a few rows. Where these do not fit,
         * the packer skips all those rows. May be empty. */
        eroded[4];
    uint32_t orientation_count;
    uint32_t area;
    uint32_t narrowest; /* the width of the narrowest span in any orientation */
};

struct chart_bitmap chart_bitmap_of_chart(const struct chart_triangle *triangles, uint32_t count,
                                          const struct texel_fit *fit, uint32_t padding);

/* The result has only one orientation, since an instance's scale and offset cannot rotate it. */
struct chart_bitmap chart_bitmap_of_box(const struct texel_fit *fit, uint32_t padding);
void chart_bitmap_free(struct chart_bitmap *bitmap);

/* Rotates a point of the fitted box by `rotation` quarter turns. The result is relative to the rotated box's
 * corner. */
point rotate_in_box(const struct texel_fit *fit, point at, uint32_t rotation);

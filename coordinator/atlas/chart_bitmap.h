/* The texels that a chart takes up on a page: those it covers, and `padding` more to the right and below.
 * Charts whose stencils do not meet are therefore at least that far apart. */
#pragma once

#include "coordinator/atlas/chart.h"

/* A run of texels in a row. */
struct texel_span {
    uint16_t x, y, width;
};

/* A stencil turned one way. */
struct oriented_bitmap {
    struct texel_span *spans; /* owned; the widest first, then scattered so that a clash is found early */
    uint32_t span_count;
    uint32_t width, height;
};

struct chart_bitmap {
    struct oriented_bitmap orientations[4]; /* a quarter turn apart */
    struct oriented_bitmap
        eroded[4]; /* what stays covered while each moves down by the rows that its core lacks; may be empty */
    uint32_t orientation_count;
    uint32_t area;
};

struct chart_bitmap chart_bitmap_of_chart(const struct chart_triangle *triangles, uint32_t count,
                                          const struct texel_fit *fit, uint32_t padding);

/* It has one pose, since an instance's scale and offset cannot turn it. */
struct chart_bitmap chart_bitmap_of_box(const struct texel_fit *fit, uint32_t padding);
void chart_bitmap_free(struct chart_bitmap *bitmap);

/* Where a place in the fitted box lies after some quarter turns, from the corner of the turned box. */
point rotate_in_box(const struct texel_fit *fit, point at, uint32_t rotation);

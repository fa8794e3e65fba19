/* The texels that a chart takes up on a page: those it covers, and `padding` more to the right and below.
 * Charts whose stencils do not meet are therefore at least that far apart. */
#pragma once

#include "coordinator/atlas/chart.h"

/* A run of texels in a row. */
struct span {
    uint16_t x, y, width;
};

/* A stencil turned one way. */
struct pose {
    struct span *spans; /* owned; the widest first, then scattered so that a clash is found early */
    uint32_t span_count;
    uint32_t width, height;
};

struct stencil {
    struct pose poses[4]; /* a quarter turn apart */
    struct pose cores[4]; /* what stays covered while each moves down by the rows that its core lacks; may be empty */
    uint32_t pose_count;
    uint32_t area;
};

struct stencil stencil_of_chart(const struct chart_triangle *triangles, uint32_t count, const struct fit *fit,
                                uint32_t padding);

/* It has one pose, since an instance's scale and offset cannot turn it. */
struct stencil stencil_of_box(const struct fit *fit, uint32_t padding);
void stencil_free(struct stencil *stencil);

/* Where a place in the fitted box lies after some quarter turns, from the corner of the turned box. */
point turned_place(const struct fit *fit, point place, uint32_t turns);

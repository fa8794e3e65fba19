/* The path guide: what a few training paths have learnt about where light comes from. It changes only the noise. */
#pragma once

#include "kernels/scene.h"

enum { GUIDE_SIDE = 16 };

/* What the pilot has learnt of the surfaces in one cube of space that face one way. It changes only the noise. */
struct guide_cell {
    float path_rms;         /* root mean square of the radiance that a path from here brings */
    float continuation_rms; /* likewise, along its own ray alone */
    float light_rms;        /* and along its shadow ray */
    uint32_t guided;        /* whether the tables beat the cosine alone */
    float row_cdf[GUIDE_SIDE],
        column_cdfs[GUIDE_SIDE][GUIDE_SIDE]; /* cumulative shares, over the numbers for a direction */
};

enum { CUT_SIZE = 16 };

/* Where a cell's picks enter the light tree: nodes that have each light under exactly one of them, from left to right.
 * Places that are left over have node 0 and no share. */
struct ALIGNED(16) guide_cut {
    float cdf[CUT_SIZE]; /* cumulative shares */
    uint32_t nodes[CUT_SIZE];
};

/* Type, name and count of each array, listed once for all that frees, sends or uploads a guide. */
#define GUIDE_ARRAYS(X)                     \
    X(uint32_t, slots, slot_count)          \
    X(struct guide_cell, cells, cell_count) \
    X(struct guide_cut, cuts, cut_count)

/* A hash grid of cells. One with no cells guides nothing. */
struct guide {
    float scale; /* cells to a unit of length */
    GUIDE_ARRAYS(ARRAY_FIELDS)
};

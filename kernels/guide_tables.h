/* The path guide: what a few training paths have learnt about where light comes from. It changes only the noise. */
#pragma once

#include "kernels/scene.h"

enum { GUIDE_SIDE = 16 };

/* What the pilot has learnt of the surfaces that lie in one cube of space and face roughly one way. */
struct guide_cell {
    float path_rms;         /* root mean square of the radiance that a path from here brings */
    float continuation_rms; /* the same along its continuation ray alone */
    float light_rms;        /* the same along its shadow ray alone */
    uint32_t guided;        /* whether the CDFs beat plain cosine sampling */
    float row_cdf[GUIDE_SIDE], column_cdfs[GUIDE_SIDE][GUIDE_SIDE]; /* over a direction's two random numbers */
};

enum { CUT_SIZE = 16 };

/* A cut of the light tree, from which a cell's light sampling starts. Each light is under exactly one of its nodes,
 * which run from left to right. Unused entries have node 0 and no probability. */
struct ALIGNED(16) guide_cut {
    float cdf[CUT_SIZE];
    uint32_t nodes[CUT_SIZE];
};

/* A small place that much light comes from. It has `levels` spheres round its centre, each four times as wide as the
 * last. */
struct bright_spot {
    vec3 centre;
    float radius; /* of the first */
    uint32_t levels;
};

enum { AIM_SIZE = 4, MOST_SPOT_LEVELS = 8 };

/* The spots that a cell aims rays at. The CDF ends at the probability of aiming at any, and unused entries come last.
 */
struct ALIGNED(16) guide_aim {
    float cdf[AIM_SIZE];
    uint32_t spots[AIM_SIZE];
};

/* Type, name and count of each array, listed once for all that frees, sends or uploads a guide. */
#define GUIDE_ARRAYS(X)                      \
    X(uint32_t, slots, slot_count)           \
    X(struct guide_cell, cells, cell_count)  \
    X(struct guide_cut, cuts, cut_count)     \
    X(struct bright_spot, spots, spot_count) \
    X(struct guide_aim, aims, aim_count)

/* A hash grid of cells. One with no cells guides nothing. */
struct guide {
    float scale; /* cells per unit of length */
    GUIDE_ARRAYS(ARRAY_FIELDS)
};

/* One page as the survey and the finishing see it: where each texel stands, and which neighbours it can reach. */
#pragma once

#include "coordinator/survey/parcel.h"

struct anchor {
    struct stand stand; /* amid the places that its samples start from */
    uint32_t index, chart;
    float coverage; /* 0: no texel */
};

enum bond {
    BOND_NONE,   /* they are not neighbours on a surface */
    BOND_OPEN,   /* nothing stands between them */
    BOND_WALLED, /* something does */
};

struct plot {
    const struct ground *ground;
    const struct layout *layout;
    const struct texel_validity *validities; /* of the whole layout; NULL during the survey */
    size_t first_tile, end_tile;
    int width, height;
    struct anchor *anchors; /* owned; by rows */
    uint8_t (*bonds)[2];    /* owned; with the next texel in its row, and in its column */
};

/* Something to do for each texel, on all threads. */
struct visitor {
    void (*visit)(void *context, const struct parcel *parcel);
    void *context;
    bool (*enter)(void *context, const struct tile *tile); /* if not NULL, says whether to visit a tile's texels */
};

/* Without footings, every texel counts whole. The `first` visitor, if any, sees a texel as soon as it has an anchor. */
void plot_create(struct plot *plot, const struct ground *ground, const struct layout *layout, uint32_t page,
                 const struct texel_validity *validities, const struct visitor *first);
void plot_free(struct plot *plot);
void plot_visit(const struct plot *plot, struct visitor visitor);

/* NULL off the page, or where there is no texel. */
static inline const struct anchor *plot_anchor(const struct plot *plot, int x, int y)
{
    if (x < 0 || y < 0 || x >= plot->width || y >= plot->height)
        return NULL;
    const struct anchor *anchor = &plot->anchors[(size_t)y * plot->width + x];
    return anchor->coverage > 0 ? anchor : NULL;
}

/* At a texel's right, lower, left or upper side, from 0 to 3. */
static inline enum bond plot_bond(const struct plot *plot, int x, int y, int side)
{
    x -= side == 2;
    y -= side == 3;
    return x < 0 || y < 0 ? BOND_NONE : plot->bonds[(size_t)y * plot->width + x][side % 2];
}

/* How many of a texel's four sides have this bond. */
static inline int plot_count_bonds(const struct plot *plot, int x, int y, enum bond bond)
{
    int count = 0;
    for (int side = 0; side < 4; side++)
        count += plot_bond(plot, x, y, side) == bond;
    return count;
}

/* One page as the survey and the finishing see it: where each texel stands, and which neighbours it can reach. */
#pragma once

#include "coordinator/survey/footprint.h"

struct gbuffer_texel {
    struct texel_point point; /* amid the places that its samples start from */
    uint32_t index, chart;
    float coverage; /* 0: no texel */
};

enum adjacency {
    ADJACENCY_NONE,    /* they are not neighbours on a surface */
    ADJACENCY_OPEN,    /* nothing stands between them */
    ADJACENCY_BLOCKED, /* something does */
};

struct gbuffer {
    const struct occluders *occluders;
    const struct layout *layout;
    const struct texel_validity *validities; /* of the whole layout; NULL during the survey */
    size_t first_tile, end_tile;
    int width, height;
    struct gbuffer_texel *texels; /* owned; by rows */
    uint8_t (*adjacency)[2];      /* owned; with the next texel in its row, and in its column */
};

/* Something to do for each texel, on all threads. */
struct texel_visitor {
    void (*visit)(void *context, const struct texel_footprint *footprint);
    void *context;
    bool (*enter)(void *context, const struct tile *tile); /* if not NULL, says whether to visit a tile's texels */
};

/* Without footings, every texel counts whole. The `first` visitor, if any, sees a texel as soon as it has an anchor. */
void gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                    uint32_t page, const struct texel_validity *validities, const struct texel_visitor *first);
void gbuffer_free(struct gbuffer *gbuffer);
void gbuffer_visit(const struct gbuffer *gbuffer, struct texel_visitor visitor);

/* NULL off the page, or where there is no texel. */
static inline const struct gbuffer_texel *gbuffer_at(const struct gbuffer *gbuffer, int x, int y)
{
    if (x < 0 || y < 0 || x >= gbuffer->width || y >= gbuffer->height)
        return NULL;
    const struct gbuffer_texel *texel = &gbuffer->texels[(size_t)y * gbuffer->width + x];
    return texel->coverage > 0 ? texel : NULL;
}

/* At a texel's right, lower, left or upper side, from 0 to 3. */
static inline enum adjacency gbuffer_adjacency(const struct gbuffer *gbuffer, int x, int y, int side)
{
    x -= side == 2;
    y -= side == 3;
    return x < 0 || y < 0 ? ADJACENCY_NONE : gbuffer->adjacency[(size_t)y * gbuffer->width + x][side % 2];
}

/* How many of a texel's four sides have this bond. */
static inline int gbuffer_count_sides(const struct gbuffer *gbuffer, int x, int y, enum adjacency kind)
{
    int count = 0;
    for (int side = 0; side < 4; side++)
        count += gbuffer_adjacency(gbuffer, x, y, side) == kind;
    return count;
}

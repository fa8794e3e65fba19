/* The G-buffer of a lightmap page, or of a window on one: each texel's position and normal, and which of its neighbours
 * it is connected to on the surface. The survey and finishing both work on it. */
#pragma once

#include "common/survey/footprint.h"
#include "common/survey/texel_groups.h"

struct gbuffer_texel {
    struct texel_point point; /* central among the points that its samples start from */
    uint32_t index;           /* as in struct texel_footprint */
    uint32_t chart;
    float coverage;  /* 0 where the page has no texel */
    float curvature; /* as footprint_centre gives it */
    uint16_t sites;  /* as in struct texel_validity; 0 during the survey */
    uint16_t flags;  /* likewise */
};

/* How two texels that are neighbours on the page are related in the scene. */
enum adjacency {
    ADJACENCY_NONE,    /* they are not neighbours on a surface */
    ADJACENCY_OPEN,    /* nothing blocks a ray between them */
    ADJACENCY_BLOCKED, /* geometry stands between them */
};

struct gbuffer {
    const struct occluders *occluders;
    const struct layout *layout;
    uint32_t page, first_texel;   /* the page's first */
    int left, top, width, height; /* of the window; the functions below take coordinates on the page */
    uint32_t *tiles;              /* owned; the indices of those that the window overlaps */
    size_t tile_count;
    struct raster *rasters;       /* owned; a small window keeps one for each of those, and a large one has NULL */
    struct gbuffer_texel *texels; /* owned; row-major */
    uint8_t (*adjacency)[2];      /* owned; an enum adjacency to the right neighbour, and one to the lower */
};

/* Callbacks for the texels of a G-buffer. They are called from all threads. */
struct texel_visitor {
    /* Returns about how many rays a visit of the texel would trace, from 1 to 255, or 0 to skip it. */
    uint32_t (*estimate_rays)(void *context, int x, int y);
    void (*visit)(void *context, const struct texel_footprint *footprint);
    void *context;
    float reach; /* how many texels most of those rays go */

    /* If it is not NULL, this is called instead of `visit`, and the tiles need not be rasterised. */
    void (*visit_point)(void *context, const struct occluders *nearby, int x, int y);
};

/* If `validities` is NULL, all of every texel counts as valid. Otherwise the window must span whole rows,
 * and they are those of layout_texels_in_rows. Without them, the optional visitor `local` is called while the adjacency
 * is being found, since their rays share a region. */
void gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                    uint32_t page, struct texel_box window, const struct texel_validity *validities,
                    const struct texel_visitor *local);

/* Returns a G-buffer of the window that has no texels, adjacency or rasters yet. */
struct gbuffer gbuffer_frame(const struct occluders *occluders, const struct layout *layout, uint32_t page,
                             struct texel_box window);
void gbuffer_free(struct gbuffer *gbuffer);
void gbuffer_visit(const struct gbuffer *gbuffer, struct texel_visitor visitor);

/* Returns the layout's index of the tile that holds a texel. */
static inline size_t gbuffer_tile_of(const struct gbuffer *gbuffer, uint32_t index)
{
    return layout_tile_of(gbuffer->layout, gbuffer->first_texel + index);
}

/* Returns the row-major index of a place in the window. */
static inline size_t gbuffer_offset(const struct gbuffer *gbuffer, int x, int y)
{
    return (size_t)(y - gbuffer->top) * gbuffer->width + (x - gbuffer->left);
}

static inline int gbuffer_x_of(const struct gbuffer *gbuffer, size_t at)
{
    return gbuffer->left + (int)(at % gbuffer->width);
}

static inline int gbuffer_y_of(const struct gbuffer *gbuffer, size_t at)
{
    return gbuffer->top + (int)(at / gbuffer->width);
}

static inline bool gbuffer_holds(const struct gbuffer *gbuffer, int x, int y)
{
    return (unsigned)(x - gbuffer->left) < (unsigned)gbuffer->width
           && (unsigned)(y - gbuffer->top) < (unsigned)gbuffer->height;
}

/* Returns NULL outside the window, or where there is no texel. */
static inline const struct gbuffer_texel *gbuffer_at(const struct gbuffer *gbuffer, int x, int y)
{
    if (!gbuffer_holds(gbuffer, x, y))
        return NULL;
    const struct gbuffer_texel *texel = &gbuffer->texels[gbuffer_offset(gbuffer, x, y)];
    return texel->coverage > 0 ? texel : NULL;
}

/* Returns the adjacency at a texel's right, lower, left or upper side, for a `side` of 0 to 3. */
static inline enum adjacency gbuffer_adjacency(const struct gbuffer *gbuffer, int x, int y, int side)
{
    x -= side == 2;
    y -= side == 3;
    return x < gbuffer->left || y < gbuffer->top ? ADJACENCY_NONE
                                                 : gbuffer->adjacency[gbuffer_offset(gbuffer, x, y)][side % 2];
}

/* Counts the sides of a texel that have this kind of adjacency. */
static inline int gbuffer_count_sides(const struct gbuffer *gbuffer, int x, int y, enum adjacency kind)
{
    int count = 0;
    for (int side = 0; side < 4; side++)
        count += gbuffer_adjacency(gbuffer, x, y, side) == kind;
    return count;
}

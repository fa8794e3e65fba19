/* The layout says where the scene's triangles lie on the lightmaps, and so which texels exist. Every rank has a
 * copy. raster.c rasterises it into texels and their fragments. */
#pragma once

#include <stddef.h>

#include "kernels/texel.h"

enum { TILE_SIDE = 16, TILE_AREA = TILE_SIDE * TILE_SIDE };

struct page {
    uint32_t width, height;
};

/* A triangle of the scene as it lies on a page, or a part of one that was cut at a wall or to fit a page. */
struct uv_triangle {
    uint32_t triangle;
    uint32_t page;
    uint32_t chart;       /* numbered over the whole scene, each instance apart */
    vec2 barycentrics[3]; /* of its corners, in the scene's triangle */
    vec2 page_coords[3];  /* of its corners, in texels from the page's corner; texel (0, 0) ends at (1, 1) */
};

/* A set of the places in a tile. */
struct tile_mask {
    uint16_t rows[TILE_SIDE]; /* a bit for each column */
};

static inline bool tile_mask_has(const struct tile_mask *mask, int x, int y)
{
    return mask->rows[y] >> x & 1;
}

/* A square of a page that has texels. Texels are numbered by page and then by tile, so that neighbours get nearby
 * numbers. */
struct tile {
    uint32_t page;
    uint32_t x, y; /* of its first column and row */
    uint32_t first_texel, texel_count;
    uint32_t uv_triangle_count;
    uint64_t first_tile_triangle; /* into tile_triangles */
    struct tile_mask texels;      /* They are numbered row by row. */
};

/* Lists the type, name and count of each array, for the code that frees or sends a layout. */
#define LAYOUT_ARRAYS(X)                                   \
    X(struct page, pages, page_count)                      \
    X(struct uv_triangle, uv_triangles, uv_triangle_count) \
    X(struct tile, tiles, tile_count)                      \
    X(uint32_t, tile_triangles, tile_triangle_count)

struct layout {
    struct page *pages;
    struct uv_triangle *uv_triangles;
    struct tile *tiles;
    uint32_t *tile_triangles; /* for each tile, the UV triangles that may overlap it, sorted by chart */
    size_t page_count, uv_triangle_count, tile_count, tile_triangle_count;
    uint32_t texel_count;
};

/* Given the pages and UV triangles, finds the tiles and counts the texels. Rasterisation is conservative: any
 * triangle with an area gets a texel, but coverage that is only a rounding error makes none. */
void layout_find_texels(struct layout *layout);
void layout_free(struct layout *layout);

/* The index of the tile that holds a texel. */
size_t layout_tile_of(const struct layout *layout, uint32_t texel);

/* Returns the tile that holds a pixel of a page, or NULL. */
const struct tile *layout_tile_at(const struct layout *layout, uint32_t page, uint32_t x, uint32_t y);

/* Returns the number of the texel at a pixel of the tile's page, or NONE. The tile may be NULL. */
uint32_t tile_texel_at(const struct tile *tile, uint32_t x, uint32_t y);

/* One of a tile's texels, with its place on the page. */
struct tile_cursor {
    uint32_t texel, x, y;
    uint32_t row, columns_left;
};

static inline bool tile_cursor_next(const struct tile *tile, struct tile_cursor *at)
{
    while (!at->columns_left && at->row < TILE_SIDE)
        at->columns_left = tile->texels.rows[at->row++];
    if (!at->columns_left)
        return false;
    at->texel++;
    at->x = tile->x + __builtin_ctz(at->columns_left);
    at->y = tile->y + at->row - 1;
    at->columns_left &= at->columns_left - 1;
    return true;
}

#define FOR_EACH_TEXEL(at, tile) \
    for (struct tile_cursor at = {.texel = (tile)->first_texel - 1}; tile_cursor_next(tile, &(at));)

/* Columns [left, right) and rows [top, bottom). */
struct texel_box {
    int left, top, right, bottom;
};

static inline struct texel_box tile_box(const struct tile *tile)
{
    return (struct texel_box){(int)tile->x, (int)tile->y, (int)tile->x + TILE_SIDE, (int)tile->y + TILE_SIDE};
}

static inline bool texel_box_holds(struct texel_box box, int x, int y)
{
    return x >= box.left && x < box.right && y >= box.top && y < box.bottom;
}

/* Returns the indices of a page's tiles that overlap a box, in rising order, for the caller to free. */
uint32_t *layout_tiles_in(const struct layout *layout, uint32_t page, struct texel_box box, size_t *count);

/* Consecutive texels. */
struct texel_range {
    uint32_t first, count;
};

/* Returns the texels of a page's tiles that overlap the rows [top, bottom). */
struct texel_range layout_texels_in_rows(const struct layout *layout, uint32_t page, int top, int bottom);

/* Returns the texels of the page that are within `margin` texels of the triangle's bounds. */
struct texel_box uv_triangle_box(const struct uv_triangle *uv_triangle, struct page page, float margin);

struct texel {
    uint32_t x, y;  /* on the page */
    uint32_t chart; /* Where two charts overlap a texel, the one that covers more gets it. */
    float coverage; /* the covered fraction of the texel's square */
    uint32_t first_fragment, fragment_count;
    bool is_shared; /* whether another chart overlaps it too */
};

/* The texels of one tile, in the order of their numbers. Start with a zeroed one, and reuse it for the next tile. */
struct raster {
    struct texel texels[TILE_AREA];
    uint32_t texel_count;
    struct fragment *fragments;         /* owned */
    struct raw_fragment *raw_fragments; /* owned scratch */
    size_t fragment_count, capacity;
};

/* Rasterises the tile `index` into texels and fragments. The result has the same bits on every rank. */
void raster_tile(struct raster *raster, const struct layout *layout, size_t index);

/* Does that for some of the tile's texels. The others keep their numbers, and get no fragments. */
void raster_tile_part(struct raster *raster, const struct layout *layout, size_t index, const struct tile_mask *wanted);

/* Finds which texels a tile has, which is faster than clipping them all. */
struct tile_mask raster_find_texels(const struct layout *layout, size_t index);

/* Returns the places of a tile that are within a box on its page. */
struct tile_mask tile_mask_of_box(const struct tile *tile, struct texel_box box);
void raster_free(struct raster *raster);

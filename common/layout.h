/* Where the scene's triangles lie on the lightmaps, and so which texels there are. Every rank holds it. */
#pragma once

#include <stddef.h>

#include "kernels/texel.h"

enum { TILE_SIDE = 16, TILE_AREA = TILE_SIDE * TILE_SIDE };

struct page {
    uint32_t width, height;
};

/* A triangle of the scene on a page, or a part of one that was too long for a page. */
struct uv_triangle {
    uint32_t triangle;
    uint32_t page;
    uint32_t chart;       /* numbered over the whole scene, each instance apart */
    vec2 barycentrics[3]; /* of its corners, on the triangle */
    vec2 page_coords[3];  /* of its corners, in texels from the page's corner; texel (0, 0) ends at (1, 1) */
};

/* A square of a page that has texels. Texels are numbered by page, then by tile, so neighbours stay together. */
struct tile {
    uint32_t page;
    uint32_t x, y; /* of its first column and row */
    uint32_t first_texel, texel_count;
    uint32_t uv_triangle_count;
    uint64_t first_tile_triangle; /* into tile_triangles */
};

/* Type, name and count of each array, for all that frees or sends a layout. */
#define LAYOUT_ARRAYS(X)                                   \
    X(struct page, pages, page_count)                      \
    X(struct uv_triangle, uv_triangles, uv_triangle_count) \
    X(struct tile, tiles, tile_count)                      \
    X(uint32_t, tile_triangles, tile_triangle_count)

struct layout {
    struct page *pages;
    struct uv_triangle *uv_triangles;
    struct tile *tiles;
    uint32_t *tile_triangles; /* for each tile, the facets that may touch it, chart by chart */
    size_t page_count, uv_triangle_count, tile_count, tile_triangle_count;
    uint32_t texel_count;
};

/* Given pages and facets, finds the tiles and counts the texels: those that some facet covers a part of.
 * A facet however small has a texel, unless it has no area at all; a graze within rounding makes none. */
void layout_find_texels(struct layout *layout);
void layout_free(struct layout *layout);

/* The index of the tile that holds a texel. */
size_t layout_tile_of(const struct layout *layout, uint32_t texel);

/* Columns [left, right) and rows [top, bottom). */
struct texel_box {
    int left, top, right, bottom;
};

/* The texels of the page that come within `margin` of the facet's bounds. */
struct texel_box uv_triangle_box(const struct uv_triangle *uv_triangle, struct page page, float margin);

struct texel {
    uint32_t x, y;  /* on the page */
    uint32_t chart; /* where two share a texel, the one that covers more has it alone */
    float coverage; /* of the texel's square */
    uint32_t first_fragment, fragment_count;
};

/* The texels of one tile, in their order. Start with a zeroed one, and use it again for the next tile. */
struct raster {
    struct texel texels[TILE_AREA];
    uint32_t texel_count;
    struct fragment *fragments;         /* owned */
    struct raw_fragment *raw_fragments; /* owned scratch */
    size_t fragment_count, capacity;
};

/* `index` is the tile's. The same bits on every rank. */
void raster_tile(struct raster *raster, const struct layout *layout, size_t index);

/* The same texels with only their `x` and `y`, which is quicker. */
void raster_texel_positions(struct raster *raster, const struct layout *layout, size_t index);
void raster_free(struct raster *raster);

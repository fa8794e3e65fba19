#include "common/layout.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "common/pinned.h"

enum { TRIANGLE_RUN = 1 << 14 };

static uint32_t tiles_along(uint32_t texels)
{
    return (texels + TILE_SIDE - 1) / TILE_SIDE;
}

/* Creates every tile of every page, row by row. Returns the index of each page's first tile, in an array that the
 * caller owns. */
static size_t *make_tiles(struct layout *layout)
{
    size_t *first_tiles = allocate(layout->page_count, sizeof *first_tiles);
    for (uint32_t page = 0; page < layout->page_count; page++) {
        first_tiles[page] = layout->tile_count;
        for (uint32_t y = 0; y < layout->pages[page].height; y += TILE_SIDE)
            for (uint32_t x = 0; x < layout->pages[page].width; x += TILE_SIDE)
                APPEND(layout->tiles, layout->tile_count, (struct tile){.page = page, .x = x, .y = y});
    }
    return first_tiles;
}

/* Narrows a box to the columns that the triangle covers within one row of tiles. */
static struct texel_box box_in_row(const struct uv_triangle *uv_triangle, struct texel_box box, int row)
{
    const float slack = 0.125f; /* texels, for rounding */
    double top = row * TILE_SIDE, bottom = top + TILE_SIDE;
    float left = INFINITY, right = -INFINITY;
    for (int i = 0; i < 3; i++) {
        vec2 from = uv_triangle->page_coords[i], to = uv_triangle->page_coords[(i + 1) % 3];
        if (from.y == to.y || (from.y < top && to.y < top) || (from.y > bottom && to.y > bottom))
            continue;
        double slope = ((double)to.x - from.x) / ((double)to.y - from.y);
        float enters = from.x + slope * (clamped(from.y, top, bottom) - (double)from.y);
        float leaves = from.x + slope * (clamped(to.y, top, bottom) - (double)from.y);
        left = lesser(left, lesser(enters, leaves));
        right = greater(right, greater(enters, leaves));
    }
    return (struct texel_box){(int)clamped(left - slack, box.left, box.right), box.top,
                              (int)ceilf(clamped(right + slack, box.left, box.right)), box.bottom};
}

/* A run of UV triangles lists each tile that each of them may overlap. */
struct tile_overlaps {
    struct tile_overlap {
        uint32_t tile, uv_triangle;
    } * items;
    size_t count;
};

struct binning {
    const struct layout *layout;
    const size_t *first_tiles;
    struct tile_overlaps *runs;
};

static void list_overlaps(void *context, size_t first, size_t end)
{
    const struct binning *binning = context;
    struct tile_overlaps found = {0};
    for (size_t i = first; i < end; i++) {
        const struct uv_triangle *uv_triangle = &binning->layout->uv_triangles[i];
        assert(uv_triangle->page < binning->layout->page_count);
        struct page page = binning->layout->pages[uv_triangle->page];
        struct texel_box box = uv_triangle_box(uv_triangle, page, 0);
        for (size_t row = box.top / TILE_SIDE; row < tiles_along(box.bottom); row++) {
            struct texel_box part = box.right - box.left < TILE_SIDE ? box : box_in_row(uv_triangle, box, (int)row);
            size_t first_in_row = binning->first_tiles[uv_triangle->page] + row * tiles_along(page.width);
            for (size_t column = part.left / TILE_SIDE; column < tiles_along(part.right); column++)
                APPEND(found.items, found.count, (struct tile_overlap){first_in_row + column, i});
        }
    }
    binning->runs[first / TRIANGLE_RUN] = found;
}

/* Lists for each tile the triangles that may overlap it, by a counting sort. */
static void bin_triangles(struct layout *layout, const size_t *first_tiles)
{
    size_t run_count = layout->uv_triangle_count / TRIANGLE_RUN + 1;
    struct tile_overlaps *runs = allocate(run_count, sizeof *runs);
    parallel_for(layout->uv_triangle_count, TRIANGLE_RUN, list_overlaps, &(struct binning){layout, first_tiles, runs});
    for (const struct tile_overlaps *run = runs; run < runs + run_count; run++)
        for (size_t i = 0; i < run->count; i++)
            layout->tiles[run->items[i].tile].uv_triangle_count++;
    for (struct tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++) {
        tile->first_tile_triangle = layout->tile_triangle_count;
        layout->tile_triangle_count += tile->uv_triangle_count;
        tile->uv_triangle_count = 0;
    }
    layout->tile_triangles = allocate(layout->tile_triangle_count, sizeof *layout->tile_triangles);
    for (const struct tile_overlaps *run = runs; run < runs + run_count; run++) {
        for (size_t i = 0; i < run->count; i++) {
            struct tile *tile = &layout->tiles[run->items[i].tile];
            layout->tile_triangles[tile->first_tile_triangle + tile->uv_triangle_count++] = run->items[i].uv_triangle;
        }
        free(run->items);
    }
    free(runs);
}

static int by_chart(const void *left, const void *right, void *context)
{
    const struct uv_triangle *uv_triangles = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (uv_triangles[a].chart != uv_triangles[b].chart)
        return uv_triangles[a].chart < uv_triangles[b].chart ? -1 : 1;
    return (a > b) - (a < b);
}

static void count_texels(void *context, size_t first, size_t end)
{
    struct layout *layout = context;
    for (size_t i = first; i < end; i++) {
        struct tile *tile = &layout->tiles[i];
        uint32_t *listed = layout->tile_triangles + tile->first_tile_triangle, sorted = 1;
        while (sorted < tile->uv_triangle_count
               && by_chart(&listed[sorted - 1], &listed[sorted], layout->uv_triangles) < 0)
            sorted++;
        if (sorted < tile->uv_triangle_count)
            qsort_r(listed, tile->uv_triangle_count, sizeof(uint32_t), by_chart, layout->uv_triangles);
        tile->texels = raster_find_texels(layout, i);
        for (int y = 0; y < TILE_SIDE; y++)
            tile->texel_count += __builtin_popcount(tile->texels.rows[y]);
    }
}

static void number_texels(struct layout *layout)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->tile_count; i++) {
        layout->tiles[i].first_texel = layout->texel_count;
        layout->texel_count += layout->tiles[i].texel_count;
        if (layout->tiles[i].texel_count)
            layout->tiles[kept++] = layout->tiles[i];
    }
    layout->tile_count = kept;
}

void layout_find_texels(struct layout *layout)
{
    assert(!layout->tile_count && !layout->tile_triangles);
    size_t *first_tiles = make_tiles(layout);
    bin_triangles(layout, first_tiles);
    free(first_tiles);
    parallel_for(layout->tile_count, 32, count_texels, layout);
    number_texels(layout);
}

void layout_free(struct layout *layout)
{
#define FREE_ARRAY(type, name, count) free_unless_pinned(layout->name);
    LAYOUT_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    *layout = (struct layout){0};
}

size_t layout_tile_of(const struct layout *layout, uint32_t texel)
{
    size_t low = 0, high = layout->tile_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (layout->tiles[middle].first_texel <= texel)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Returns the index of the first tile that does not come before this place. Tiles are sorted by page, row and column.
 */
static size_t first_tile_from(const struct layout *layout, uint32_t page, uint32_t x, uint32_t y)
{
    size_t low = 0, high = layout->tile_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct tile *tile = &layout->tiles[middle];
        if (tile->page != page ? tile->page < page : tile->y != y ? tile->y < y : tile->x < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct tile *layout_tile_at(const struct layout *layout, uint32_t page, uint32_t x, uint32_t y)
{
    x -= x % TILE_SIDE, y -= y % TILE_SIDE;
    size_t index = first_tile_from(layout, page, x, y);
    const struct tile *tile = index < layout->tile_count ? &layout->tiles[index] : NULL;
    return tile && tile->page == page && tile->x == x && tile->y == y ? tile : NULL;
}

uint32_t tile_texel_at(const struct tile *tile, uint32_t x, uint32_t y)
{
    x %= TILE_SIDE, y %= TILE_SIDE;
    if (!tile || !tile_mask_has(&tile->texels, (int)x, (int)y))
        return NONE;
    uint32_t texel = tile->first_texel + count_bits(tile->texels.rows[y] & ((1u << x) - 1));
    for (uint32_t row = 0; row < y; row++)
        texel += count_bits(tile->texels.rows[row]);
    return texel;
}

uint32_t *layout_tiles_in(const struct layout *layout, uint32_t page, struct texel_box box, size_t *count)
{
    assert(box.left >= 0 && box.top >= 0);
    uint32_t *tiles = NULL;
    *count = 0;
    for (int y = box.top / TILE_SIDE * TILE_SIDE; y < box.bottom; y += TILE_SIDE)
        for (size_t i = first_tile_from(layout, page, box.left / TILE_SIDE * TILE_SIDE, y),
                    end = first_tile_from(layout, page, box.right, y);
             i < end; i++)
            APPEND(tiles, *count, i);
    return tiles;
}

static uint32_t first_texel_from(const struct layout *layout, uint32_t page, uint32_t y)
{
    size_t tile = first_tile_from(layout, page, 0, y);
    return tile < layout->tile_count ? layout->tiles[tile].first_texel : layout->texel_count;
}

struct texel_range layout_texels_in_rows(const struct layout *layout, uint32_t page, int top, int bottom)
{
    assert(top >= 0 && bottom >= top);
    uint32_t first = first_texel_from(layout, page, top / TILE_SIDE * TILE_SIDE);
    return (struct texel_range){first, first_texel_from(layout, page, bottom) - first};
}

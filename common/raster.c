/* Clips facets to texels. All arithmetic is in doubles, from the tile's corner. */
#include <string.h>

#include "common/layout.h"
#include "common/memory.h"

/* Less of a texel than this, from a facet that could fill it, comes of rounding in the facet's places. */
#define GRAZE 0x1p-9

enum { FEW_COLUMNS = 6 }; /* are tested sooner one by one than by finding where a facet starts and ends */

/* A fragment that does not know its share yet. Those of a texel are linked, in the order of their charts. */
struct shard {
    struct fragment fragment;
    float area; /* in texels */
    uint32_t chart;
    uint32_t next; /* or NONE */
};

/* Weights of a facet's second and third corners. */
struct point {
    double u, v;
};

struct polygon {
    struct point corners[12]; /* seven would do, but for rounding */
    int count;
};

struct cutter {
    struct raster *raster;
    uint32_t first[TILE_AREA], last[TILE_AREA]; /* shards of each texel; `first` is NONE without any */
    uint32_t shard_count;
    bool counting; /* a texel's first facet is enough */

    /* The facet in hand: */
    const struct uv_triangle *uv_triangle;
    struct point origin, across, down; /* the tile's corner, and steps of one texel */
    double area, least_area;           /* in texels: its own, and that of a piece worth keeping */
};

static inline vec2 on_triangle(const struct uv_triangle *uv_triangle, struct point point)
{
    return interpolate2(uv_triangle->barycentrics[0], uv_triangle->barycentrics[1], uv_triangle->barycentrics[2],
                        (vec2){point.u, point.v});
}

static inline void add_shard(struct cutter *cutter, int texel, struct point a, struct point b, struct point c,
                             uint32_t shape, double area)
{
    struct raster *raster = cutter->raster;
    if (cutter->shard_count == raster->capacity) {
        raster->capacity = 2 * raster->capacity + TILE_AREA;
        raster->shards = reallocate(raster->shards, raster->capacity, sizeof *raster->shards);
        raster->fragments = reallocate(raster->fragments, raster->capacity, sizeof *raster->fragments);
    }
    const struct uv_triangle *uv_triangle = cutter->uv_triangle;
    uint32_t index = cutter->shard_count++;
    raster->shards[index] =
        (struct shard){{{on_triangle(uv_triangle, a), on_triangle(uv_triangle, b), on_triangle(uv_triangle, c)},
                        uv_triangle->triangle | shape,
                        1},
                       greater(area, 1e-30f),
                       uv_triangle->chart,
                       NONE};
    *(cutter->first[texel] == NONE ? &cutter->first[texel] : &raster->shards[cutter->last[texel]].next) = index;
    cutter->last[texel] = index;
}

/* Keeps the part where along_u * u + along_v * v + offset is not negative. */
static inline void clip(const struct polygon *in, double along_u, double along_v, double offset, struct polygon *out)
{
    out->count = 0;
    if (!in->count)
        return;
    struct point from = in->corners[in->count - 1];
    double before = along_u * from.u + along_v * from.v + offset;
    for (int i = 0; i < in->count && out->count + 2 <= (int)COUNT_OF(out->corners); i++) {
        struct point to = in->corners[i];
        double after = along_u * to.u + along_v * to.v + offset;
        if (before * after < 0) {
            double share = before / (before - after);
            out->corners[out->count++] =
                (struct point){from.u + (to.u - from.u) * share, from.v + (to.v - from.v) * share};
        }
        if (after >= 0)
            out->corners[out->count++] = to;
        from = to;
        before = after;
    }
}

static inline struct point step(struct point from, struct point by, double times)
{
    return (struct point){from.u + by.u * times, from.v + by.v * times};
}

/* Adds the part of the facet in the texel that starts at `corner`, as a fan. */
static void add_clipped(struct cutter *cutter, int texel, struct point corner)
{
    struct polygon square, piece;
    square.count = 4;
    square.corners[0] = corner;
    square.corners[1] = step(corner, cutter->across, 1);
    square.corners[2] = step(square.corners[1], cutter->down, 1);
    square.corners[3] = step(corner, cutter->down, 1);
    clip(&square, 1, 0, 0, &piece);
    clip(&piece, 0, 1, 0, &square);
    clip(&square, -1, -1, 1, &piece);

    const struct point *at = piece.corners;
    double areas[COUNT_OF(piece.corners)], whole = 0;
    for (int i = 2; i < piece.count; i++) {
        struct point b = step(at[i - 1], at[0], -1), c = step(at[i], at[0], -1);
        whole += areas[i] = fabs(b.u * c.v - b.v * c.u) * cutter->area;
    }
    for (int i = 2; i < piece.count && whole >= cutter->least_area; i++)
        if (areas[i] > 1e-6 * whole)
            add_shard(cutter, texel, at[0], at[i - 1], at[i], 0, areas[i]);
}

/* False for a facet of no area. */
static bool take_facet(struct cutter *cutter, const struct uv_triangle *uv_triangle, const struct tile *tile)
{
    const vec2 *at = uv_triangle->page_coords;
    double bx = (double)at[1].x - at[0].x, by = (double)at[1].y - at[0].y;
    double cx = (double)at[2].x - at[0].x, cy = (double)at[2].y - at[0].y, doubled = bx * cy - by * cx;
    if (!isnormal(doubled))
        return false;
    double inverse = 1 / doubled;
    cutter->uv_triangle = uv_triangle;
    cutter->across = (struct point){cy * inverse, -by * inverse};
    cutter->down = (struct point){-cx * inverse, bx * inverse};
    cutter->origin = step(step((struct point){0, 0}, cutter->across, (double)tile->x - at[0].x), cutter->down,
                          (double)tile->y - at[0].y);
    cutter->area = fabs(doubled) / 2;
    float length = sqrtf(greater(bx * bx + by * by, cx * cx + cy * cy));
    cutter->least_area = GRAZE * lesser(length, 1) * lesser(cutter->area / length, 1);
    return true;
}

/* Narrows a row to about the columns x in which `start + x * rise` is positive, and never by too much. */
static inline void narrow(struct texel_box *row, double start, double rise)
{
    float zero = clamped(-start / rise, -1, TILE_SIDE);
    if (rise > 0 && zero > (float)row->left)
        row->left = (int)zero;
    if (rise < 0 && zero + 2 < (float)row->right)
        row->right = (int)zero + 2;
}

/* `box` is in the tile's own texels. Each weight is compared with how far it can stray within one texel. */
static void cut_facet(struct cutter *cutter, struct texel_box box)
{
    struct point across = cutter->across, down = cutter->down,
                 half = step(step((struct point){0}, across, 0.5), down, 0.5);
    double stray_u = (fabs(across.u) + fabs(down.u)) / 2, stray_v = (fabs(across.v) + fabs(down.v)) / 2;
    double stray_w = (fabs(across.u + across.v) + fabs(down.u + down.v)) / 2;
    for (int y = box.top; y < box.bottom; y++) {
        struct point row = step(cutter->origin, down, y);
        struct texel_box part = box;
        if (box.right - box.left > FEW_COLUMNS) {
            narrow(&part, row.u + half.u + stray_u, across.u);
            narrow(&part, row.v + half.v + stray_v, across.v);
            narrow(&part, 1 - row.u - half.u - row.v - half.v + stray_w, -across.u - across.v);
        }
        for (int x = part.left; x < part.right; x++) {
            if (cutter->counting && cutter->first[y * TILE_SIDE + x] != NONE)
                continue;
            struct point corner = step(row, across, x);
            double u = corner.u + half.u, v = corner.v + half.v, w = 1 - u - v;
            if (u >= stray_u && v >= stray_v && w >= stray_w)
                add_shard(cutter, y * TILE_SIDE + x, corner, step(corner, across, 1), step(corner, down, 1),
                          FRAGMENT_PARALLELOGRAM, 1);
            else if (u > -stray_u && v > -stray_v && w > -stray_w)
                add_clipped(cutter, y * TILE_SIDE + x, corner);
        }
    }
}

struct texel_box uv_triangle_box(const struct uv_triangle *uv_triangle, struct page page, float margin)
{
    const vec2 *at = uv_triangle->page_coords;
    float left = lesser(at[0].x, lesser(at[1].x, at[2].x)), right = greater(at[0].x, greater(at[1].x, at[2].x));
    float top = lesser(at[0].y, lesser(at[1].y, at[2].y)), bottom = greater(at[0].y, greater(at[1].y, at[2].y));
    return (struct texel_box){(int)clamped(left - margin, 0, page.width), (int)clamped(top - margin, 0, page.height),
                              (int)ceilf(clamped(right + margin, 0, page.width)),
                              (int)ceilf(clamped(bottom + margin, 0, page.height))};
}

static int within_tile(int place, uint32_t start)
{
    place -= (int)start;
    return place < 0 ? 0 : place > TILE_SIDE ? TILE_SIDE : place;
}

/* The first shard of the chart that covers most of a texel, and that area. */
static uint32_t leading_chart(const struct shard *shards, uint32_t shard, double *most)
{
    uint32_t leader = shard;
    *most = 0;
    while (shard != NONE) {
        uint32_t first = shard;
        double area = 0;
        for (; shard != NONE && shards[shard].chart == shards[first].chart; shard = shards[shard].next)
            area += shards[shard].area;
        if (area > *most) {
            *most = area;
            leader = first;
        }
    }
    return leader;
}

static void add_texel(struct raster *raster, uint32_t x, uint32_t y, uint32_t shard)
{
    const struct shard *shards = raster->shards;
    double area, so_far = 0;
    shard = leading_chart(shards, shard, &area);
    uint32_t chart = shards[shard].chart, first = raster->fragment_count;
    for (; shard != NONE && shards[shard].chart == chart; shard = shards[shard].next) {
        struct fragment *fragment = &raster->fragments[raster->fragment_count++];
        *fragment = shards[shard].fragment;
        so_far += shards[shard].area;
        fragment->area_cdf = so_far < area ? so_far / area : 1;
    }
    raster->texels[raster->texel_count++] =
        (struct texel){x, y, chart, lesser(area, 1), first, raster->fragment_count - first};
}

static void cut_tile(struct cutter *cutter, const struct layout *layout, const struct tile *tile)
{
    memset(cutter->first, 0xff, sizeof cutter->first);
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        const struct uv_triangle *uv_triangle =
            &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
        struct texel_box box = uv_triangle_box(uv_triangle, layout->pages[tile->page], 0);
        if (take_facet(cutter, uv_triangle, tile))
            cut_facet(cutter, (struct texel_box){within_tile(box.left, tile->x), within_tile(box.top, tile->y),
                                                 within_tile(box.right, tile->x), within_tile(box.bottom, tile->y)});
    }
}

void raster_texel_positions(struct raster *raster, const struct layout *layout, size_t index)
{
    const struct tile *tile = &layout->tiles[index];
    struct cutter cutter = {.raster = raster, .counting = true};
    cut_tile(&cutter, layout, tile);
    raster->texel_count = 0;
    for (uint32_t i = 0; i < TILE_AREA; i++)
        if (cutter.first[i] != NONE)
            raster->texels[raster->texel_count++] =
                (struct texel){.x = tile->x + i % TILE_SIDE, .y = tile->y + i / TILE_SIDE};
}

void raster_tile(struct raster *raster, const struct layout *layout, size_t index)
{
    const struct tile *tile = &layout->tiles[index];
    struct cutter cutter = {.raster = raster};
    cut_tile(&cutter, layout, tile);
    raster->texel_count = 0;
    raster->fragment_count = 0;
    for (uint32_t i = 0; i < TILE_AREA; i++)
        if (cutter.first[i] != NONE)
            add_texel(raster, tile->x + i % TILE_SIDE, tile->y + i / TILE_SIDE, cutter.first[i]);
}

void raster_free(struct raster *raster)
{
    free(raster->fragments);
    free(raster->shards);
    *raster = (struct raster){0};
}

/* The conservative rasteriser, which clips UV triangles to texels. It works in doubles, relative to the tile's
 * corner. */
#include <assert.h>
#include <string.h>

#include "common/layout.h"
#include "common/memory.h"

/* Coverage below this fraction of a texel is taken for rounding error in the triangle's page coordinates. It is
 * scaled down for triangles that are shorter or thinner than a texel. */
#define MIN_COVERAGE 0x1p-9

#define CLEARANCE 1.001 /* An edge that is this many times as far as it must be clears a texel, however it rounds. */

/* Up to this many columns, testing each is faster than finding where the triangle starts and ends. */
enum { FEW_COLUMNS = 6 };

/* A fragment whose entry in its texel's CDF is not known yet. Those of a texel form a linked list, sorted by
 * chart. */
struct raw_fragment {
    struct fragment fragment;
    float area; /* in texels */
    uint32_t chart;
    uint32_t next; /* or NONE */
};

/* The barycentrics of a UV triangle's second and third corners. */
struct barycentric_point {
    double u, v;
};

struct clipped_polygon {
    struct barycentric_point corners[16]; /* Seven would be enough in exact arithmetic. */
    int count;
};

struct rasteriser {
    struct raster *raster;
    uint32_t first[TILE_AREA], last[TILE_AREA]; /* each texel's list; `first` is NONE if it is empty */
    uint32_t raw_count;
    struct tile_mask wanted;
    bool coverage_only; /* A texel is no longer wanted after its first triangle. */

    /* The rest describe the current triangle. */
    const struct uv_triangle *uv_triangle;
    struct barycentric_point origin, step_x, step_y; /* the tile's corner, and steps of one texel */
    double area, min_area; /* in texels: the triangle's, and the smallest coverage that is kept */
};

static inline vec2 on_triangle(const struct uv_triangle *uv_triangle, struct barycentric_point point)
{
    return interpolate2(uv_triangle->barycentrics[0], uv_triangle->barycentrics[1], uv_triangle->barycentrics[2],
                        (vec2){point.u, point.v});
}

static inline void add_raw_fragment(struct rasteriser *rasteriser, int texel, struct barycentric_point a,
                                    struct barycentric_point b, struct barycentric_point c, uint32_t shape, double area)
{
    struct raster *raster = rasteriser->raster;
    if (rasteriser->coverage_only) {
        rasteriser->wanted.rows[texel / TILE_SIDE] &= ~(1u << texel % TILE_SIDE);
        return;
    }
    if (rasteriser->raw_count == raster->capacity) {
        raster->capacity = 2 * raster->capacity + TILE_AREA;
        raster->raw_fragments = reallocate(raster->raw_fragments, raster->capacity, sizeof *raster->raw_fragments);
        raster->fragments = reallocate(raster->fragments, raster->capacity, sizeof *raster->fragments);
    }
    const struct uv_triangle *uv_triangle = rasteriser->uv_triangle;
    uint32_t index = rasteriser->raw_count++;
    raster->raw_fragments[index] =
        (struct raw_fragment){{{on_triangle(uv_triangle, a), on_triangle(uv_triangle, b), on_triangle(uv_triangle, c)},
                               uv_triangle->triangle | shape,
                               1},
                              greater(area, 1e-30f),
                              uv_triangle->chart,
                              NONE};
    *(rasteriser->first[texel] == NONE ? &rasteriser->first[texel]
                                       : &raster->raw_fragments[rasteriser->last[texel]].next) = index;
    rasteriser->last[texel] = index;
}

static inline unsigned rotated_left(unsigned bits, int count)
{
    return (bits << 1 | bits >> (count - 1)) & ((1u << count) - 1);
}

/* Clips a polygon to the half-plane along_u * u + along_v * v + offset >= 0 (Sutherland and Hodgman). The corners'
 * sides are found first, as sets of bits, so that no load waits to learn where an earlier store goes. Each corner is
 * written whether it is kept or not, since a branch on that could not be predicted. */
static inline void clip(const struct clipped_polygon *in, double along_u, double along_v, double offset,
                        struct clipped_polygon *out)
{
    double heights[COUNT_OF(in->corners)];
    int places[COUNT_OF(in->corners)], count = out->count = 0, corners = in->count;
    unsigned above = 0, below = 0;
    if (!corners)
        return;
    for (int i = 0; i < corners; i++) {
        heights[i] = along_u * in->corners[i].u + along_v * in->corners[i].v + offset;
        above |= (unsigned)(heights[i] > 0) << i;
        below |= (unsigned)(heights[i] < 0) << i;
    }
    unsigned crossings = (rotated_left(above, corners) & below) | (rotated_left(below, corners) & above);
    for (int i = 0; i < corners; i++) {
        places[i] = count;
        count += (int)(crossings >> i & 1);
        out->corners[count] = in->corners[i];
        count += (int)(~below >> i & 1);
    }
    for (; crossings; crossings &= crossings - 1) {
        int i = __builtin_ctz(crossings), before = (i ? i : corners) - 1;
        struct barycentric_point from = in->corners[before], to = in->corners[i];
        double t = heights[before] / (heights[before] - heights[i]);
        out->corners[places[i]] =
            (struct barycentric_point){from.u + (to.u - from.u) * t, from.v + (to.v - from.v) * t};
    }
    out->count = count;
}

static inline struct barycentric_point step(struct barycentric_point from, struct barycentric_point by, double times)
{
    return (struct barycentric_point){from.u + by.u * times, from.v + by.v * times};
}

/* Clips the texel that starts at `corner` to the triangle, and adds the result as a fan of fragments. `crossed` has a
 * bit for each edge that may cross the texel; clipping to another would change nothing. */
static void add_clipped(struct rasteriser *rasteriser, int texel, struct barycentric_point corner, unsigned crossed)
{
    static const double edges[3][3] = {{1, 0, 0}, {0, 1, 0}, {-1, -1, 1}};
    struct clipped_polygon polygons[2], *clipped = polygons;
    clipped->count = 4;
    clipped->corners[0] = corner;
    clipped->corners[1] = step(corner, rasteriser->step_x, 1);
    clipped->corners[2] = step(clipped->corners[1], rasteriser->step_y, 1);
    clipped->corners[3] = step(corner, rasteriser->step_y, 1);
    for (; crossed; crossed &= crossed - 1) {
        const double *edge = edges[__builtin_ctz(crossed)];
        struct clipped_polygon *next = &polygons[clipped == polygons];
        clip(clipped, edge[0], edge[1], edge[2], next);
        clipped = next;
    }

    const struct barycentric_point *at = clipped->corners;
    double areas[COUNT_OF(clipped->corners)], whole = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): clip always sets the count */
    for (int i = 2; i < clipped->count; i++) {
        struct barycentric_point b = step(at[i - 1], at[0], -1), c = step(at[i], at[0], -1);
        whole += areas[i] = fabs(b.u * c.v - b.v * c.u) * rasteriser->area;
    }
    for (int i = 2; i < clipped->count && whole >= rasteriser->min_area; i++)
        if (areas[i] > 1e-6 * whole)
            add_raw_fragment(rasteriser, texel, at[0], at[i - 1], at[i], 0, areas[i]);
}

/* Sets up the barycentrics' gradients over the tile. Returns false for a triangle with no area. */
static bool set_up_triangle(struct rasteriser *rasteriser, const struct uv_triangle *uv_triangle,
                            const struct tile *tile)
{
    const vec2 *at = uv_triangle->page_coords;
    double bx = (double)at[1].x - at[0].x, by = (double)at[1].y - at[0].y;
    double cx = (double)at[2].x - at[0].x, cy = (double)at[2].y - at[0].y, doubled = bx * cy - by * cx;
    if (!isnormal(doubled))
        return false;
    double inverse = 1 / doubled;
    rasteriser->uv_triangle = uv_triangle;
    rasteriser->step_x = (struct barycentric_point){cy * inverse, -by * inverse};
    rasteriser->step_y = (struct barycentric_point){-cx * inverse, bx * inverse};
    rasteriser->origin = step(step((struct barycentric_point){0, 0}, rasteriser->step_x, (double)tile->x - at[0].x),
                              rasteriser->step_y, (double)tile->y - at[0].y);
    rasteriser->area = fabs(doubled) / 2;
    float length = sqrtf(greater(bx * bx + by * by, cx * cx + cy * cy));
    rasteriser->min_area = MIN_COVERAGE * lesser(length, 1) * lesser(rasteriser->area / length, 1);
    return true;
}

/* Narrows a row, conservatively, to the columns x in which `start + x * slope` is positive. */
static inline void narrow(struct texel_box *row, double start, double slope)
{
    float zero = clamped(-start / slope, -1, TILE_SIDE);
    if (slope > 0 && zero > (float)row->left)
        row->left = (int)zero;
    if (slope < 0 && zero + 2 < (float)row->right)
        row->right = (int)zero + 2;
}

/* Returns a bit for each column of a box that is relative to a tile. */
static inline unsigned columns_of(struct texel_box box)
{
    return ((1u << box.right) - 1) >> box.left << box.left;
}

/* `box` is relative to the tile. Each barycentric at a texel's centre is compared with how far it varies within the
 * texel, so only texels on an edge are clipped. */
static void rasterise_triangle(struct rasteriser *rasteriser, struct texel_box box)
{
    struct barycentric_point step_x = rasteriser->step_x, step_y = rasteriser->step_y,
                             half = step(step((struct barycentric_point){0}, step_x, 0.5), step_y, 0.5);
    double radius_u = (fabs(step_x.u) + fabs(step_y.u)) / 2, radius_v = (fabs(step_x.v) + fabs(step_y.v)) / 2;
    double radius_w = (fabs(step_x.u + step_x.v) + fabs(step_y.u + step_y.v)) / 2;
    /* To show that a texel exists, it is enough that the triangle holds a small square at its centre. */
    double needed = rasteriser->coverage_only ? 0.1 : 1;
    for (int y = box.top; y < box.bottom; y++) {
        struct barycentric_point row = step(rasteriser->origin, step_y, y);
        struct texel_box part = box;
        if (box.right - box.left > FEW_COLUMNS) {
            narrow(&part, row.u + half.u + radius_u, step_x.u);
            narrow(&part, row.v + half.v + radius_v, step_x.v);
            narrow(&part, 1 - row.u - half.u - row.v - half.v + radius_w, -step_x.u - step_x.v);
        }
        for (unsigned left = rasteriser->wanted.rows[y] & columns_of(part); left; left &= left - 1) {
            int x = __builtin_ctz(left);
            struct barycentric_point corner = step(row, step_x, x);
            double u = corner.u + half.u, v = corner.v + half.v, w = 1 - u - v;
            if (!(u > -radius_u && v > -radius_v && w > -radius_w))
                continue;
            if (u >= needed * radius_u && v >= needed * radius_v && w >= needed * radius_w)
                add_raw_fragment(rasteriser, y * TILE_SIDE + x, corner, step(corner, step_x, 1),
                                 step(corner, step_y, 1), FRAGMENT_PARALLELOGRAM, 1);
            else
                add_clipped(rasteriser, y * TILE_SIDE + x, corner,
                            (u < CLEARANCE * radius_u) | (v < CLEARANCE * radius_v) << 1
                                | (w < CLEARANCE * radius_w) << 2);
        }
    }
}

/* ceilf is a call on most processors. */
static inline int rounded_up(float value)
{
    return (int)value + ((float)(int)value < value);
}

struct texel_box uv_triangle_box(const struct uv_triangle *uv_triangle, struct page page, float margin)
{
    const vec2 *at = uv_triangle->page_coords;
    float left = lesser(at[0].x, lesser(at[1].x, at[2].x)), right = greater(at[0].x, greater(at[1].x, at[2].x));
    float top = lesser(at[0].y, lesser(at[1].y, at[2].y)), bottom = greater(at[0].y, greater(at[1].y, at[2].y));
    return (struct texel_box){(int)clamped(left - margin, 0, page.width), (int)clamped(top - margin, 0, page.height),
                              rounded_up(clamped(right + margin, 0, page.width)),
                              rounded_up(clamped(bottom + margin, 0, page.height))};
}

static int within_tile(int coordinate)
{
    return coordinate < 0 ? 0 : coordinate > TILE_SIDE ? TILE_SIDE : coordinate;
}

/* Returns the part of a box on the page that lies in a tile, relative to that. It may be empty. */
static struct texel_box box_in_tile(const struct tile *tile, struct texel_box box)
{
    int x = (int)tile->x, y = (int)tile->y;
    return (struct texel_box){within_tile(box.left - x), within_tile(box.top - y), within_tile(box.right - x),
                              within_tile(box.bottom - y)};
}

struct tile_mask tile_mask_of_box(const struct tile *tile, struct texel_box box)
{
    struct tile_mask mask = {{0}};
    box = box_in_tile(tile, box);
    for (int y = box.top; y < box.bottom; y++)
        mask.rows[y] = columns_of(box);
    return mask;
}

/* Returns the first raw fragment of the chart that covers most of a texel, and gives that chart's area. */
static uint32_t dominant_chart(const struct raw_fragment *raw_fragments, uint32_t raw, double *max_area)
{
    uint32_t dominant = raw;
    *max_area = 0;
    while (raw != NONE) {
        uint32_t first = raw;
        double area = 0;
        for (; raw != NONE && raw_fragments[raw].chart == raw_fragments[first].chart; raw = raw_fragments[raw].next)
            area += raw_fragments[raw].area;
        if (area > *max_area) {
            *max_area = area;
            dominant = first;
        }
    }
    return dominant;
}

static void add_texel(struct raster *raster, uint32_t x, uint32_t y, uint32_t raw)
{
    const struct raw_fragment *raw_fragments = raster->raw_fragments;
    double area, so_far = 0;
    uint32_t head = raw;
    raw = dominant_chart(raw_fragments, raw, &area);
    uint32_t chart = raw_fragments[raw].chart, first = raster->fragment_count;
    bool is_shared = raw != head;
    for (; raw != NONE && raw_fragments[raw].chart == chart; raw = raw_fragments[raw].next) {
        struct fragment *fragment = &raster->fragments[raster->fragment_count++];
        *fragment = raw_fragments[raw].fragment;
        so_far += raw_fragments[raw].area;
        fragment->area_cdf = so_far < area ? so_far / area : 1;
    }
    raster->texels[raster->texel_count++] =
        (struct texel){x, y, chart, lesser(area, 1), first, raster->fragment_count - first, is_shared || raw != NONE};
}

static bool is_any_wanted(const struct rasteriser *rasteriser, struct texel_box box)
{
    unsigned columns = 0;
    for (int y = box.top; y < box.bottom; y++)
        columns |= rasteriser->wanted.rows[y];
    return columns & columns_of(box);
}

/* A tile's triangles are far apart in memory, so each is fetched a few turns ahead. */
static void rasterise_tile(struct rasteriser *rasteriser, const struct layout *layout, const struct tile *tile)
{
    enum { AHEAD = 6 };
    const uint32_t *listed = layout->tile_triangles + tile->first_tile_triangle;
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        if (i + AHEAD < tile->uv_triangle_count)
            __builtin_prefetch(layout->uv_triangles[listed[i + AHEAD]].page_coords);
        const struct uv_triangle *uv_triangle = &layout->uv_triangles[listed[i]];
        struct texel_box box = box_in_tile(tile, uv_triangle_box(uv_triangle, layout->pages[tile->page], 0));
        if (is_any_wanted(rasteriser, box) && set_up_triangle(rasteriser, uv_triangle, tile))
            rasterise_triangle(rasteriser, box);
    }
}

struct tile_mask raster_find_texels(const struct layout *layout, size_t index)
{
    assert(index < layout->tile_count);
    struct rasteriser rasteriser = {.coverage_only = true};
    memset(&rasteriser.wanted, 0xff, sizeof rasteriser.wanted);
    rasterise_tile(&rasteriser, layout, &layout->tiles[index]);
    struct tile_mask found;
    for (int y = 0; y < TILE_SIDE; y++)
        found.rows[y] = ~rasteriser.wanted.rows[y];
    return found;
}

void raster_tile_part(struct raster *raster, const struct layout *layout, size_t index, const struct tile_mask *wanted)
{
    assert(index < layout->tile_count);
    const struct tile *tile = &layout->tiles[index];
    struct rasteriser rasteriser = {.raster = raster, .wanted = *wanted};
    memset(rasteriser.first, 0xff, sizeof rasteriser.first);
    rasterise_tile(&rasteriser, layout, tile);
    raster->texel_count = 0;
    raster->fragment_count = 0;
    for (int y = 0; y < TILE_SIDE; y++)
        for (unsigned left = tile->texels.rows[y]; left; left &= left - 1) {
            int x = __builtin_ctz(left);
            uint32_t first = rasteriser.first[y * TILE_SIDE + x];
            assert((first != NONE) == tile_mask_has(wanted, x, y));
            if (first != NONE)
                add_texel(raster, tile->x + x, tile->y + y, first);
            else
                raster->texels[raster->texel_count++] = (struct texel){.x = tile->x + x, .y = tile->y + y};
        }
}

void raster_tile(struct raster *raster, const struct layout *layout, size_t index)
{
    raster_tile_part(raster, layout, index, &layout->tiles[index].texels);
}

void raster_free(struct raster *raster)
{
    free(raster->fragments);
    free(raster->raw_fragments);
    *raster = (struct raster){0};
}

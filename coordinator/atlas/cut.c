/* Cuts charts that are longer than a page along a grid. Every triangle at an edge that is cut gets the new vertex, in
 * whatever chart it lies, so the mesh stays free of T-junctions. */
#include "common/memory.h"
#include "coordinator/atlas/shape.h"

static const double SNAP = 0.01; /* texels: a vertex this near a line is on it */

/* Lines across one chart, a page apart. */
struct grid {
    point low, scale; /* from UV to cells */
    uint32_t cells[2];
    uint32_t first_cell; /* over all charts */
    double snap;         /* in cells */
};

/* A new vertex on an edge. */
struct mark {
    uint64_t edge; /* its two points, the lower first */
    double share;  /* of the way from that one */
    double snap;   /* as such a share */
};

struct vertex {
    point weights, uv;
};

struct polygon {
    struct vertex *vertices; /* owned */
    size_t count;
};

struct cutter {
    const struct patch *surface;
    struct mark *marks;
    size_t mark_count;
    struct charting *result;
};

static uint32_t cells_along(double texels, uint32_t room)
{
    return (uint32_t)most(ceil((texels - 0.5) / room), 1);
}

static double cell_coordinate(const struct grid *grid, point uv, int axis)
{
    point place = point_stretched(uv - grid->low, grid->scale);
    return axis ? cimag(place) : creal(place);
}

static uint64_t edge_of(const struct patch *surface, uint32_t side, bool *backwards)
{
    uint64_t from = surface->corners[side], to = surface->corners[next_corner(side)];
    *backwards = from > to;
    return *backwards ? to << 32 | from : from << 32 | to;
}

static void mark_crossings(struct cutter *cutter, const struct grid *grid, const struct piece *piece)
{
    for (uint32_t k = 0; k < 3; k++)
        for (int axis = 0; axis < 2; axis++) {
            bool backwards;
            uint64_t edge = edge_of(cutter->surface, 3 * piece->triangle + k, &backwards);
            double from = cell_coordinate(grid, point_of(piece->uvs[(k + backwards) % 3]), axis);
            double to = cell_coordinate(grid, point_of(piece->uvs[(k + !backwards) % 3]), axis);
            double end = least(most(from, to) - grid->snap, grid->cells[axis]);
            for (uint32_t line = (uint32_t)(least(from, to) + grid->snap) + 1; line < end; line++)
                APPEND(cutter->marks, cutter->mark_count,
                       (struct mark){edge, (line - from) / (to - from), grid->snap / fabs(to - from)});
        }
}

static int compare_marks(const void *first, const void *second)
{
    const struct mark *a = first, *b = second;
    if (a->edge != b->edge)
        return a->edge < b->edge ? -1 : 1;
    return a->share != b->share ? (a->share > b->share) - (a->share < b->share)
                                : (a->snap > b->snap) - (a->snap < b->snap);
}

static void sort_marks(struct cutter *cutter)
{
    if (!cutter->marks)
        return;
    size_t kept = 0;
    qsort(cutter->marks, cutter->mark_count, sizeof *cutter->marks, compare_marks);
    for (size_t i = 0; i < cutter->mark_count; i++) {
        struct mark mark = cutter->marks[i];
        if (!kept || cutter->marks[kept - 1].edge != mark.edge
            || mark.share - cutter->marks[kept - 1].share > mark.snap / 2)
            cutter->marks[kept++] = mark;
    }
    cutter->mark_count = kept;
}

static size_t first_mark_from(const struct cutter *cutter, uint64_t edge)
{
    size_t low = 0, high = cutter->mark_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (cutter->marks[middle].edge < edge)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct vertex between(struct vertex a, struct vertex b, double share)
{
    return (struct vertex){a.weights + share * (b.weights - a.weights), a.uv + share * (b.uv - a.uv)};
}

/* The triangle with the marks on its edges. */
static struct polygon polygon_of(const struct cutter *cutter, const struct piece *piece)
{
    struct polygon polygon = {0};
    struct vertex corners[3];
    for (int k = 0; k < 3; k++)
        corners[k] = (struct vertex){point_of(piece->weights[k]), point_of(piece->uvs[k])};
    for (uint32_t k = 0; k < 3; k++) {
        bool backwards;
        uint64_t edge = edge_of(cutter->surface, 3 * piece->triangle + k, &backwards);
        size_t first = first_mark_from(cutter, edge), count = first_mark_from(cutter, edge + 1) - first;
        APPEND(polygon.vertices, polygon.count, corners[k]);
        for (size_t i = 0; i < count; i++)
            APPEND(polygon.vertices, polygon.count,
                   between(corners[(k + backwards) % 3], corners[(k + !backwards) % 3],
                           cutter->marks[first + (backwards ? count - 1 - i : i)].share));
    }
    return polygon;
}

/* A fan round the middle uses every vertex, those in a row too, and has no triangle without area. */
static void add_pieces(struct charting *result, struct polygon polygon, uint32_t triangle, uint32_t cell)
{
    struct vertex middle = {0};
    for (size_t i = 0; i < polygon.count; i++)
        middle = between(middle, polygon.vertices[i], 1.0 / (i + 1));
    for (size_t i = 0; i < (polygon.count > 3 ? polygon.count : polygon.count / 3); i++) {
        struct vertex corners[3] = {polygon.vertices[i], polygon.vertices[(i + 1) % polygon.count],
                                    polygon.count == 3 ? polygon.vertices[2] : middle};
        struct piece piece = {.triangle = triangle, .chart = cell};
        for (int k = 0; k < 3; k++) {
            piece.weights[k] = point_rounded(corners[k].weights);
            piece.uvs[k] = point_rounded(corners[k].uv);
        }
        APPEND(result->pieces, result->piece_count, piece);
    }
}

/* Shares a convex polygon between the two sides of a line. Vertices on the line go with the first half, and with the
 * second only where that starts and ends. A side that the polygon only touches gets nothing. */
static void halve(const struct grid *grid, struct polygon polygon, int axis, uint32_t line, struct polygon halves[2])
{
    bool reaches_first = false;
    for (size_t i = 0; i < polygon.count; i++) {
        struct vertex a = polygon.vertices[i], b = polygon.vertices[(i + 1) % polygon.count];
        double before = cell_coordinate(grid, polygon.vertices[(i ? i : polygon.count) - 1].uv, axis) - line;
        double from = cell_coordinate(grid, a.uv, axis) - line, to = cell_coordinate(grid, b.uv, axis) - line;
        reaches_first |= from < -grid->snap;
        if (from <= grid->snap)
            APPEND(halves[0].vertices, halves[0].count, a);
        if (from >= -grid->snap && most(before, most(from, to)) > grid->snap)
            APPEND(halves[1].vertices, halves[1].count, a);
        for (int side = 0; side < 2 && least(from, to) < -grid->snap && most(from, to) > grid->snap; side++)
            APPEND(halves[side].vertices, halves[side].count, between(a, b, from / (from - to)));
    }
    if (!reaches_first && halves[1].count) {
        free(halves[1].vertices);
        halves[0].count = 0;
        halves[1] = (struct polygon){duplicate(polygon.vertices, polygon.count, sizeof(struct vertex)), polygon.count};
    }
}

/* Columns and rows of a grid, up to but without `end`. */
struct cells {
    uint32_t first[2], end[2];
};

/* Frees the polygon. */
static void clip(struct cutter *cutter, const struct grid *grid, struct polygon polygon, uint32_t triangle,
                 struct cells cells)
{
    int axis = cells.end[0] - cells.first[0] == 1;
    if (cells.end[axis] - cells.first[axis] == 1) {
        add_pieces(cutter->result, polygon, triangle,
                   grid->first_cell + cells.first[1] * grid->cells[0] + cells.first[0]);
    } else if (polygon.count) {
        struct polygon halves[2] = {0};
        struct cells before = cells, after = cells;
        before.end[axis] = after.first[axis] = (cells.first[axis] + cells.end[axis]) / 2;
        halve(grid, polygon, axis, after.first[axis], halves);
        clip(cutter, grid, halves[0], triangle, before);
        clip(cutter, grid, halves[1], triangle, after);
    }
    free(polygon.vertices);
}

void shape_cut_charts(const struct shape *shape, const struct charting *whole, point scale, uint32_t room,
                      struct charting *cut)
{
    struct grid *grids = allocate(whole->chart_count, sizeof *grids);
    size_t cell_count = 0;
    for (size_t i = 0; i < whole->chart_count; i++) {
        point size = point_stretched(bounds_size(whole->charts[i].bounds), scale);
        grids[i] = (struct grid){whole->charts[i].bounds.low,
                                 scale / room,
                                 {cells_along(creal(size), room), cells_along(cimag(size), room)},
                                 cell_count,
                                 SNAP / room};
        cell_count += grids[i].cells[0] * grids[i].cells[1];
    }
    if (cell_count > whole->chart_count) {
        struct cutter cutter = {.surface = &shape->surface, .result = cut};
        const struct piece *end = whole->pieces + whole->piece_count;
        *cut = (struct charting){.unit = whole->unit};
        for (const struct piece *piece = whole->pieces; piece < end; piece++)
            mark_crossings(&cutter, &grids[piece->chart], piece);
        sort_marks(&cutter);
        for (const struct piece *piece = whole->pieces; piece < end; piece++) {
            const struct grid *grid = &grids[piece->chart];
            clip(&cutter, grid, polygon_of(&cutter, piece), piece->triangle,
                 (struct cells){.end = {grid->cells[0], grid->cells[1]}});
        }
        charting_gather(cut, cell_count);
        free(cutter.marks);
    }
    free(grids);
}

/* Cuts charts in two, again and again: along the thin walls that cross them, and then until they fit on a page. Every
 * triangle at an edge that is cut gets the new vertex, in whatever chart it lies, so there are no T-junctions. */
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/polygon.h"
#include "coordinator/atlas/welded_mesh.h"

static const double SNAP = 0.01; /* texels: a vertex this near a line is on it */

/* Polygons of one chart, and the walls that cross them. Both arrays are owned. */
struct part {
    struct polygon *polygons;
    struct wall *walls;
    size_t count, wall_count;
};

struct cutter {
    const struct shape *shape;
    point scale; /* from UV to texels */
    uint32_t room;
    struct splits splits;
    struct part done; /* polygons that know their new charts */
    uint32_t chart_count;
};

static struct polygon polygon_of(const struct shape *shape, const struct chart_triangle *chart_triangle)
{
    const struct situation *situation = &shape->situation;
    struct polygon polygon = {.triangle = chart_triangle->triangle, .chart = chart_triangle->chart};
    for (uint32_t k = 0; k < 3; k++) {
        struct vertex vertex = {.barycentrics = point_of(chart_triangle->barycentrics[k]),
                                .uv = point_of(chart_triangle->uvs[k]),
                                .name = shape->surface.corners[3 * chart_triangle->triangle + k]};
        if (situation->wall_count)
            vertex.position = situation_corner(situation, chart_triangle->triangle, k);
        APPEND(polygon.vertices, polygon.count, vertex);
    }
    return polygon;
}

static uint32_t pages_along(double texels, uint32_t room)
{
    return (uint32_t)most(ceil((texels - 0.5) / room), 1);
}

/* A line across a box that is too long, a whole number of pages from its start. False if it fits. */
static bool find_page_line(const struct cutter *cutter, struct bounds bounds, struct knife *knife)
{
    point size = point_stretched(bounds_size(bounds), cutter->scale);
    uint32_t columns = pages_along(creal(size), cutter->room), rows = pages_along(cimag(size), cutter->room);
    point across = columns > 1 ? point_at(creal(cutter->scale), 0) : point_at(0, cimag(cutter->scale));
    uint32_t before = (columns > 1 ? columns : rows) / 2;
    *knife = (struct knife){
        .across = across, .level = point_dot(bounds.low, across) + (double)before * cutter->room, .snap = SNAP};
    return before;
}

static struct knife knife_along(const struct cutter *cutter, const struct wall *wall)
{
    return (struct knife){.origin = wall->from, .normal = wall->normal, .snap = SNAP * cutter->shape->situation.texel};
}

static bool find_knife(const struct cutter *cutter, const struct part *part, struct knife *knife)
{
    if (part->wall_count) {
        *knife = knife_along(cutter, part->walls);
        return true;
    }
    struct bounds bounds = bounds_empty();
    for (const struct polygon *polygon = part->polygons; polygon < part->polygons + part->count; polygon++)
        for (size_t i = 0; i < polygon->count; i++)
            bounds = bounds_with(bounds, polygon->vertices[i].uv);
    return find_page_line(cutter, bounds, knife);
}

/* The first wall is the knife's, and others that lie along it are done with too. */
static void share_walls(const struct part *part, const struct knife *knife, struct part halves[2])
{
    for (size_t i = 1; i < part->wall_count; i++) {
        struct wall wall = part->walls[i];
        double from = knife_height(knife, (struct vertex){.position = wall.from});
        double to = knife_height(knife, (struct vertex){.position = wall.to});
        for (int side = 0; side < 2; side++) {
            if ((side ? most(from, to) : -least(from, to)) <= wall.slack)
                continue;
            struct wall remainder = wall;
            if (from * to < 0)
                *((from > 0) == side ? &remainder.to : &remainder.from) =
                    plus_scaled(wall.from, minus(wall.to, wall.from), from / (from - to));
            APPEND(halves[side].walls, halves[side].wall_count, chart_triangle);
        }
    }
}

/* Takes the part. */
static void cut_part(struct cutter *cutter, struct part part)
{
    struct knife knife;
    struct part halves[2] = {0};
    bool cuts = part.count && find_knife(cutter, &part, &knife);
    for (size_t i = 0; i < part.count; i++) {
        struct polygon triangles[2] = {0};
        part.polygons[i].chart = cutter->chart_count;
        if (cuts)
            polygon_halve(part.polygons[i], &knife, &cutter->splits, triangles);
        else
            APPEND(cutter->done.polygons, cutter->done.count, part.polygons[i]);
        for (int side = 0; side < 2; side++)
            if (triangles[side].count)
                APPEND(halves[side].polygons, halves[side].count, triangles[side]);
    }
    cutter->chart_count += !cuts;
    if (cuts)
        share_walls(&part, &knife, halves);
    free(part.polygons);
    free(part.walls);
    for (int side = 0; side < 2 && cuts; side++)
        cut_part(cutter, halves[side]);
}

/* Long walls go first, which makes the fewest seams. Chance in the order keeps the halves of a size. */
static uint64_t *order_walls(const struct situation *situation)
{
    uint64_t *order = allocate(situation->wall_count, sizeof *order);
    for (uint32_t i = 0; i < situation->wall_count; i++) {
        float chance = (float)(i * 0x9e3779b9u >> 8) * 0x1p-24f;
        order[i] = heaviest_first(length3(minus(situation->walls[i].to, situation->walls[i].from)) * (1 + chance), i);
    }
    qsort(order, situation->wall_count, sizeof *order, compare_keys);
    return order;
}

/* Gives each chart's part the walls that it lies on both sides of. Returns whether there are any. */
static bool assign_walls(const struct situation *situation, const struct charting *whole, struct part *parts)
{
    uint32_t *charts = allocate(whole->triangle_count, sizeof *charts);
    for (size_t i = 0; i < whole->triangle_count; i++)
        charts[whole->triangles[i].triangle] = whole->triangles[i].chart;
    uint64_t *order = order_walls(situation);
    bool any = false;
    for (size_t i = 0; i < situation->wall_count; i++) {
        const struct wall *wall = &situation->walls[(uint32_t)order[i]];
        uint32_t before = wall->sides[0] - situation->first_triangle,
                 behind = wall->sides[1] - situation->first_triangle;
        if (before < whole->triangle_count && behind < whole->triangle_count && charts[before] == charts[behind]) {
            APPEND(parts[charts[before]].walls, parts[charts[before]].wall_count, *wall);
            any = true;
        }
    }
    free(order);
    free(charts);
    return any;
}

static bool is_too_long(const struct cutter *cutter, const struct chart *chart)
{
    return find_page_line(cutter, chart->bounds, &(struct knife){0});
}

static void cut_chart(struct cutter *cutter, const struct chart_triangle *triangles, size_t count, struct part part)
{
    for (const struct chart_triangle *chart_triangle = triangles; chart_triangle < triangles + count;
         chart_triangle++) {
        struct polygon polygon = polygon_of(cutter->shape, chart_triangle);
        if (!part.wall_count || cutter->shape->surface.faces[chart_triangle->triangle].area > 0) {
            APPEND(part.polygons, part.count, polygon);
            continue;
        }
        for (int k = 0; k < 3; k++) /* Its place in space says nothing of its UV, so it stays behind. */
            polygon.vertices[k].uv = 0;
        APPEND(cutter->done.polygons, cutter->done.count, polygon);
    }
    cut_part(cutter, part);
}

/* A chart that is left whole keeps its number, and may still get vertices from its neighbours. */
static void cut_charts(struct cutter *cutter, const struct charting *whole, const struct part *parts,
                       struct charting *cut)
{
    bool *spared = allocate(whole->chart_count, sizeof *spared);
    cutter->splits.ends = allocate(cutter->splits.point_count, sizeof(bool));
    for (size_t i = 0; i < whole->chart_count; i++) {
        const struct chart *chart = &whole->charts[i];
        spared[i] = !parts[i].wall_count && !is_too_long(cutter, chart);
        if (!spared[i])
            cut_chart(cutter, whole->triangles + chart->first_triangle, chart->triangle_count, parts[i]);
    }
    *cut = (struct charting){.unit = whole->unit};
    for (const struct chart_triangle *chart_triangle = whole->triangles;
         chart_triangle < whole->triangles + whole->triangle_count; chart_triangle++) {
        if (!spared[chart_triangle->chart])
            continue;
        if (splits_touch(&cutter->splits, &cutter->shape->surface.corners[3 * chart_triangle->triangle]))
            polygon_to_pieces(polygon_of(cutter->shape, chart_triangle), &cutter->splits, cut);
        else
            APPEND(cut->triangles, cut->triangle_count, *chart_triangle);
    }
    for (size_t i = 0; i < cutter->done.count; i++)
        polygon_to_pieces(cutter->done.polygons[i], &cutter->splits, cut);
    charting_gather(cut, cutter->chart_count);
    free(spared);
}

void shape_cut_charts(const struct shape *shape, const struct charting *whole, point scale, uint32_t room,
                      struct charting *cut)
{
    struct cutter cutter = {.shape = shape,
                            .scale = scale,
                            .room = room,
                            .splits.point_count = shape->surface.point_count,
                            .chart_count = whole->chart_count};
    struct part *parts = allocate(whole->chart_count, sizeof *parts);
    bool needed =
        whole == &shape->generated && shape->situation.wall_count && assign_walls(&shape->situation, whole, parts);
    for (size_t i = 0; i < whole->chart_count; i++)
        needed |= is_too_long(&cutter, &whole->charts[i]);
    if (needed)
        cut_charts(&cutter, whole, parts, cut);
    free(parts);
    free(cutter.done.polygons);
    free(cutter.splits.slots);
    free(cutter.splits.ends);
}

/* Cuts charts in two recursively: first between their hidden and open parts and along the thin walls that cross
 * them, then a vast one until each part can have one density, and then until they fit on a page. Every triangle on a
 * cut edge gets the new vertex, whichever chart it is in, so there are no T-junctions. */
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/hidden_parts.h"
#include "coordinator/atlas/polygon.h"
#include "coordinator/atlas/vast_charts.h"

static const double SNAP = 0.01; /* texels; a vertex this near a cut counts as on it */

enum { LARGEST_GRADED_SIDE = 96 }; /* texels; a part of a vast chart that is no longer keeps one density */
enum { GRADING_TRIALS = 24 };      /* the triangles of a larger part at which coarser texels are tried */

/* A triangle that no cut has crossed yet, with a sphere round it in the flat scene if the cuts depend on that.
 * Most triangles stay whole, and the sphere tells which side of a wall they are on. */
struct whole_triangle {
    uint32_t index; /* in the chart set */
    vec3 centre;
    float radius;
};

/* Triangles and polygons of one chart, and the walls that cross them. The arrays are owned. */
struct chart_part {
    struct whole_triangle *triangles;
    struct cut_polygon *polygons;
    struct thin_wall *walls;
    size_t triangle_count, count, wall_count;
};

struct chart_cutter {
    const struct welded_mesh *mesh;
    const struct chart_set *whole;
    uint32_t *charts; /* for each of its triangles, the final chart number, or NONE once it is a polygon */
    point scale;      /* from UV to texels */
    uint32_t max_side;
    struct edge_splits splits;
    struct chart_part done; /* polygons that have their final chart numbers */
    uint32_t chart_count;
    float *shares; /* of the density, by final chart number */

    /* Of the chart that is being cut: */
    float share;
    const struct vast_chart *vast; /* or NULL */
};

static void find_corners(const struct chart_cutter *cutter, uint32_t index, struct cut_vertex corners[3])
{
    const struct welded_mesh *mesh = cutter->mesh;
    const struct chart_triangle *chart_triangle = &cutter->whole->triangles[index];
    for (uint32_t k = 0; k < 3; k++) {
        corners[k] = (struct cut_vertex){.barycentrics = point_of(chart_triangle->barycentrics[k]),
                                         .uv = point_of(chart_triangle->uvs[k]),
                                         .id = mesh->surface.corners[3 * chart_triangle->triangle + k]};
        if (mesh->crossings.wall_count || mesh->vast_charts)
            corners[k].position = wall_crossings_corner(&mesh->crossings, chart_triangle->triangle, k);
    }
}

/* Turns a whole triangle into a polygon. */
static struct cut_polygon take_polygon(const struct chart_cutter *cutter, uint32_t index)
{
    struct cut_polygon polygon = {allocate(4, sizeof *polygon.vertices), 3, cutter->whole->triangles[index].triangle,
                                  cutter->charts[index]};
    find_corners(cutter, index, polygon.vertices);
    cutter->charts[index] = NONE;
    return polygon;
}

static struct whole_triangle whole_triangle_at(const struct chart_cutter *cutter, uint32_t index)
{
    struct cut_vertex at[3];
    find_corners(cutter, index, at);
    struct box box = box_around(at[0].position, at[1].position, at[2].position, 0);
    vec3 half = scaled(minus(box.high, box.low), 0.5f);
    return (struct whole_triangle){index, plus(box.low, half), length3(half)};
}

/* As polygon_sides_reached. */
static unsigned sides_of_triangle(const struct chart_cutter *cutter, const struct whole_triangle *triangle,
                                  const struct cut_plane *plane)
{
    float height = dot3(minus(triangle->centre, plane->origin), plane->normal);
    if (fabsf(height) > triangle->radius + plane->snap)
        return height > 0 ? 2 : 1;
    struct cut_vertex corners[3];
    find_corners(cutter, triangle->index, corners);
    return polygon_sides_reached((struct cut_polygon){.vertices = corners, .count = 3}, plane);
}

static uint32_t pages_along(double texels, uint32_t max_side)
{
    return (uint32_t)max_double(ceil((texels - 0.5) / max_side), 1);
}

/* Finds a line that cuts an oversized box a whole number of pages from its start. Returns false if the box fits on a
 * page. */
static bool find_page_line(const struct chart_cutter *cutter, struct bounds2 bounds, float share,
                           struct cut_plane *plane)
{
    point scale = cutter->scale * share, size = point_scaled(bounds_size(bounds), scale);
    uint32_t columns = pages_along(creal(size), cutter->max_side), rows = pages_along(cimag(size), cutter->max_side);
    point across = columns > 1 ? point_at(creal(scale), 0) : point_at(0, cimag(scale));
    uint32_t before = (columns > 1 ? columns : rows) / 2;
    *plane = (struct cut_plane){
        .across = across, .level = point_dot(bounds.low, across) + (double)before * cutter->max_side, .snap = SNAP};
    return before;
}

static struct cut_plane plane_along(const struct chart_cutter *cutter, const struct thin_wall *wall)
{
    return (struct cut_plane){
        .origin = wall->from, .normal = wall->normal, .snap = SNAP * cutter->mesh->crossings.texel};
}

struct part_bounds {
    struct bounds2 uvs;
    struct box box; /* in the flat scene, for a vast chart */
};

static struct part_bounds bounds_with_polygon(struct part_bounds bounds, struct cut_polygon polygon)
{
    for (const struct cut_vertex *vertex = polygon.vertices; vertex < polygon.vertices + polygon.count; vertex++)
        bounds = (struct part_bounds){bounds_with(bounds.uvs, vertex->uv),
                                      box_joined(bounds.box, (struct box){vertex->position, vertex->position})};
    return bounds;
}

static struct part_bounds bounds_of_part(const struct chart_cutter *cutter, const struct chart_part *part)
{
    struct part_bounds bounds = {bounds_empty(), box_empty()};
    for (size_t i = 0; i < part->count; i++)
        bounds = bounds_with_polygon(bounds, part->polygons[i]);
    for (size_t i = 0; i < part->triangle_count; i++) {
        struct cut_vertex corners[3];
        find_corners(cutter, part->triangles[i].index, corners);
        bounds = bounds_with_polygon(bounds, (struct cut_polygon){.vertices = corners, .count = 3});
    }
    return bounds;
}

/* Tries the corners and middles of some of the part's polygons and triangles. */
static bool could_be_coarser(const struct chart_cutter *cutter, const struct chart_part *part, float texel)
{
    size_t stride = (part->count + part->triangle_count) / GRADING_TRIALS + 1;
    for (size_t i = 0; i < part->count + part->triangle_count; i += stride) {
        struct cut_vertex corners[3];
        if (i >= part->count)
            find_corners(cutter, part->triangles[i - part->count].index, corners);
        struct cut_polygon polygon =
            i < part->count ? part->polygons[i] : (struct cut_polygon){.vertices = corners, .count = 3};
        vec3 middle = splat(0);
        for (size_t k = 0; k < polygon.count; k++) {
            middle = plus_scaled(middle, polygon.vertices[k].position, 1 / (float)polygon.count);
            if (vast_chart_is_coarser_at(cutter->vast, polygon.vertices[k].position, texel))
                return true;
        }
        if (vast_chart_is_coarser_at(cutter->vast, middle, texel))
            return true;
    }
    return false;
}

/* Gives a part of a vast chart its share of the density, and finds a line that halves it if some of it needs less. */
static bool find_grading_line(const struct chart_cutter *cutter, const struct chart_part *part,
                              struct part_bounds bounds, float *share, struct cut_plane *plane)
{
    float full = (float)(cutter->mesh->objects->size / creal(cutter->scale));
    float texel = vast_chart_texel(cutter->vast, bounds.box, full);
    *share = full / texel;
    point scale = cutter->scale * *share, size = point_scaled(bounds_size(bounds.uvs), scale);
    point across = creal(size) > cimag(size) ? point_at(creal(scale), 0) : point_at(0, cimag(scale));
    *plane = (struct cut_plane){
        .across = across, .level = point_dot(bounds.uvs.low + bounds.uvs.high, across) / 2, .snap = SNAP};
    return max_double(creal(size), cimag(size)) > LARGEST_GRADED_SIDE && could_be_coarser(cutter, part, texel);
}

/* If it finds none, it gives the part's share of the density. */
static bool find_cut_plane(const struct chart_cutter *cutter, const struct chart_part *part, float *share,
                           struct cut_plane *plane)
{
    if (part->wall_count) {
        *plane = plane_along(cutter, part->walls);
        return true;
    }
    struct part_bounds bounds = bounds_of_part(cutter, part);
    return (cutter->vast && find_grading_line(cutter, part, bounds, share, plane))
           || find_page_line(cutter, bounds.uvs, *share, plane);
}

/* Gives each half the walls that reach into it, clipped at the plane. The first wall is the one being cut along, so
 * it is dropped, as are others that lie in its plane. */
static void distribute_walls(const struct chart_part *part, const struct cut_plane *plane, struct chart_part halves[2])
{
    for (size_t i = 1; i < part->wall_count; i++) {
        struct thin_wall wall = part->walls[i];
        double from = cut_plane_distance(plane, (struct cut_vertex){.position = wall.from});
        double to = cut_plane_distance(plane, (struct cut_vertex){.position = wall.to});
        for (int side = 0; side < 2; side++) {
            if ((side ? max_double(from, to) : -min_double(from, to)) <= wall.slack)
                continue;
            struct thin_wall clipped = wall;
            if (from * to < 0)
                *((from > 0) == side ? &clipped.to : &clipped.from) =
                    plus_scaled(wall.from, minus(wall.to, wall.from), from / (from - to));
            APPEND(halves[side].walls, halves[side].wall_count, clipped);
        }
    }
}

/* Gives each half the triangles on its side, and adds those that the plane crosses to the part's polygons. */
static void distribute_triangles(const struct chart_cutter *cutter, struct chart_part *part,
                                 const struct cut_plane *plane, struct chart_part halves[2])
{
    halves[0].triangles = part->triangles;
    for (size_t i = 0; i < part->triangle_count; i++) {
        struct whole_triangle triangle = part->triangles[i];
        unsigned sides = sides_of_triangle(cutter, &triangle, plane);
        if (sides == 3)
            APPEND(part->polygons, part->count, take_polygon(cutter, triangle.index));
        else if (sides == 2)
            APPEND(halves[1].triangles, halves[1].triangle_count, triangle);
        else
            halves[0].triangles[halves[0].triangle_count++] = triangle;
    }
    part->triangles = NULL;
}

static void distribute_polygons(struct chart_cutter *cutter, const struct chart_part *part,
                                const struct cut_plane *plane, struct chart_part halves[2])
{
    for (size_t i = 0; i < part->count; i++) {
        struct cut_polygon split[2];
        polygon_split(part->polygons[i], plane, &cutter->splits, split);
        for (int side = 0; side < 2; side++)
            if (split[side].count)
                APPEND(halves[side].polygons, halves[side].count, split[side]);
    }
}

static void make_chart(struct chart_cutter *cutter, const struct chart_part *part, float share)
{
    for (size_t i = 0; i < part->triangle_count; i++)
        cutter->charts[part->triangles[i].index] = cutter->chart_count;
    for (size_t i = 0; i < part->count; i++) {
        part->polygons[i].chart = cutter->chart_count;
        APPEND(cutter->done.polygons, cutter->done.count, part->polygons[i]);
    }
    APPEND(cutter->shares, cutter->chart_count, share);
}

/* Takes ownership of the part. */
static void cut_part(struct chart_cutter *cutter, struct chart_part part)
{
    struct cut_plane plane;
    struct chart_part halves[2] = {0};
    float share = cutter->share;
    bool cuts = part.count + part.triangle_count && find_cut_plane(cutter, &part, &share, &plane);
    if (cuts) {
        distribute_triangles(cutter, &part, &plane, halves);
        distribute_polygons(cutter, &part, &plane, halves);
        distribute_walls(&part, &plane, halves);
    } else {
        make_chart(cutter, &part, share);
    }
    free(part.triangles);
    free(part.polygons);
    free(part.walls);
    for (int side = 0; side < 2 && cuts; side++)
        cut_part(cutter, halves[side]);
}

/* Long walls go first, which makes the fewest seams. A jitter in the order keeps the recursion balanced when walls
 * are equally long. */
static uint64_t *order_walls(const struct wall_crossings *crossings)
{
    uint64_t *order = allocate(crossings->wall_count, sizeof *order);
    for (uint32_t i = 0; i < crossings->wall_count; i++) {
        float jitter = (float)(i * 0x9e3779b9u >> 8) * 0x1p-24f;
        order[i] = heaviest_first(length3(minus(crossings->walls[i].to, crossings->walls[i].from)) * (1 + jitter), i);
    }
    qsort(order, crossings->wall_count, sizeof *order, compare_keys);
    return order;
}

/* Gives each chart's part the walls that have that chart on both their sides, unless it is hidden. */
static void assign_walls(const struct welded_mesh *mesh, struct chart_part *parts)
{
    const struct wall_crossings *crossings = &mesh->crossings;
    const struct chart_set *whole = &mesh->generated;
    uint32_t *charts = allocate(whole->triangle_count, sizeof *charts);
    for (size_t i = 0; i < whole->triangle_count; i++)
        charts[whole->triangles[i].triangle] = whole->triangles[i].chart;
    uint64_t *order = order_walls(crossings);
    for (size_t i = 0; i < crossings->wall_count; i++) {
        const struct thin_wall *wall = &crossings->walls[(uint32_t)order[i]];
        uint32_t before = wall->sides[0] - crossings->first_triangle,
                 behind = wall->sides[1] - crossings->first_triangle;
        if (before < whole->triangle_count && behind < whole->triangle_count && charts[before] == charts[behind]
            && chart_hiding(mesh, charts[before]) != HIDDEN_WHOLLY)
            APPEND(parts[charts[before]].walls, parts[charts[before]].wall_count, *wall);
    }
    free(order);
    free(charts);
}

static const struct vast_chart *vast_chart_at(const struct chart_cutter *cutter, size_t chart)
{
    const struct welded_mesh *mesh = cutter->mesh;
    return cutter->whole == &mesh->generated && mesh->vast_charts && mesh->vast_charts[chart].details
               ? &mesh->vast_charts[chart]
               : NULL;
}

static bool is_hidden_in_part(const struct chart_cutter *cutter, size_t chart)
{
    return cutter->whole == &cutter->mesh->generated && chart_hiding(cutter->mesh, chart) == HIDDEN_IN_PART;
}

/* Divides a polygon by a tree of hidden_parts, between the open part of its chart and the hidden one. */
static void divide_by_hiding(struct chart_cutter *cutter, struct cut_polygon polygon, uint32_t root,
                             struct chart_part *open, struct chart_part *hidden)
{
    if (!polygon.count)
        return;
    if (root == LEAF_OPEN || root == LEAF_HIDDEN) {
        struct chart_part *part = root == LEAF_OPEN ? open : hidden;
        APPEND(part->polygons, part->count, polygon);
        return;
    }
    const struct hiding_node *node = &cutter->mesh->hidden_parts->nodes[root];
    struct cut_plane plane = {.across = node->across, .level = node->level, .snap = SNAP / creal(cutter->scale)};
    struct cut_polygon halves[2];
    polygon_split(polygon, &plane, &cutter->splits, halves);
    for (int side = 0; side < 2; side++)
        divide_by_hiding(cutter, halves[side], node->children[side], open, hidden);
}

/* Makes a chart of what is hidden in one that is not all hidden. The rest of a divided triangle goes to `open`. */
static void separate_hidden_part(struct chart_cutter *cutter, const struct chart *chart, struct chart_part *open)
{
    const struct hidden_parts *parts = cutter->mesh->hidden_parts;
    struct chart_part hidden = {.triangles = allocate(chart->triangle_count, sizeof *hidden.triangles)};
    for (uint32_t i = chart->first_triangle; i < chart->first_triangle + chart->triangle_count; i++)
        if (cutter->mesh->hidden_triangles[i])
            hidden.triangles[hidden.triangle_count++] = whole_triangle_at(cutter, i);
        else if (parts && parts->roots[i] != LEAF_OPEN)
            divide_by_hiding(cutter, take_polygon(cutter, i), parts->roots[i], open, &hidden);
    cutter->share = HIDDEN_DENSITY, cutter->vast = NULL;
    cut_part(cutter, hidden);
}

static bool needs_cutting(const struct chart_cutter *cutter, const struct chart_part *parts, size_t chart)
{
    return parts[chart].wall_count || vast_chart_at(cutter, chart) || is_hidden_in_part(cutter, chart)
           || find_page_line(cutter, cutter->whole->charts[chart].bounds, cutter->shares[chart],
                             &(struct cut_plane){0});
}

static void cut_chart(struct chart_cutter *cutter, size_t index, struct chart_part part)
{
    const struct chart *chart = &cutter->whole->charts[index];
    bool parts_hidden = is_hidden_in_part(cutter, index);
    if (parts_hidden)
        separate_hidden_part(cutter, chart, &part);
    cutter->share = cutter->shares[index], cutter->vast = vast_chart_at(cutter, index);
    part.triangles = allocate(chart->triangle_count, sizeof *part.triangles);
    for (uint32_t i = chart->first_triangle; i < chart->first_triangle + chart->triangle_count; i++) {
        if (parts_hidden && (cutter->mesh->hidden_triangles[i] || cutter->charts[i] == NONE))
            continue;
        if (!(part.wall_count || cutter->vast || parts_hidden)
            || cutter->mesh->surface.faces[cutter->whole->triangles[i].triangle].area > 0) {
            part.triangles[part.triangle_count++] = whole_triangle_at(cutter, i);
            continue;
        }
        struct cut_polygon polygon = take_polygon(cutter, i);
        for (int k = 0; k < 3; k++) /* A degenerate triangle's position says nothing about its UV, so it is not cut. */
            polygon.vertices[k].uv = 0;
        APPEND(cutter->done.polygons, cutter->done.count, polygon);
    }
    cut_part(cutter, part);
}

/* A triangle that is not cut may still get new vertices from its neighbours. */
static void collect_triangles(const struct chart_cutter *cutter, struct chart_set *cut)
{
    for (uint32_t i = 0; i < cutter->whole->triangle_count; i++) {
        struct chart_triangle chart_triangle = cutter->whole->triangles[i];
        if ((chart_triangle.chart = cutter->charts[i]) == NONE)
            continue;
        if (splits_touch(&cutter->splits, &cutter->mesh->surface.corners[3 * chart_triangle.triangle]))
            polygon_triangulate(take_polygon(cutter, i), &cutter->splits, cut);
        else
            APPEND(cut->triangles, cut->triangle_count, chart_triangle);
    }
    for (size_t i = 0; i < cutter->done.count; i++)
        polygon_triangulate(cutter->done.polygons[i], &cutter->splits, cut);
}

/* A chart that is not cut keeps its number. */
static void cut_charts(struct chart_cutter *cutter, const struct chart_part *parts, struct chart_set *cut)
{
    const struct chart_set *whole = cutter->whole;
    cutter->splits.ends = allocate(cutter->splits.point_count, sizeof(bool));
    cutter->charts = allocate(whole->triangle_count, sizeof *cutter->charts);
    for (size_t i = 0; i < whole->triangle_count; i++)
        cutter->charts[i] = whole->triangles[i].chart;
    for (size_t i = 0; i < whole->chart_count; i++)
        if (needs_cutting(cutter, parts, i))
            cut_chart(cutter, i, parts[i]);
    *cut = (struct chart_set){.unit = whole->unit};
    collect_triangles(cutter, cut);
    chart_set_gather(cut, cutter->chart_count);
    for (size_t i = 0; i < cut->chart_count; i++)
        cutter->shares[i] = cutter->shares[cut->charts[i].number];
    free(cutter->charts);
}

float *mesh_cut_charts(const struct welded_mesh *mesh, const struct chart_set *whole, point scale, uint32_t max_side,
                       struct chart_set *cut)
{
    struct chart_cutter cutter = {.mesh = mesh,
                                  .whole = whole,
                                  .scale = scale,
                                  .max_side = max_side,
                                  .splits.point_count = mesh->surface.point_count};
    bool is_generated = whole == &mesh->generated, needed = false;
    for (size_t i = 0; i < whole->chart_count; i++)
        APPEND(cutter.shares, cutter.chart_count,
               is_generated && chart_hiding(mesh, i) == HIDDEN_WHOLLY ? HIDDEN_DENSITY : 1);
    struct chart_part *parts = allocate(whole->chart_count, sizeof *parts);
    if (is_generated && mesh->crossings.wall_count)
        assign_walls(mesh, parts);
    for (size_t i = 0; i < whole->chart_count; i++)
        needed |= needs_cutting(&cutter, parts, i);
    if (needed)
        cut_charts(&cutter, parts, cut);
    free(parts);
    free(cutter.done.polygons);
    free(cutter.splits.slots);
    free(cutter.splits.ends);
    return cutter.shares;
}

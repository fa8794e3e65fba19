#include "coordinator/atlas/polygon.h"

#include <assert.h>

#include "common/memory.h"

/* A new vertex on an edge. */
struct edge_split {
    uint64_t edge; /* the ids of its ends, the lower first; 0 in an empty slot */
    double t;      /* the fraction of the way from the lower end */
    uint32_t id;
};

static uint64_t edge_of(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

static struct edge_split *slot_for(const struct edge_splits *splits, uint64_t edge)
{
    assert(splits->count < splits->slot_count);
    size_t slot = (edge * 0x9e3779b97f4a7c15u >> 32) * splits->slot_count >> 32;
    while (splits->slots[slot].edge && splits->slots[slot].edge != edge)
        slot = (slot + 1) % splits->slot_count;
    return &splits->slots[slot];
}

static bool may_be_end(const struct edge_splits *splits, uint32_t id)
{
    return id >= splits->point_count || splits->ends[id];
}

/* Returns NULL if the edge has not been split. */
static const struct edge_split *split_of(const struct edge_splits *splits, uint32_t a, uint32_t b)
{
    if (!splits->count || !may_be_end(splits, a) || !may_be_end(splits, b))
        return NULL;
    const struct edge_split *split = slot_for(splits, edge_of(a, b));
    return split->edge ? split : NULL;
}

bool splits_touch(const struct edge_splits *splits, const uint32_t ids[3])
{
    return split_of(splits, ids[0], ids[1]) || split_of(splits, ids[1], ids[2]) || split_of(splits, ids[2], ids[0]);
}

static void make_room(struct edge_splits *splits)
{
    struct edge_splits old = *splits;
    splits->slot_count = 4 * old.count + 64;
    splits->slots = allocate(splits->slot_count, sizeof *splits->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].edge)
            *slot_for(splits, old.slots[i].edge) = old.slots[i];
    free(old.slots);
}

static struct cut_vertex between(struct cut_vertex a, struct cut_vertex b, double t, uint32_t id)
{
    return (struct cut_vertex){a.barycentrics + t * (b.barycentrics - a.barycentrics), a.uv + t * (b.uv - a.uv),
                               plus_scaled(a.position, minus(b.position, a.position), t), id};
}

static struct cut_vertex vertex_of(const struct edge_split *split, struct cut_vertex a, struct cut_vertex b)
{
    return a.id < b.id ? between(a, b, split->t, split->id) : between(b, a, split->t, split->id);
}

/* A split is not recorded if both ends were welded into one point, since no neighbour shares such an edge. */
static struct cut_vertex split_edge(struct edge_splits *splits, struct cut_vertex a, struct cut_vertex b, double t)
{
    if (2 * splits->count >= splits->slot_count)
        make_room(splits);
    struct edge_split split = {edge_of(a.id, b.id), a.id < b.id ? t : 1 - t, splits->point_count + splits->new_count++};
    if (a.id != b.id) {
        *slot_for(splits, split.edge) = split;
        splits->count++;
        splits->ends[a.id < splits->point_count ? a.id : 0] = true;
        splits->ends[b.id < splits->point_count ? b.id : 0] = true;
    }
    return vertex_of(&split, a, b);
}

/* Appends an edge's start, and then the vertices that splits have put on it. */
static void add_edge(struct cut_polygon *polygon, const struct edge_splits *splits, struct cut_vertex a,
                     struct cut_vertex b)
{
    const struct edge_split *split = split_of(splits, a.id, b.id);
    if (!split) {
        APPEND(polygon->vertices, polygon->count, a);
        return;
    }
    struct cut_vertex middle = vertex_of(split, a, b);
    add_edge(polygon, splits, a, middle);
    add_edge(polygon, splits, middle, b);
}

/* Takes ownership of the polygon, and returns it with the vertices that its neighbours' splits have added. */
static struct cut_polygon with_edge_splits(struct cut_polygon old, const struct edge_splits *splits)
{
    bool touched = false;
    for (size_t i = 0, before = old.count - 1; i < old.count && !touched; before = i++)
        touched = split_of(splits, old.vertices[before].id, old.vertices[i].id);
    if (!touched)
        return old;
    struct cut_polygon polygon = {.triangle = old.triangle, .chart = old.chart};
    for (size_t i = 0; i < old.count; i++)
        add_edge(&polygon, splits, old.vertices[i], old.vertices[(i + 1) % old.count]);
    free(old.vertices);
    return polygon;
}

unsigned polygon_sides_reached(struct cut_polygon polygon, const struct cut_plane *plane)
{
    unsigned sides = 0;
    for (size_t i = 0; i < polygon.count; i++) {
        double height = cut_plane_distance(plane, polygon.vertices[i]);
        sides |= (height < -plane->snap) | (height > plane->snap) << 1;
    }
    return sides;
}

/* Vertices on the plane all go to the first half. The second half gets only those at which it starts and ends. */
void polygon_split(struct cut_polygon polygon, const struct cut_plane *plane, struct edge_splits *splits,
                   struct cut_polygon halves[2])
{
    halves[0] = halves[1] = (struct cut_polygon){.triangle = polygon.triangle};
    unsigned sides = polygon_sides_reached(polygon, plane);
    if (sides != 3) {
        halves[sides / 2] = polygon;
        return;
    }
    polygon = with_edge_splits(polygon, splits);
    for (size_t i = 0; i < polygon.count; i++) {
        struct cut_vertex a = polygon.vertices[i], b = polygon.vertices[(i + 1) % polygon.count];
        double before = cut_plane_distance(plane, polygon.vertices[(i ? i : polygon.count) - 1]);
        double from = cut_plane_distance(plane, a), to = cut_plane_distance(plane, b);
        if (from <= plane->snap)
            APPEND(halves[0].vertices, halves[0].count, a);
        if (from >= -plane->snap && max_double(before, max_double(from, to)) > plane->snap)
            APPEND(halves[1].vertices, halves[1].count, a);
        if (min_double(from, to) < -plane->snap && max_double(from, to) > plane->snap) {
            struct cut_vertex middle = split_edge(splits, a, b, from / (from - to));
            for (int side = 0; side < 2; side++)
                APPEND(halves[side].vertices, halves[side].count, middle);
        }
    }
    free(polygon.vertices);
}

/* A fan round the centroid uses every vertex, including collinear ones, and makes no degenerate triangle. */
void polygon_triangulate(struct cut_polygon polygon, const struct edge_splits *splits, struct chart_set *chart_set)
{
    polygon = with_edge_splits(polygon, splits);
    struct cut_vertex middle = {0};
    for (size_t i = 0; i < polygon.count; i++)
        middle = between(middle, polygon.vertices[i], 1.0 / (i + 1), NONE);
    for (size_t i = 0; i < (polygon.count > 3 ? polygon.count : polygon.count / 3); i++) {
        struct cut_vertex corners[3] = {polygon.vertices[i], polygon.vertices[(i + 1) % polygon.count],
                                        polygon.count == 3 ? polygon.vertices[2] : middle};
        struct chart_triangle chart_triangle = {.triangle = polygon.triangle, .chart = polygon.chart};
        for (int k = 0; k < 3; k++) {
            chart_triangle.barycentrics[k] = point_rounded(corners[k].barycentrics);
            chart_triangle.uvs[k] = point_rounded(corners[k].uv);
        }
        APPEND(chart_set->triangles, chart_set->triangle_count, chart_triangle);
    }
    free(polygon.vertices);
}

#include "coordinator/atlas/polygon.h"

#include "common/memory.h"

/* A new vertex on an edge. */
struct split {
    uint64_t edge; /* the names of its ends, the lower first; 0 in an empty slot */
    double share;  /* of the way from that one */
    uint32_t name;
};

static uint64_t edge_of(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

static struct split *slot_for(const struct splits *splits, uint64_t edge)
{
    size_t slot = (edge * 0x9e3779b97f4a7c15u >> 32) * splits->slot_count >> 32;
    while (splits->slots[slot].edge && splits->slots[slot].edge != edge)
        slot = (slot + 1) % splits->slot_count;
    return &splits->slots[slot];
}

static bool may_be_end(const struct splits *splits, uint32_t name)
{
    return name >= splits->point_count || splits->ends[name];
}

/* NULL if the edge is whole. */
static const struct split *split_of(const struct splits *splits, uint32_t a, uint32_t b)
{
    if (!splits->count || !may_be_end(splits, a) || !may_be_end(splits, b))
        return NULL;
    const struct split *split = slot_for(splits, edge_of(a, b));
    return split->edge ? split : NULL;
}

bool splits_touch(const struct splits *splits, const uint32_t names[3])
{
    return split_of(splits, names[0], names[1]) || split_of(splits, names[1], names[2])
           || split_of(splits, names[2], names[0]);
}

static void make_room(struct splits *splits)
{
    struct splits old = *splits;
    splits->slot_count = 4 * old.count + 64;
    splits->slots = allocate(splits->slot_count, sizeof *splits->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].edge)
            *slot_for(splits, old.slots[i].edge) = old.slots[i];
    free(old.slots);
}

static struct vertex between(struct vertex a, struct vertex b, double share, uint32_t name)
{
    return (struct vertex){a.barycentrics + share * (b.barycentrics - a.barycentrics), a.uv + share * (b.uv - a.uv),
                           plus_scaled(a.position, minus(b.position, a.position), share), name};
}

static struct vertex vertex_of(const struct split *split, struct vertex a, struct vertex b)
{
    return a.name < b.name ? between(a, b, split->share, split->name) : between(b, a, split->share, split->name);
}

/* An edge between two corners that were welded into one has no neighbour to tell. */
static struct vertex split_edge(struct splits *splits, struct vertex a, struct vertex b, double share)
{
    if (2 * splits->count >= splits->slot_count)
        make_room(splits);
    struct split split = {edge_of(a.name, b.name), a.name < b.name ? share : 1 - share,
                          splits->point_count + splits->new_count++};
    if (a.name != b.name) {
        *slot_for(splits, split.edge) = split;
        splits->count++;
        splits->ends[a.name < splits->point_count ? a.name : 0] = true;
        splits->ends[b.name < splits->point_count ? b.name : 0] = true;
    }
    return vertex_of(&split, a, b);
}

/* Adds an edge's start, and the vertices that it has been given. */
static void add_edge(struct polygon *polygon, const struct splits *splits, struct vertex a, struct vertex b)
{
    const struct split *split = split_of(splits, a.name, b.name);
    if (!split) {
        APPEND(polygon->vertices, polygon->count, a);
        return;
    }
    struct vertex middle = vertex_of(split, a, b);
    add_edge(polygon, splits, a, middle);
    add_edge(polygon, splits, middle, b);
}

/* Takes the polygon, and returns it with the vertices that its neighbours have made. */
static struct polygon brought_up_to_date(struct polygon old, const struct splits *splits)
{
    struct polygon polygon = {.triangle = old.triangle, .chart = old.chart};
    for (size_t i = 0; i < old.count; i++)
        add_edge(&polygon, splits, old.vertices[i], old.vertices[(i + 1) % old.count]);
    free(old.vertices);
    return polygon;
}

/* Bit 0 if it reaches below the knife, and bit 1 if above. */
static unsigned sides_reached(struct polygon polygon, const struct knife *knife)
{
    unsigned sides = 0;
    for (size_t i = 0; i < polygon.count; i++) {
        double height = knife_height(knife, polygon.vertices[i]);
        sides |= (height < -knife->snap) | (height > knife->snap) << 1;
    }
    return sides;
}

/* Vertices on the knife go with the first half, and with the second only where that starts and ends. */
void polygon_halve(struct polygon polygon, const struct knife *knife, struct splits *splits, struct polygon halves[2])
{
    halves[0] = halves[1] = (struct polygon){.triangle = polygon.triangle};
    unsigned sides = sides_reached(polygon, knife);
    if (sides != 3) {
        halves[sides / 2] = polygon;
        return;
    }
    polygon = brought_up_to_date(polygon, splits);
    for (size_t i = 0; i < polygon.count; i++) {
        struct vertex a = polygon.vertices[i], b = polygon.vertices[(i + 1) % polygon.count];
        double before = knife_height(knife, polygon.vertices[(i ? i : polygon.count) - 1]);
        double from = knife_height(knife, a), to = knife_height(knife, b);
        if (from <= knife->snap)
            APPEND(halves[0].vertices, halves[0].count, a);
        if (from >= -knife->snap && most(before, most(from, to)) > knife->snap)
            APPEND(halves[1].vertices, halves[1].count, a);
        if (least(from, to) < -knife->snap && most(from, to) > knife->snap) {
            struct vertex middle = split_edge(splits, a, b, from / (from - to));
            for (int side = 0; side < 2; side++)
                APPEND(halves[side].vertices, halves[side].count, middle);
        }
    }
    free(polygon.vertices);
}

/* A fan round the middle uses every vertex, those in a row too, and has no triangle without area. */
void polygon_to_pieces(struct polygon polygon, const struct splits *splits, struct charting *charting)
{
    polygon = brought_up_to_date(polygon, splits);
    struct vertex middle = {0};
    for (size_t i = 0; i < polygon.count; i++)
        middle = between(middle, polygon.vertices[i], 1.0 / (i + 1), NONE);
    for (size_t i = 0; i < (polygon.count > 3 ? polygon.count : polygon.count / 3); i++) {
        struct vertex corners[3] = {polygon.vertices[i], polygon.vertices[(i + 1) % polygon.count],
                                    polygon.count == 3 ? polygon.vertices[2] : middle};
        struct chart_triangle chart_triangle = {.triangle = polygon.triangle, .chart = polygon.chart};
        for (int k = 0; k < 3; k++) {
            chart_triangle.barycentrics[k] = point_rounded(corners[k].barycentrics);
            chart_triangle.uvs[k] = point_rounded(corners[k].uv);
        }
        APPEND(charting->triangles, charting->triangle_count, chart_triangle);
    }
    free(polygon.vertices);
}

/* Convex parts of a mesh's triangles, which are split in such a way that neighbours share their vertices. */
#pragma once

#include "coordinator/atlas/chart.h"

struct cut_vertex {
    point barycentrics, uv;
    vec3 position; /* in the flat scene, if the cuts depend on that */
    uint32_t id;   /* the same in all polygons that share the vertex */
};

struct cut_polygon {
    struct cut_vertex *vertices; /* owned */
    size_t count;
    uint32_t triangle, chart;
};

/* An open-addressing hash table of the edges that have been split so far. */
struct edge_splits {
    struct edge_split *slots; /* owned */
    size_t count, slot_count;
    bool *ends; /* owned; for each welded point, whether a split edge ends there, which saves most lookups */
    uint32_t point_count, new_count; /* New vertices get ids from `point_count` up. */
};

/* Returns whether any edge of the triangle with these vertices has been split. */
bool splits_touch(const struct edge_splits *splits, const uint32_t ids[3]);

/* Either a line in UV (`across` and `level`) or a plane in the scene (`origin` and `normal`). The unused pair is
 * zero. */
struct cut_plane {
    point across;
    double level;
    vec3 origin, normal;
    double snap; /* A vertex within this distance counts as on the plane. */
};

static inline double cut_plane_distance(const struct cut_plane *plane, struct cut_vertex vertex)
{
    return point_dot(vertex.uv, plane->across) - plane->level
           + dot3(minus(vertex.position, plane->origin), plane->normal);
}

/* Sets bit 0 if the polygon reaches below the plane, and bit 1 if it reaches above. */
unsigned polygon_sides_reached(struct cut_polygon polygon, const struct cut_plane *plane);

/* Both functions take ownership of the polygon. A half is empty if the polygon only touches that side of the
 * plane. */
void polygon_split(struct cut_polygon polygon, const struct cut_plane *plane, struct edge_splits *splits,
                   struct cut_polygon halves[2]);
void polygon_triangulate(struct cut_polygon polygon, const struct edge_splits *splits, struct chart_set *chart_set);

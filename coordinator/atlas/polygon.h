/* Convex parts of a shape's triangles, which are cut so that neighbours keep the same vertices. */
#pragma once

#include "coordinator/atlas/chart.h"

struct cut_vertex {
    point barycentrics, uv;
    vec3 position; /* in the flat scene, if there are walls to cut along */
    uint32_t id;   /* the same in all polygons that meet there */
};

struct cut_polygon {
    struct cut_vertex *vertices; /* owned */
    size_t count;
    uint32_t triangle, chart;
};

/* The edges that have been cut so far: an open hash table. */
struct edge_splits {
    struct edge_split *slots; /* owned */
    size_t count, slot_count;
    bool *ends; /* owned: for each of the surface's points, whether such an edge ends there. Saves most searches. */
    uint32_t point_count, new_count; /* new vertices are named after the points */
};

/* Whether any edge of the triangle with these vertices has been cut. */
bool splits_touch(const struct edge_splits *splits, const uint32_t ids[3]);

/* A line in UV, or a plane in the scene. The other's fields are zero. */
struct cut_plane {
    point across;
    double level;
    vec3 origin, normal;
    double snap; /* a vertex with no greater height is on it */
};

static inline double cut_plane_distance(const struct cut_plane *plane, struct cut_vertex vertex)
{
    return point_dot(vertex.uv, plane->across) - plane->level
           + dot3(minus(vertex.position, plane->origin), plane->normal);
}

/* Both take the polygon. A side of the knife that it only touches gets an empty half. */
void polygon_split(struct cut_polygon polygon, const struct cut_plane *plane, struct edge_splits *splits,
                   struct cut_polygon halves[2]);
void polygon_triangulate(struct cut_polygon polygon, const struct edge_splits *splits, struct chart_set *chart_set);

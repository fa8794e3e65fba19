/* Convex parts of a shape's triangles, which are cut so that neighbours keep the same vertices. */
#pragma once

#include "coordinator/atlas/chart.h"

struct vertex {
    point barycentrics, uv;
    vec3 position; /* in the flat scene, if there are walls to cut along */
    uint32_t name; /* the same in all polygons that meet there */
};

struct polygon {
    struct vertex *vertices; /* owned */
    size_t count;
    uint32_t triangle, chart;
};

/* The edges that have been cut so far: an open hash table. */
struct splits {
    struct split *slots; /* owned */
    size_t count, slot_count;
    bool *ends; /* owned: for each of the surface's points, whether such an edge ends there. Saves most searches. */
    uint32_t point_count, new_count; /* new vertices are named after the points */
};

/* Whether any edge of the triangle with these vertices has been cut. */
bool splits_touch(const struct splits *splits, const uint32_t names[3]);

/* A line in UV, or a plane in the scene. The other's fields are zero. */
struct knife {
    point across;
    double level;
    vec3 origin, normal;
    double snap; /* a vertex with no greater height is on it */
};

static inline double knife_height(const struct knife *knife, struct vertex vertex)
{
    return point_dot(vertex.uv, knife->across) - knife->level
           + dot3(minus(vertex.position, knife->origin), knife->normal);
}

/* Both take the polygon. A side of the knife that it only touches gets an empty half. */
void polygon_halve(struct polygon polygon, const struct knife *knife, struct splits *splits, struct polygon halves[2]);
void polygon_to_pieces(struct polygon polygon, const struct splits *splits, struct charting *charting);

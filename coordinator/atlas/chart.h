/* A mesh in flat parts that have no size or place on a page yet. */
#pragma once

#include "common/plane.h"
#include "coordinator/atlas/atlas.h"

/* Pieces that are packed as one. */
struct chart {
    uint32_t first_triangle, triangle_count;
    struct bounds2 bounds;
    double area;
};

struct chart_set {
    struct chart_triangle *triangles; /* owned; chart by chart, with triangles numbered over the whole shape */
    struct chart *charts;             /* owned */
    size_t triangle_count, chart_count;
    point unit; /* how long a step of 1 in u, and in v, is on the shape */
};

struct chart_triangle whole_chart_triangle(uint32_t triangle, uint32_t chart);
double chart_triangle_area(const struct chart_triangle *chart_triangle);

/* Sorts the pieces by their chart numbers, which are under `number_count`, and makes a chart of each that is used. */
void chart_set_gather(struct chart_set *chart_set, size_t number_count);
void chart_set_free(struct chart_set *chart_set);

/* How a box in UV lies on whole texels. */
struct texel_fit {
    uint32_t width, height;
    point low;   /* the UV of the first corner */
    point scale; /* texels to a step of 1 in u and in v */
};

/* Rounds the size that `scale` gives the box to whole texels, from 1 to `room`: the rest of a texel would be wasted. */
struct texel_fit texel_fit_of(struct bounds2 bounds, point scale, uint32_t max_side);

/* In texels from the box's corner. Edges stay a hair inside their texels, so that rounding never reaches the next. */
point texel_fit_apply(const struct texel_fit *fit, point uv);

/* The least and greatest x of a triangle between two heights; false if it has no part there. */
bool triangle_span(const point corners[3], double top, double bottom, double span[2]);

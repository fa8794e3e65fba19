/* Charts are the flattened parts of a mesh, before they have a size or a position on a page. */
#pragma once

#include "common/plane.h"
#include "coordinator/atlas/atlas.h"

/* Triangles that are packed as one unit. */
struct chart {
    uint32_t first_triangle, triangle_count;
    struct bounds2 bounds;
    double area;
    uint32_t number; /* that its triangles had before chart_set_gather */
};

struct chart_set {
    struct chart_triangle *triangles; /* owned; sorted by chart, with source triangles numbered over the whole mesh */
    struct chart *charts;             /* owned */
    size_t triangle_count, chart_count;
    point unit; /* the length on the mesh of a unit step in u, and in v */
};

struct chart_triangle whole_chart_triangle(uint32_t triangle, uint32_t chart);
double chart_triangle_area(const struct chart_triangle *chart_triangle);

/* Sorts the triangles by their chart numbers, which are below `number_count`, and makes a chart for each number that
 * is used. */
void chart_set_gather(struct chart_set *chart_set, size_t number_count);
void chart_set_free(struct chart_set *chart_set);

/* Maps a box in UV onto a whole number of texels. */
struct texel_fit {
    uint32_t width, height;
    point low;   /* the UV of the box's low corner */
    point scale; /* texels per unit of u and of v */
};

/* Rounds the size that `scale` gives the box to whole texels, from 1 to `max_side`, since the rest of a partly used
 * texel would be wasted. */
struct texel_fit texel_fit_of(struct bounds2 bounds, point scale, uint32_t max_side);

/* A chart that fits such a box takes all of it, and may share it with others. */
static inline bool texel_fit_is_small(const struct texel_fit *fit)
{
    return fit->width == 1 || fit->height == 1 || (fit->width == 2 && fit->height == 2);
}

/* Converts a UV to texels from the box's corner. The box's edges are inset slightly, so that rounding never moves
 * them into the next texel. */
point texel_fit_apply(const struct texel_fit *fit, point uv);

/* Gives the range of x that a triangle covers between two values of y. Returns false if it covers none. */
bool triangle_span(const point corners[3], double top, double bottom, double span[2]);

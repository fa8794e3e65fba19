/* The bounds and area of some triangles, in the space of the scene's file. */
#pragma once

#include <math.h>

struct triangle_bounds {
    double low[3], high[3], area;
};

static inline struct triangle_bounds triangle_bounds_empty(void)
{
    return (struct triangle_bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0};
}

static inline void triangle_bounds_add_point(struct triangle_bounds *extent, const double place[3])
{
    for (int axis = 0; axis < 3; axis++) {
        extent->low[axis] = place[axis] < extent->low[axis] ? place[axis] : extent->low[axis];
        extent->high[axis] = place[axis] > extent->high[axis] ? place[axis] : extent->high[axis];
    }
}

static inline void triangle_bounds_join(struct triangle_bounds *extent, const struct triangle_bounds *other)
{
    triangle_bounds_add_point(extent, other->low);
    triangle_bounds_add_point(extent, other->high);
    extent->area += other->area;
}

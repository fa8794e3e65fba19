/* The bounds and area of some triangles, in the space of the scene's file. */
#pragma once

#include <math.h>

struct extent {
    double low[3], high[3], area;
};

static inline struct extent extent_empty(void)
{
    return (struct extent){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0};
}

static inline void extent_add_point(struct extent *extent, const double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        extent->low[axis] = point[axis] < extent->low[axis] ? point[axis] : extent->low[axis];
        extent->high[axis] = point[axis] > extent->high[axis] ? point[axis] : extent->high[axis];
    }
}

static inline void extent_join(struct extent *extent, const struct extent *other)
{
    extent_add_point(extent, other->low);
    extent_add_point(extent, other->high);
    extent->area += other->area;
}

/* Axis-aligned bounding boxes. */
#pragma once

#include "kernels/vector.h"

struct box {
    vec3 low, high;
};

static inline struct box box_empty(void)
{
    return (struct box){splat(INFINITY), splat(-INFINITY)};
}

static inline struct box box_joined(struct box a, struct box b)
{
    return (struct box){min3(a.low, b.low), max3(a.high, b.high)};
}

static inline struct box box_widened(struct box box, float margin)
{
    return (struct box){minus(box.low, splat(margin)), plus(box.high, splat(margin))};
}

static inline bool box_contains(struct box box, vec3 position)
{
    return largest(max3(minus(box.low, position), minus(position, box.high))) <= 0;
}

static inline bool boxes_overlap(struct box a, struct box b)
{
    return largest(max3(minus(a.low, b.high), minus(b.low, a.high))) <= 0;
}

/* The bounds of three points, widened by a margin. */
static inline struct box box_around(vec3 a, vec3 b, vec3 c, float margin)
{
    return box_widened((struct box){min3(a, min3(b, c)), max3(a, max3(b, c))}, margin);
}

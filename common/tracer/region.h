/* A region has copies of the triangles that reach into a small oriented box, packed into leaves of its own. A ray that
 * lies within the box needs no traversal: it is tested against those leaves alone, and often there are none. The hits
 * are those of a traversal. */
#pragma once

#include "common/box.h"
#include "common/tracer/triangle8.h"

enum { MOST_REGION_LEAVES = 31, MOST_REGION_TRIANGLES = MOST_REGION_LEAVES * LARGEST_LEAF };

struct oriented_box {
    vec3 origin;
    struct frame frame;
    struct box box; /* in the frame's coordinates, from the origin */
};

/* The bounds of each triangle of a leaf, in the coordinates of an oriented box. */
struct leaf_boxes {
    _Alignas(32) float low[3][LARGEST_LEAF], high[3][LARGEST_LEAF];
};

struct region {
    struct triangle8 leaf8s[MOST_REGION_LEAVES];
    struct leaf_boxes boxes[MOST_REGION_LEAVES];
    uint32_t slots[MOST_REGION_TRIANGLES]; /* where each triangle is in the BVH: its leaf times LARGEST_LEAF, plus its
                                              lane */
    uint32_t count;                        /* of triangles */
    struct oriented_box bounds;
};

INLINE vec3 to_frame(const struct frame *frame, vec3 direction)
{
    return (vec3){dot3(direction, frame->x), dot3(direction, frame->y), dot3(direction, frame->z)};
}

/* A region lists the BVH's leaves that reach into a small oriented box. A ray that lies within the box needs no
 * traversal: it is tested against those leaves alone, and often there are none. The hits are those of a traversal. */
#pragma once

#include "common/box.h"
#include "common/bvh/binary_bvh.h"

enum { MOST_REGION_LEAVES = 48 };

struct oriented_box {
    vec3 origin;
    struct frame frame;
    struct box box; /* in the frame's coordinates, from the origin */
};

struct region {
    struct oriented_box bounds;
    uint32_t count;
    uint32_t leaves[MOST_REGION_LEAVES + 1];
    struct leaf_boxes {
        _Alignas(32) float low[3][LARGEST_LEAF], high[3][LARGEST_LEAF];
    } boxes[MOST_REGION_LEAVES + 1]; /* of each leaf's triangles, in the coordinates of `bounds` */
};

INLINE vec3 to_frame(const struct frame *frame, vec3 direction)
{
    return (vec3){dot3(direction, frame->x), dot3(direction, frame->y), dot3(direction, frame->z)};
}

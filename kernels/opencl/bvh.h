/* The layout of the BVH on an OpenCL device. It is binary, and each node holds the boxes of both its children.
 * worker/opencl/bvh.c builds it, and bvh_traversal.h traverses it. */
#pragma once

#include "kernels/vector.h"

/* A link that is 0 or more is the index of an interior node. One below LINK_NOWHERE stands for a slot in the array of
 * leaf triangles, and its leaf runs from there to the triangle that has LEAF_LAST. */
enum { LINK_NOWHERE = -1, BVH_MAX_DEPTH = 64 };

INLINE int32_t link_to_leaf(uint32_t slot)
{
    return -2 - (int32_t)slot;
}

INLINE uint32_t leaf_slot(int32_t link)
{
    return (uint32_t)(-2 - link);
}

struct ALIGNED(16) exact_node {
    vec4 x, y, z; /* low and high of the first child, then of the second */
    int32_t links[4];
};

/* A quantised node is two of these, and takes half the loads of an exact one. It is used where a grid over the scene is
 * fine enough. Each word holds the two bounds on one axis, with the low one in the low half. A bound is the top 16 bits
 * of the mantissa of a float in [GRID_START, GRID_END). */
struct ALIGNED(16) grid_child {
    uint32_t x, y, z;
    int32_t link;
};

#define GRID_START 32768.0f
#define GRID_END 65536.0f
#define GRID_START_BITS 0x47000000u
#define GRID_SHIFT 7

enum leaf_flag {
    LEAF_LAST = 1,
    LEAF_PASSABLE = 2, /* The triangle needs the any-hit test, since some rays pass through it. */

    /* The slot is a leaf of its own, and has no triangle. `triangle` is an instance's index, and `tie_key` the link to
     * its prototype's BVH. Or they are NONE and unused, in the slot that takes a ray back to world space. */
    LEAF_INSTANCE = 4,
};

enum { LEAVING_SLOT = 0 }; /* that slot, in a scene with instances */

struct ALIGNED(16) leaf_triangle {
    vec3 a;
    uint32_t triangle;
    vec3 b;
    uint32_t flags;
    vec3 c;
    uint32_t tie_key; /* the bits of a union tie_key */
};

struct bvh_summary {
    int32_t root;
    int32_t translucent_root; /* of a second BVH, of the translucent triangles. It has no spatial splits, so a ray hits
                                 each triangle once. */
    vec3 grid_origin;         /* the point at GRID_START */
    float grid_scale;         /* grid units in one unit of the scene */
};

/* The bounding volume hierarchy of the OpenCL back end: binary, with both children's boxes in a node. */
#pragma once

#include "kernels/vector.h"

/* A link is a node's index, or LINK_NOWHERE, or below that the first of a run of leaf triangles. */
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

/* Where a grid over the scene is fine enough, a node takes half the loads: it is two of these. A bound is the top 16
 * bits of the mantissa of a float in [GRID_START, GRID_END); the low one is in the low half. */
struct ALIGNED(16) grid_child {
    uint32_t x, y, z;
    int32_t link;
};

#define GRID_START 32768.0f
#define GRID_END 65536.0f
#define GRID_START_BITS 0x47000000u
#define GRID_SHIFT 7

enum { LEAF_LAST = 1, LEAF_PASSABLE = 2 };

struct ALIGNED(16) leaf_triangle {
    vec3 a;
    uint32_t triangle;
    vec3 b;
    uint32_t flags;
    vec3 c;
    uint32_t unused;
};

struct bvh_summary {
    int32_t root;
    int32_t translucent_root; /* of a second tree with no spatial splits, where a ray meets each triangle once */
    vec3 grid_origin;         /* the point at GRID_START */
    float grid_scale;         /* grid units to the scene's */
};

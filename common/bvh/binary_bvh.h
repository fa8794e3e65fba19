/* A binary tree over triangles as Embree's builder hands it over, from which each back end writes its own. It is the
 * same on any number of threads. */
#pragma once

#include "common/box.h"
#include "common/embree.h"
#include "kernels/scene.h"

enum { LARGEST_LEAF = 8 };

/* A box is wider than its triangle by this share of the largest coordinate. That is enough for the rounding of both
 * their tests, so no box turns away a ray that its triangle would take. Rays' origins need as much again. */
#define BOX_PADDING 0x1p-20f

struct binary_bvh_node {
    uint32_t triangle_count; /* 0: a fork */
};

struct binary_bvh_interior {
    struct binary_bvh_node node;
    struct binary_bvh_node *children[2];
    struct box boxes[2];
};

struct binary_bvh_leaf {
    struct binary_bvh_node node;
    uint32_t triangles[]; /* rising */
};

typedef bool surface_filter(const struct scene *scene, const struct surface *surface);
surface_filter surface_casts, surface_attenuates;

struct binary_bvh_options {
    const struct scene *scene;
    surface_filter *takes;
    float growth;    /* 0 to 1: the share of triangles that splits in space may add. They make a better tree, more
                      * slowly, in which a ray may meet a triangle twice. */
    uint32_t lanes;  /* triangles that are tested at once */
    float test_cost; /* beside a node's */
};

struct binary_bvh {
    RTCBVH memory;
    const struct binary_bvh_node *root; /* NULL for no triangles, or after a failure that embree_check reports */
    struct box box;
};

struct binary_bvh binary_bvh_build(RTCDevice device, struct binary_bvh_options options);
void binary_bvh_free(struct binary_bvh *binary);

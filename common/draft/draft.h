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

struct draft_node {
    uint32_t triangle_count; /* 0: a fork */
};

struct draft_fork {
    struct draft_node node;
    struct draft_node *children[2];
    struct box boxes[2];
};

struct draft_leaf {
    struct draft_node node;
    uint32_t triangles[]; /* rising */
};

typedef bool surface_choice(const struct scene *scene, const struct surface *surface);
surface_choice surface_casts, surface_tints;

struct draft_recipe {
    const struct scene *scene;
    surface_choice *takes;
    float growth;    /* 0 to 1: the share of triangles that splits in space may add. They make a better tree, more
                      * slowly, in which a ray may meet a triangle twice. */
    uint32_t lanes;  /* triangles that are tested at once */
    float test_cost; /* beside a node's */
};

struct draft {
    RTCBVH memory;
    const struct draft_node *root; /* NULL for no triangles, or after a failure that embree_check reports */
    struct box box;
};

struct draft draft_build(RTCDevice device, struct draft_recipe recipe);
void draft_free(struct draft *draft);

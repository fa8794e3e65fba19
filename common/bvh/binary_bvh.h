/* A binary BVH from Embree's SAH builder, with optional spatial splits. Each back end converts it to its own layout. It
 * is the same on any number of threads. */
#pragma once

#include "common/box.h"
#include "common/embree.h"
#include "kernels/scene.h"

enum { LARGEST_LEAF = 8 };

/* A box is wider than its triangle by this share of the triangle's largest coordinate M, so that no box test rejects a
 * ray that the triangle test would accept. With u = 2^-24, the slab test's reciprocal, product and difference move a
 * plane by about 5 u (M + |origin|). The triangle test's projection moves a vertex by as much, its slack adds 4 u M,
 * and the padded bound rounds by u M. That is 15 u M + 10 u |origin|, to first order. This pads by 16 u M, and each
 * back end pads by 16 u |origin| more. */
#define BOX_PADDING 0x1p-20f

struct binary_bvh_node {
    uint32_t triangle_count; /* 0 for an interior node */
};

struct binary_bvh_interior {
    struct binary_bvh_node node;
    struct binary_bvh_node *children[2];
    struct box boxes[2];
};

struct binary_bvh_leaf {
    struct binary_bvh_node node;
    uint32_t triangles[]; /* in ascending order */
};

typedef bool surface_filter(const struct scene *scene, const struct surface *surface);
surface_filter surface_casts, surface_attenuates, surface_is_any;

struct binary_bvh_options {
    const struct scene *scene;
    surface_filter *takes;
    float growth; /* 0 to 1: the share of triangles that spatial splits may add. They make a better BVH, more slowly, in
                     which a ray may hit a triangle twice. */
    uint32_t lanes;  /* triangles that are tested at once */
    float test_cost; /* the SAH cost of a triangle test, relative to a node's */
};

/* Whether tracing will save more time than spatial splits take, if that needs so many paths for each triangle. */
static inline bool spatial_splits_pay(const struct scene *scene, float break_even)
{
    float triangles = (float)(scene->triangle_count + scene->prototype_triangle_count);
    return scene->forecast.paths == 0 || scene->forecast.paths > break_even * triangles;
}

struct binary_bvh {
    RTCBVH memory;
    const struct binary_bvh_node *root; /* NULL for no triangles, or after a failure that embree_check reports */
    struct box box;
};

struct binary_bvh binary_bvh_build(RTCDevice device, struct binary_bvh_options options);

/* The top level of a two-level BVH: its leaves list instances in place of triangles, one each. */
struct binary_bvh binary_bvh_build_over_instances(RTCDevice device, struct binary_bvh_options options);
void binary_bvh_free(struct binary_bvh *binary);

/* Whether a BVH with these options has the instance. */
bool binary_bvh_takes_instance(struct binary_bvh_options options, uint32_t instance);

/* Returns, for the caller to free, the largest instance_padding among each prototype's instances in such a BVH. It is
 * 0 for a prototype that has none there. */
float *binary_bvh_prototype_paddings(struct binary_bvh_options options, float farthest);

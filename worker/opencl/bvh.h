/* Builds the BVHs that a device traverses, in the layout of kernels/opencl/bvh.h. They come from Embree's SAH builder,
 * and are the same on any number of threads. */
#pragma once

#include "common/memory.h"
#include "kernels/opencl/bvh.h"
#include "kernels/scene.h"

struct device_bvh {
    struct bvh_summary summary;
    bool quantised;
    struct bytes nodes;           /* owned; pairs of struct grid_child if quantised, else struct exact_node */
    struct leaf_triangle *leaves; /* owned */
    size_t leaf_count;
};

/* Each fills a zeroed BVH, which must be freed whatever they return. The first quantises the nodes if that pays. */
bool device_bvh_build(const struct scene *scene, struct device_bvh *bvh, struct error *error);
bool device_bvh_build_exact(const struct scene *scene, struct device_bvh *bvh, struct error *error);
void device_bvh_free(struct device_bvh *bvh);

/* Turns exact nodes into grid nodes. */
void device_bvh_quantise(const struct scene *scene, struct device_bvh *bvh);

/* Whether the grid is fine enough for the scene's detail, and the scene has no instances. It needs no BVH, so kernels
 * can be compiled beside that. */
bool device_bvh_suits_grid(const struct scene *scene);

bool device_splits_pay(const struct scene *scene);

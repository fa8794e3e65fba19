/* Builds the device's trees with Embree's builder. They are the same on any number of threads. */
#pragma once

#include "common/memory.h"
#include "kernels/opencl/bvh.h"
#include "kernels/scene.h"

struct device_bvh {
    struct bvh_summary summary;
    bool quantised;
    struct bytes nodes; /* pairs of grid children if quantised, else exact nodes */
    struct leaf_triangle *leaves;
    size_t leaf_count;
};

bool device_bvh_build(const struct scene *scene, struct device_bvh *bvh, struct error *error);
void device_bvh_free(struct device_bvh *bvh);

/* Turns exact nodes into grid nodes, if a grid over the scene is fine enough for its detail. */
void device_bvh_try_quantise(const struct scene *scene, struct device_bvh *bvh);

/* The CPU's BVHs that are in use in this process. The pilot, the occluders and a short bake's tracer all ask for the
 * same one, which is built once. */
#pragma once

#include "common/tracer/embree_bvh.h"

/* Returns a BVH of the triangles that `options` takes, for rays that start within the scene. If another thread is
 * building it, this waits. The result does not point into the scene. NULL on failure. */
const struct embree_bvh *shared_bvh_acquire(struct binary_bvh_options options, struct error *error);

/* Also accepts NULL. */
void shared_bvh_release(const struct embree_bvh *bvh);

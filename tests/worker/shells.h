/* Closed meshes that are hard on a ray tracer, in scenes that get either kind of the device's nodes. */
#pragma once

#include "tests/worker/harness.h"
#include "worker/opencl/bvh.h"

enum nodes { GRID_NODES, EXACT_NODES, INSTANCE_NODES };

struct shell {
    uint32_t rings, segments; /* far more of one than of the other makes slivers */
    vec3 radii;
    float distance;  /* from the scene's origin */
    bool splintered; /* each triangle is cut in three, of which one is a sliver with no short edge */
};

/* An ellipsoid, turned off every axis, that faces inwards and is the scene's first surface. A probe is off its middle.
 * The sky is bright. For exact nodes, a huge ground lies below. */
struct rig *rig_shell(struct shell shell, enum nodes nodes);

/* The same shell as the first of many instances, each of which is mirrored, stretched and turned. */
struct rig *rig_instanced_shell(struct shell shell);

/* The tree that a device gets, which must have that kind of nodes. */
const struct device_bvh *tree_of(const struct scene *scene, enum nodes nodes);

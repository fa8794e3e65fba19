/* A world as it resides on one device: its buffers, and the kernels compiled for it. */
#pragma once

#include "kernels/world.h"
#include "worker/opencl/device.h"
#include "worker/opencl/tree.h"

#define AS_BUFFER(type, name, count) \
    cl_mem name;                     \
    uint64_t name##_hash; /* of what it holds */

struct residence {
    struct device device;
    cl_context context;
    cl_command_queue only_queue; /* of a device that is no GPU */
    cl_program program;
    char *flags; /* that the program was compiled with */
    struct tree_summary tree;
    bool on_grid;
    cl_mem tree_nodes, tree_leaves;
    SCENE_ARRAYS(AS_BUFFER)
    GUIDE_ARRAYS(AS_BUFFER)
    LIGHTING_ARRAYS(AS_BUFFER)
};

bool residence_open(struct residence *residence, struct device device, struct error *error);

/* A queue for a stream, which releases it. */
cl_command_queue residence_queue(const struct residence *residence, cl_int *code);

bool residence_load_tree(struct residence *residence, const struct tree *tree, struct error *error);

/* Uploads what has changed, and builds the kernels for it. The BVH must be loaded. */
bool residence_load(struct residence *residence, const struct world *world, struct error *error);

/* Sets a kernel's parameters from `first`, which is tree_nodes, on. */
cl_int residence_bind(const struct residence *residence, const struct world *world, cl_kernel kernel, cl_uint first);
void residence_free(struct residence *residence);

/* Releases `*buffer` if there is one, and makes another in its place, a copy of `data` unless that is NULL. */
bool replace_buffer(const struct residence *residence, cl_mem *buffer, const void *data, size_t size,
                    struct error *error);
void release_buffer(cl_mem *buffer);

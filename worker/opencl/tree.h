/* Builds the device's trees with Embree's builder. They are the same on any number of threads. */
#pragma once

#include "common/memory.h"
#include "kernels/scene.h"
#include "kernels/tree.h"

struct tree {
    struct tree_summary summary;
    bool on_grid;
    struct bytes nodes; /* pairs of grid children if on_grid, else exact nodes */
    struct leaf_triangle *leaves;
    size_t leaf_count;
};

bool tree_build(const struct scene *scene, struct tree *tree, struct error *error);
void tree_free(struct tree *tree);

/* Turns exact nodes into grid nodes, if a grid over the scene is fine enough for its detail. */
void tree_try_grid(const struct scene *scene, struct tree *tree);

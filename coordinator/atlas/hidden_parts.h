/* A large triangle is often hidden only in part, as the ground is under buildings. Such a triangle gets a k-d tree over
 * its chart's UVs, whose leaves are hidden or open. The tree does not depend on the density. */
#pragma once

#include "coordinator/atlas/welded_mesh.h"

enum { LEAF_OPEN = NONE, LEAF_HIDDEN = NONE - 1 };

/* It divides its space at the line on which dot(uv, across) equals `level`. */
struct hiding_node {
    point across;
    double level;
    uint32_t children[2]; /* below the line and above it; each is a node's index, or a LEAF_ */
};

struct hidden_parts {
    uint32_t *roots;           /* owned; for each of the mesh's `generated.triangles`, as a child of a node */
    struct hiding_node *nodes; /* owned */
    uint32_t node_count;
};

/* Sets `hidden_parts` in the meshes that have any and a single object, and updates their `hidden_charts`. */
void meshes_find_hidden_parts(struct welded_meshes *meshes, const struct model *model,
                              const struct occluders *occluders, double density);
void hidden_parts_free(struct hidden_parts *parts);

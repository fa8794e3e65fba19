/* A plain BVH over a list of boxes, with median splits, for lookups that would otherwise try every item. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct aabb {
    double low[3], high[3];
};

/* Nodes are in depth-first order, so an inner node's children are the next node, and the one at that node's `end`. */
struct box_node {
    struct aabb box;
    uint32_t least_item, greatest_item; /* under it; equal in a leaf */
    uint32_t end;                       /* the first node that is not under it */
};

struct box_tree {
    struct box_node *nodes; /* owned; released with free */
    size_t count;
};

/* `leaves` have their box and their item, which must differ from the others'. They are left in another order. */
struct box_tree box_tree_build(struct box_node *leaves, size_t count);

static inline struct box_node box_leaf(struct aabb box, uint32_t item)
{
    return (struct box_node){box, item, item, 0};
}

/* Finds the next item whose box touches this one. The cursor starts at 0. False when there are no more. */
bool box_tree_next(const struct box_tree *tree, const struct aabb *box, size_t *cursor, uint32_t *item);

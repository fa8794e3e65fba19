/* Finds which of many boxes touch another. */
#pragma once

#include <stddef.h>

#include "common/box.h"

enum { BOX_BVH_LEAF_ITEMS = 4 };

/* A binary tree over items that lie along a curve which keeps neighbours together. */
struct box_bvh {
    struct box (*box_of)(const void *items, uint32_t item);
    const void *items;
    uint32_t *order;   /* owned */
    struct box *boxes; /* owned: node n has children 2n and 2n + 1 */
    size_t count, leaf_count;
};

/* The items must outlive it. */
struct box_bvh box_bvh_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t));
void box_bvh_free(struct box_bvh *bvh);

/* Visits the items that touch the box until a visit returns true, and says whether one did. */
bool box_bvh_search(const struct box_bvh *bvh, struct box box, bool (*visit)(void *context, uint32_t item),
                    void *context);

/* A nearest-neighbour search. It visits items, roughly the nearest first, and skips those that are farther from `box`
 * than the best so far. `visit` returns the squared distance of that best item. Items at an equal distance are visited.
 */
void box_bvh_search_nearest(const struct box_bvh *bvh, struct box box, double (*visit)(void *context, uint32_t item),
                            void *context);

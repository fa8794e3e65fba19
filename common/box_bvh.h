/* A BVH over axis-aligned boxes, for overlap and nearest-neighbour queries. Rays use the tracer's BVH instead. */
#pragma once

#include <stddef.h>

#include "common/box.h"

enum { BOX_BVH_LEAF_ITEMS = 4 };

/* A linear BVH: the items are sorted by Morton code, and a complete binary tree is laid over them. */
struct box_bvh {
    uint32_t *order;        /* owned; the items in Morton order, a few to each leaf */
    struct box *item_boxes; /* owned; in that order */
    struct box *boxes;      /* owned; the root is node 1, and node n has the children 2n and 2n + 1 */
    size_t count, leaf_count;
};

/* `box_of` returns the bounds of one of the items, and is called from all threads. */
struct box_bvh box_bvh_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t));
void box_bvh_free(struct box_bvh *bvh);

/* Visits the items that overlap `box`, in Morton order, until `visit` returns true. Returns whether it did. */
bool box_bvh_search(const struct box_bvh *bvh, struct box box, bool (*visit)(void *context, uint32_t item),
                    void *context);

/* Whether any item overlaps `box`. */
bool box_bvh_overlaps(const struct box_bvh *bvh, struct box box);

/* Does what box_bvh_search does for the box of the item at `place` in `order`, and for the items after it. A call for
 * each place finds each pair that overlaps once. */
bool box_bvh_search_later(const struct box_bvh *bvh, size_t place, bool (*visit)(void *context, uint32_t item),
                          void *context);

/* A nearest-neighbour search. It visits items, roughly the nearest first, and skips those that are farther from `box`
 * than the best so far. `visit` returns the squared distance of that best item. Items at an equal distance are visited.
 */
void box_bvh_search_nearest(const struct box_bvh *bvh, struct box box, double (*visit)(void *context, uint32_t item),
                            void *context);

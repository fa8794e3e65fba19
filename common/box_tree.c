#include "common/box_tree.h"

#include <math.h>

#include "common/memory.h"

static double centre(const struct box_node *node, int axis)
{
    return node->box.low[axis] / 2 + node->box.high[axis] / 2;
}

/* Ties go by item, so that boxes in one place are split into ranges of items. */
static int compare_along(const void *left, const void *right, void *axis)
{
    const struct box_node *a = left, *b = right;
    double step = centre(a, *(int *)axis) - centre(b, *(int *)axis);
    return step < 0 ? -1 : step > 0 ? 1 : (a->least_item > b->least_item) - (a->least_item < b->least_item);
}

/* The axis along which the centres are farthest apart. */
static int widest_axis(const struct box_node *leaves, size_t count)
{
    double widest = 0;
    int best = 0;
    for (int axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            low = fmin(low, centre(&leaves[i], axis));
            high = fmax(high, centre(&leaves[i], axis));
        }
        best = high - low > widest ? axis : best;
        widest = fmax(widest, high - low);
    }
    return best;
}

static const struct box_node *add_subtree(struct box_tree *tree, struct box_node *leaves, size_t count)
{
    struct box_node *node = &tree->nodes[tree->count++];
    *node = *leaves;
    if (count > 1) {
        int split = widest_axis(leaves, count);
        qsort_r(leaves, count, sizeof *leaves, compare_along, &split);
        const struct box_node *a = add_subtree(tree, leaves, count / 2);
        const struct box_node *b = add_subtree(tree, leaves + count / 2, count - count / 2);
        for (int axis = 0; axis < 3; axis++) {
            node->box.low[axis] = fmin(a->box.low[axis], b->box.low[axis]);
            node->box.high[axis] = fmax(a->box.high[axis], b->box.high[axis]);
        }
        node->least_item = a->least_item < b->least_item ? a->least_item : b->least_item;
        node->greatest_item = a->greatest_item > b->greatest_item ? a->greatest_item : b->greatest_item;
    }
    node->end = tree->count;
    return node;
}

struct box_tree box_tree_build(struct box_node *leaves, size_t count)
{
    struct box_tree tree = {allocate(2 * count, sizeof *tree.nodes), 0};
    if (count)
        add_subtree(&tree, leaves, count);
    return tree;
}

static bool touch(const struct aabb *a, const struct aabb *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->low[axis] > b->high[axis] || b->low[axis] > a->high[axis])
            return false;
    return true;
}

bool box_tree_next(const struct box_tree *tree, const struct aabb *box, size_t *cursor, uint32_t *item)
{
    while (*cursor < tree->count) {
        const struct box_node *node = &tree->nodes[*cursor];
        bool touched = touch(&node->box, box);
        *cursor = touched ? *cursor + 1 : node->end;
        if (touched && node->least_item == node->greatest_item) {
            *item = node->least_item;
            return true;
        }
    }
    return false;
}

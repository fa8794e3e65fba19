#include "coordinator/survey/boxes.h"

#include "common/memory.h"

enum { LEAF_ITEMS = 4, AXIS_BITS = 16, DIGIT_BITS = 12, DIGITS = 1 << DIGIT_BITS };

/* Puts two zeros before each of 16 bits. */
static uint64_t spread(uint64_t bits)
{
    bits = (bits | bits << 16) & 0x0000ff0000ff;
    bits = (bits | bits << 8) & 0x00f00f00f00f;
    bits = (bits | bits << 4) & 0x0c30c30c30c3;
    return (bits | bits << 2) & 0x249249249249;
}

static uint64_t morton_code(struct box box, struct box bounds)
{
    vec3 middle = minus(scaled(plus(box.low, box.high), 0.5f), bounds.low);
    float side = largest(minus(bounds.high, bounds.low));
    uint64_t code = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        float share = component(middle, axis) / side;
        code |= spread(share > 0 && share < 1 ? (uint64_t)(share * (1 << AXIS_BITS)) : 0) << axis;
    }
    return code;
}

/* A stable sort by one digit of the items' codes. */
static void sort_by_digit(struct box_tree *tree, const uint64_t *codes, int shift)
{
    uint32_t starts[DIGITS + 1] = {0}, *sorted = allocate(tree->count, sizeof *sorted);
    for (size_t i = 0; i < tree->count; i++)
        starts[(codes[i] >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < tree->count; i++)
        sorted[starts[(codes[tree->order[i]] >> shift) % DIGITS]++] = tree->order[i];
    free(tree->order);
    tree->order = sorted;
}

static void order_items(struct box_tree *tree)
{
    struct box bounds = box_empty();
    for (uint32_t i = 0; i < tree->count; i++)
        bounds = box_joined(bounds, tree->box_of(tree->items, i));
    uint64_t *codes = allocate(tree->count, sizeof *codes);
    tree->order = allocate(tree->count, sizeof *tree->order);
    for (uint32_t i = 0; i < tree->count; i++) {
        codes[i] = morton_code(tree->box_of(tree->items, i), bounds);
        tree->order[i] = i;
    }
    for (int shift = 0; shift < 3 * AXIS_BITS; shift += DIGIT_BITS)
        sort_by_digit(tree, codes, shift);
    free(codes);
}

struct box_tree box_tree_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t))
{
    struct box_tree tree = {.box_of = box_of, .items = items, .count = count, .leaf_count = 1};
    order_items(&tree);
    while (tree.leaf_count * LEAF_ITEMS < count)
        tree.leaf_count *= 2;
    tree.boxes = allocate(2 * tree.leaf_count, sizeof *tree.boxes);
    for (size_t leaf = 0; leaf < tree.leaf_count; leaf++) {
        struct box box = box_empty();
        for (size_t i = leaf * LEAF_ITEMS; i < (leaf + 1) * LEAF_ITEMS && i < count; i++)
            box = box_joined(box, box_of(items, tree.order[i]));
        tree.boxes[tree.leaf_count + leaf] = box;
    }
    for (size_t node = tree.leaf_count; --node;)
        tree.boxes[node] = box_joined(tree.boxes[2 * node], tree.boxes[2 * node + 1]);
    return tree;
}

void box_tree_free(struct box_tree *tree)
{
    free(tree->order);
    free(tree->boxes);
    *tree = (struct box_tree){0};
}

static inline bool touch(struct box a, struct box b)
{
    return largest(max3(minus(a.low, b.high), minus(b.low, a.high))) <= 0;
}

bool box_tree_search(const struct box_tree *tree, struct box box, bool (*visit)(void *context, uint32_t item),
                     void *context)
{
    for (size_t node = 1;;) {
        bool touched = touch(box, tree->boxes[node]);
        if (touched && node < tree->leaf_count) {
            node *= 2;
            continue;
        }
        size_t first = (node - tree->leaf_count) * LEAF_ITEMS;
        for (size_t i = first; touched && i < first + LEAF_ITEMS && i < tree->count; i++)
            if (touch(box, tree->box_of(tree->items, tree->order[i])) && visit(context, tree->order[i]))
                return true;
        node = (node + 1) >> __builtin_ctzll(node + 1); /* the next right-hand child, here or higher up */
        if (node == 1)
            return false;
    }
}

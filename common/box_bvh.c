#include "common/box_bvh.h"

#include "common/memory.h"

enum { LEAF_ITEMS = 4, AXIS_BITS = 16, DIGIT_BITS = 12, DIGITS = 1 << DIGIT_BITS };

/* Puts two zeros before each of 16 bits. */
static uint64_t spread_bits(uint64_t bits)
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
        code |= spread_bits(share > 0 && share < 1 ? (uint64_t)(share * (1 << AXIS_BITS)) : 0) << axis;
    }
    return code;
}

/* A stable sort by one digit of the items' codes. */
static void sort_by_digit(struct box_bvh *bvh, const uint64_t *codes, int shift)
{
    uint32_t starts[DIGITS + 1] = {0}, *sorted = allocate(bvh->count, sizeof *sorted);
    for (size_t i = 0; i < bvh->count; i++)
        starts[(codes[i] >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < bvh->count; i++)
        sorted[starts[(codes[bvh->order[i]] >> shift) % DIGITS]++] = bvh->order[i];
    free(bvh->order);
    bvh->order = sorted;
}

static void order_items(struct box_bvh *bvh)
{
    struct box bounds = box_empty();
    for (uint32_t i = 0; i < bvh->count; i++)
        bounds = box_joined(bounds, bvh->box_of(bvh->items, i));
    uint64_t *codes = allocate(bvh->count, sizeof *codes);
    bvh->order = allocate(bvh->count, sizeof *bvh->order);
    for (uint32_t i = 0; i < bvh->count; i++) {
        codes[i] = morton_code(bvh->box_of(bvh->items, i), bounds);
        bvh->order[i] = i;
    }
    for (int shift = 0; shift < 3 * AXIS_BITS; shift += DIGIT_BITS)
        sort_by_digit(bvh, codes, shift);
    free(codes);
}

struct box_bvh box_bvh_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t))
{
    struct box_bvh bvh = {.box_of = box_of, .items = items, .count = count, .leaf_count = 1};
    order_items(&bvh);
    while (bvh.leaf_count * LEAF_ITEMS < count)
        bvh.leaf_count *= 2;
    bvh.boxes = allocate(2 * bvh.leaf_count, sizeof *bvh.boxes);
    for (size_t leaf = 0; leaf < bvh.leaf_count; leaf++) {
        struct box box = box_empty();
        for (size_t i = leaf * LEAF_ITEMS; i < (leaf + 1) * LEAF_ITEMS && i < count; i++)
            box = box_joined(box, box_of(items, bvh.order[i]));
        bvh.boxes[bvh.leaf_count + leaf] = box;
    }
    for (size_t node = bvh.leaf_count; --node;)
        bvh.boxes[node] = box_joined(bvh.boxes[2 * node], bvh.boxes[2 * node + 1]);
    return bvh;
}

void box_bvh_free(struct box_bvh *bvh)
{
    free(bvh->order);
    free(bvh->boxes);
    *bvh = (struct box_bvh){0};
}

static inline bool overlap(struct box a, struct box b)
{
    return largest(max3(minus(a.low, b.high), minus(b.low, a.high))) <= 0;
}

bool box_bvh_search(const struct box_bvh *bvh, struct box box, bool (*visit)(void *context, uint32_t item),
                    void *context)
{
    for (size_t node = 1;;) {
        bool overlaps = overlap(box, bvh->boxes[node]);
        if (overlaps && node < bvh->leaf_count) {
            node *= 2;
            continue;
        }
        size_t first = (node - bvh->leaf_count) * LEAF_ITEMS;
        for (size_t i = first; overlaps && i < first + LEAF_ITEMS && i < bvh->count; i++)
            if (overlap(box, bvh->box_of(bvh->items, bvh->order[i])) && visit(context, bvh->order[i]))
                return true;
        node = (node + 1) >> __builtin_ctzll(node + 1); /* the next right-hand child, here or higher up */
        if (node == 1)
            return false;
    }
}

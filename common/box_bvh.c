#include "common/box_bvh.h"

#include <assert.h>

#include "common/memory.h"

enum { AXIS_BITS = 16, DIGIT_BITS = 12, DIGITS = 1 << DIGIT_BITS };

/* Inserts two zero bits before each of the low 16 bits, so that three axes can be interleaved. */
static uint64_t spread_bits(uint64_t bits)
{
    bits = (bits | bits << 16) & 0x0000ff0000ff;
    bits = (bits | bits << 8) & 0x00f00f00f00f;
    bits = (bits | bits << 4) & 0x0c30c30c30c3;
    return (bits | bits << 2) & 0x249249249249;
}

static vec3 centroid(struct box box)
{
    return plus(scaled(box.low, 0.5f), scaled(box.high, 0.5f));
}

/* `bounds` holds the centroids, not the boxes, so that one unbounded box does not give all items the same code. */
static uint64_t morton_code(struct box box, struct box bounds)
{
    vec3 middle = minus(centroid(box), bounds.low);
    float side = largest(minus(bounds.high, bounds.low));
    uint64_t code = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        float share = component(middle, axis) / side;
        code |= spread_bits(share > 0 && share < 1 ? (uint64_t)(share * (1 << AXIS_BITS)) : 0) << axis;
    }
    return code;
}

/* One pass of a radix sort: a stable sort by one digit of the items' Morton codes. */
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
    for (uint32_t i = 0; i < bvh->count; i++) {
        vec3 middle = centroid(bvh->box_of(bvh->items, i));
        bounds = box_joined(bounds, (struct box){middle, middle});
    }
    uint64_t *codes = allocate(bvh->count, sizeof *codes);
    bvh->order = allocate(bvh->count, sizeof *bvh->order);
    for (uint32_t i = 0; i < bvh->count; i++) {
        codes[i] = morton_code(bvh->box_of(bvh->items, i), bounds);
        bvh->order[i] = i;
    }
    for (int shift = 0; shift < 3 * AXIS_BITS && bvh->count > 1; shift += DIGIT_BITS)
        sort_by_digit(bvh, codes, shift);
    free(codes);
}

struct box_bvh box_bvh_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t))
{
    assert(count <= UINT32_MAX);
    struct box_bvh bvh = {.box_of = box_of, .items = items, .count = count, .leaf_count = 1};
    order_items(&bvh);
    while (bvh.leaf_count * BOX_BVH_LEAF_ITEMS < count)
        bvh.leaf_count *= 2;
    bvh.boxes = allocate(2 * bvh.leaf_count, sizeof *bvh.boxes);
    for (size_t leaf = 0; leaf < bvh.leaf_count; leaf++) {
        struct box box = box_empty();
        for (size_t i = leaf * BOX_BVH_LEAF_ITEMS; i < (leaf + 1) * BOX_BVH_LEAF_ITEMS && i < count; i++)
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

bool box_bvh_search(const struct box_bvh *bvh, struct box box, bool (*visit)(void *context, uint32_t item),
                    void *context)
{
    for (size_t node = 1;;) {
        bool overlaps = boxes_overlap(box, bvh->boxes[node]);
        if (overlaps && node < bvh->leaf_count) {
            node *= 2;
            continue;
        }
        size_t first = (node - bvh->leaf_count) * BOX_BVH_LEAF_ITEMS;
        for (size_t i = first; overlaps && i < first + BOX_BVH_LEAF_ITEMS && i < bvh->count; i++)
            if (boxes_overlap(box, bvh->box_of(bvh->items, bvh->order[i])) && visit(context, bvh->order[i]))
                return true;
        node = (node + 1) >> __builtin_ctzll(node + 1); /* the next right child, at this level or a higher one */
        if (node == 1)
            return false;
    }
}

/* In double precision, so that rounding cannot raise it above a distance that the caller has measured. */
static double squared_gap(struct box a, struct box b)
{
    double sum = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        double gap = fmax(fmax((double)component(a.low, axis) - component(b.high, axis),
                               (double)component(b.low, axis) - component(a.high, axis)),
                          0);
        sum += gap * gap;
    }
    return sum;
}

struct nearest_search {
    const struct box_bvh *bvh;
    struct box box;
    double (*visit)(void *context, uint32_t item);
    void *context;
    double best; /* squared distance */
};

static void search_nearest_under(struct nearest_search *search, size_t node)
{
    const struct box_bvh *bvh = search->bvh;
    if (node >= bvh->leaf_count) {
        size_t first = (node - bvh->leaf_count) * BOX_BVH_LEAF_ITEMS;
        for (size_t i = first; i < first + BOX_BVH_LEAF_ITEMS && i < bvh->count; i++)
            search->best = search->visit(search->context, bvh->order[i]);
        return;
    }
    double gaps[2] = {squared_gap(search->box, bvh->boxes[2 * node]),
                      squared_gap(search->box, bvh->boxes[2 * node + 1])};
    for (size_t i = 0, child = gaps[1] < gaps[0]; i < 2; i++, child = !child)
        if (gaps[child] <= search->best)
            search_nearest_under(search, 2 * node + child);
}

void box_bvh_search_nearest(const struct box_bvh *bvh, struct box box, double (*visit)(void *context, uint32_t item),
                            void *context)
{
    search_nearest_under(&(struct nearest_search){bvh, box, visit, context, INFINITY}, 1);
}

#include "common/box_bvh.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

enum { AXIS_BITS = 16, DIGIT_BITS = 12, DIGITS = 1 << DIGIT_BITS, GRAIN = 1 << 14, SORT_RUN = 1 << 17 };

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

struct coded_item {
    uint64_t code;
    uint32_t item;
};

struct box_bvh_build {
    struct box_bvh *bvh;
    const void *items;
    struct box (*box_of)(const void *items, uint32_t item);
    struct box *boxes; /* of the items, in their own order */
    struct box bounds;
    struct coded_item *sorted;
};

static void find_boxes(void *context, size_t first, size_t end)
{
    const struct box_bvh_build *build = context;
    for (size_t i = first; i < end; i++)
        build->boxes[i] = build->box_of(build->items, i);
}

static void find_codes(void *context, size_t first, size_t end)
{
    const struct box_bvh_build *build = context;
    for (size_t i = first; i < end; i++)
        build->sorted[i] = (struct coded_item){morton_code(build->boxes[i], build->bounds), i};
}

/* One pass of a radix sort: a stable sort by one digit of the Morton codes. Threads take runs of the items. */
struct radix_pass {
    const struct coded_item *from;
    struct coded_item *to;
    int shift;
    uint32_t (*places)[DIGITS]; /* for each run and digit, first the count of its items and then where they go */
};

static void count_digits(void *context, size_t first, size_t end)
{
    const struct radix_pass *pass = context;
    uint32_t *counts = memset(pass->places[first / SORT_RUN], 0, sizeof *pass->places);
    for (size_t i = first; i < end; i++)
        counts[(pass->from[i].code >> pass->shift) % DIGITS]++;
}

static void move_items(void *context, size_t first, size_t end)
{
    const struct radix_pass *pass = context;
    uint32_t *places = pass->places[first / SORT_RUN];
    for (size_t i = first; i < end; i++)
        pass->to[places[(pass->from[i].code >> pass->shift) % DIGITS]++] = pass->from[i];
}

static void sort_by_digit(const struct coded_item *from, struct coded_item *to, size_t count, int shift)
{
    size_t runs = (count + SORT_RUN - 1) / SORT_RUN;
    struct radix_pass pass = {from, to, shift, reallocate(NULL, runs, sizeof *pass.places)};
    parallel_for(count, SORT_RUN, count_digits, &pass);
    for (uint32_t digit = 0, place = 0; digit < DIGITS; digit++)
        for (size_t run = 0; run < runs; run++) {
            uint32_t items = pass.places[run][digit];
            pass.places[run][digit] = place;
            place += items;
        }
    parallel_for(count, SORT_RUN, move_items, &pass);
    free(pass.places);
}

static void sort_items(struct box_bvh_build *build, size_t count)
{
    build->bounds = box_empty();
    for (size_t i = 0; i < count; i++)
        build->bounds = box_joined(build->bounds, (struct box){centroid(build->boxes[i]), centroid(build->boxes[i])});
    parallel_for(count, GRAIN, find_codes, build);
    struct coded_item *other = allocate(count, sizeof *other);
    for (int shift = 0; shift < 3 * AXIS_BITS && count > 1; shift += 2 * DIGIT_BITS) {
        sort_by_digit(build->sorted, other, count, shift);
        sort_by_digit(other, build->sorted, count, shift + DIGIT_BITS);
    }
    free(other);
}

static void fill_leaves(void *context, size_t first, size_t end)
{
    const struct box_bvh_build *build = context;
    const struct box_bvh *bvh = build->bvh;
    for (size_t leaf = first; leaf < end; leaf++) {
        struct box box = box_empty();
        for (size_t i = leaf * BOX_BVH_LEAF_ITEMS; i < (leaf + 1) * BOX_BVH_LEAF_ITEMS && i < bvh->count; i++) {
            bvh->order[i] = build->sorted[i].item;
            bvh->item_boxes[i] = build->boxes[bvh->order[i]];
            box = box_joined(box, bvh->item_boxes[i]);
        }
        bvh->boxes[bvh->leaf_count + leaf] = box;
    }
}

struct box_bvh box_bvh_create(const void *items, size_t count, struct box (*box_of)(const void *, uint32_t))
{
    assert(count <= UINT32_MAX);
    struct box_bvh bvh = {allocate(count, sizeof *bvh.order), allocate(count, sizeof(struct box)), NULL, count, 1};
    while (bvh.leaf_count * BOX_BVH_LEAF_ITEMS < count)
        bvh.leaf_count *= 2;
    bvh.boxes = allocate(2 * bvh.leaf_count, sizeof *bvh.boxes);
    struct box_bvh_build build = {&bvh, items, box_of, allocate(count, sizeof(struct box)),
                                  .sorted = allocate(count, sizeof(struct coded_item))};
    parallel_for(count, GRAIN, find_boxes, &build);
    sort_items(&build, count);
    parallel_for(bvh.leaf_count, GRAIN, fill_leaves, &build);
    free(build.boxes);
    free(build.sorted);
    for (size_t node = bvh.leaf_count; --node;)
        bvh.boxes[node] = box_joined(bvh.boxes[2 * node], bvh.boxes[2 * node + 1]);
    return bvh;
}

void box_bvh_free(struct box_bvh *bvh)
{
    free(bvh->order);
    free(bvh->item_boxes);
    free(bvh->boxes);
    *bvh = (struct box_bvh){0};
}

struct overlap_search {
    struct box box;
    size_t first; /* Items before this one in Morton order are skipped. */
    bool (*visit)(void *context, uint32_t item);
    void *context;
};

static inline bool search_leaf(const struct box_bvh *bvh, size_t leaf, struct overlap_search search)
{
    for (size_t i = leaf * BOX_BVH_LEAF_ITEMS; i < (leaf + 1) * BOX_BVH_LEAF_ITEMS && i < bvh->count; i++)
        if (i >= search.first && boxes_overlap(search.box, bvh->item_boxes[i])
            && search.visit(search.context, bvh->order[i]))
            return true;
    return false;
}

/* A node's four grandchildren lie side by side, and are tested together. That halves the branches, which are seldom
 * predicted. They are pushed in reverse, so that they are visited in order. */
static inline bool search_under(const struct box_bvh *bvh, size_t root, struct overlap_search search)
{
    size_t stack[3 * 32], depth = boxes_overlap(search.box, bvh->boxes[root]);
    stack[0] = root;
    while (depth) {
        size_t node = stack[--depth], width = 2 * node >= bvh->leaf_count ? 2 : 4;
        if (node >= bvh->leaf_count) {
            if (search_leaf(bvh, node - bvh->leaf_count, search))
                return true;
            continue;
        }
        for (size_t child = width * (node + 1); child-- > width * node;) {
            stack[depth] = child;
            depth += boxes_overlap(search.box, bvh->boxes[child]);
        }
    }
    return false;
}

bool box_bvh_search(const struct box_bvh *bvh, struct box box, bool (*visit)(void *context, uint32_t item),
                    void *context)
{
    return search_under(bvh, 1, (struct overlap_search){box, 0, visit, context});
}

static bool stop_at_first(void *context, uint32_t item)
{
    (void)context, (void)item;
    return true;
}

bool box_bvh_overlaps(const struct box_bvh *bvh, struct box box)
{
    return box_bvh_search(bvh, box, stop_at_first, NULL);
}

/* The later items are in the same leaf, or under the right siblings on the way up from it. */
bool box_bvh_search_later(const struct box_bvh *bvh, size_t place, bool (*visit)(void *context, uint32_t item),
                          void *context)
{
    struct overlap_search search = {bvh->item_boxes[place], place + 1, visit, context};
    bool ended = search_leaf(bvh, place / BOX_BVH_LEAF_ITEMS, search);
    for (size_t node = bvh->leaf_count + place / BOX_BVH_LEAF_ITEMS; node > 1 && !ended; node /= 2)
        ended = node % 2 == 0 && search_under(bvh, node + 1, search);
    return ended;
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

/* Greedy bitmap packing: the largest chart goes first, on the first page that has room for it. */
#include "coordinator/atlas/pack.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/page_strip.h"

enum { FEWEST_TRIALS = 6, MAX_TRIALS = 32, TRIAL_BUDGET = 24000 /* bitmaps placed, over all trials */ };
enum { MOST_STAGES = 16, BATCHES = 128 }; /* see struct pack_pipeline */

static const double LIKELY_FIT = 0.9; /* Bitmaps that cover less of a page than this seldom need a second. */

/* The bitmaps to pack, in the order in which they are placed. */
struct pack_items {
    const struct chart_bitmap *bitmaps;
    uint64_t *order; /* owned; sort keys, with the bitmap's index in the low 32 bits */
    size_t count;
    uint32_t narrowest; /* the width of the narrowest span */
    uint32_t min_width;
    double area;
};

/* Selects the bitmaps on the packing's last page, or all of them if it has no pages yet. */
static struct pack_items items_of(const struct chart_bitmap *bitmaps, size_t count, const struct packing *packing)
{
    struct pack_items items = {.bitmaps = bitmaps, .order = allocate(count, sizeof *items.order), .narrowest = NONE};
    for (size_t i = 0; i < count; i++) {
        const struct chart_bitmap *bitmap = &bitmaps[i];
        if (packing->positions[i].page + 1 < packing->page_count)
            continue;
        float width = bitmap->orientations[0].width, height = bitmap->orientations[0].height;
        items.order[items.count++] = heaviest_first(width * height + 0.05f * square(greater(width, height)), i);
        items.area += bitmap->area;
        items.min_width = greater(items.min_width, bitmap->orientation_count > 1 ? lesser(width, height) : width);
        items.narrowest = bitmap->narrowest < items.narrowest ? bitmap->narrowest : items.narrowest;
    }
    qsort(items.order, items.count, sizeof *items.order, compare_keys);
    return items;
}

static void cover(struct packing *packing, struct pack_position position, const struct oriented_bitmap *oriented)
{
    while (packing->page_count <= position.page)
        APPEND(packing->pages, packing->page_count, (struct page){0});
    struct page *page = &packing->pages[position.page];
    page->width = position.x + oriented->width > page->width ? position.x + oriented->width : page->width;
    page->height = position.y + oriented->height > page->height ? position.y + oriented->height : page->height;
}

/* The result has its positions in the items' order. It has no pages if the bitmaps do not fit. */
static struct packing pack_one_page(const struct pack_items *items, struct page size)
{
    struct packing packing = {.positions = allocate(items->count, sizeof *packing.positions)};
    struct page_strip strip = page_strip_create(size, items->narrowest, items->count);
    for (size_t i = 0; i < items->count; i++) {
        const struct chart_bitmap *bitmap = &items->bitmaps[(uint32_t)items->order[i]];
        if (!page_strip_place(&strip, bitmap, size.height + 1, &packing.positions[i])) {
            packing.page_count = 0;
            break;
        }
        cover(&packing, packing.positions[i], &bitmap->orientations[packing.positions[i].rotation]);
    }
    page_strip_free(&strip);
    return packing;
}

static void copy_positions(const struct pack_items *items, const struct pack_position *from, uint32_t first_page,
                           struct pack_position *to)
{
    for (size_t i = 0; i < items->count; i++) {
        to[(uint32_t)items->order[i]] = from[i];
        to[(uint32_t)items->order[i]].page += first_page;
    }
}

/* The pages are divided among the stages of a pipeline, which work side by side. Each stage gets the bitmaps that those
 * before it had no room for, batch by batch and in order, so the result is that of one thread. */
struct pack_pipeline {
    const struct pack_items *items;
    struct pack_position *positions; /* in the items' order; the page is NONE until the item is placed */
    struct page_strip stages[MOST_STAGES];
    uint32_t stage_count, pages_per_stage; /* The last stage has as many pages as it needs. */
    size_t round;                          /* Stage s works on batch `round - s`. */
};

/* The largest bitmaps take the longest, so the first batches have few. */
static size_t batch_start(const struct pack_items *items, size_t batch)
{
    return items->count * batch * batch * batch / BATCHES / BATCHES / BATCHES;
}

static void run_stages(void *context, size_t first, size_t end)
{
    struct pack_pipeline *pipeline = context;
    const struct pack_items *items = pipeline->items;
    for (size_t stage = first; stage < end && stage <= pipeline->round; stage++) {
        struct page_strip *strip = &pipeline->stages[stage];
        size_t batch = pipeline->round - stage, stop = batch < BATCHES ? batch_start(items, batch + 1) : 0;
        uint32_t limit = stage + 1 < pipeline->stage_count ? pipeline->pages_per_stage * strip->page_height + 1 : NONE;
        for (size_t i = batch_start(items, batch); i < stop; i++) {
            struct pack_position *position = &pipeline->positions[i];
            if (position->page == NONE
                && page_strip_place(strip, &items->bitmaps[(uint32_t)items->order[i]], limit, position))
                position->page += stage * pipeline->pages_per_stage;
        }
    }
}

/* Returns the positions in the items' order, for the caller to free. */
static struct pack_position *place_on_pages(const struct pack_items *items, uint32_t side)
{
    uint32_t pages = (uint32_t)(items->area / side / side) + 1, each = (pages + MOST_STAGES - 1) / MOST_STAGES;
    struct pack_pipeline pipeline = {items, allocate(items->count, sizeof *pipeline.positions),
                                     .stage_count = (pages + each - 1) / each, .pages_per_stage = each};
    for (size_t i = 0; i < items->count; i++)
        pipeline.positions[i].page = NONE;
    for (uint32_t stage = 0; stage < pipeline.stage_count; stage++)
        pipeline.stages[stage] = page_strip_create((struct page){side, side}, items->narrowest, items->count);
    for (; pipeline.round + 1 < BATCHES + pipeline.stage_count; pipeline.round++)
        parallel_for(pipeline.stage_count, 1, run_stages, &pipeline);
    for (uint32_t stage = 0; stage < pipeline.stage_count; stage++)
        page_strip_free(&pipeline.stages[stage]);
    return pipeline.positions;
}

struct packing pack(const struct chart_bitmap *bitmaps, size_t count, uint32_t side)
{
    assert(side <= UINT16_MAX);
    struct packing packing = {.positions = allocate(count, sizeof *packing.positions)};
    struct pack_items items = items_of(bitmaps, count, &packing);
    struct pack_position *placed = place_on_pages(&items, side);
    copy_positions(&items, placed, 0, packing.positions);
    for (size_t i = 0; i < count; i++) {
        assert(packing.positions[i].page != NONE);
        cover(&packing, packing.positions[i], &bitmaps[i].orientations[packing.positions[i].rotation]);
    }
    free(placed);
    free(items.order);
    return packing;
}

static uint32_t rounded_up(uint32_t size, uint32_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

void packing_align(struct packing *packing, uint32_t alignment)
{
    for (struct page *page = packing->pages; page < packing->pages + packing->page_count; page++)
        *page = (struct page){rounded_up(page->width, alignment), rounded_up(page->height, alignment)};
}

/* Returns a page's area plus a small penalty for being oblong, since square pages suit engines and caches better. */
static double page_cost(struct page page, uint32_t alignment)
{
    double width = rounded_up(page.width, alignment), height = rounded_up(page.height, alignment);
    return width * height + 0.004 * (width - height) * (width - height);
}

struct pack_trials {
    struct pack_items items;
    struct page sizes[MAX_TRIALS + 1];
    struct packing results[MAX_TRIALS + 1];
    size_t count;
};

/* Chooses page widths near that of a square page, but none so narrow that the page would be too tall. */
static void plan_trials(struct pack_trials *trials, uint32_t side, uint32_t alignment, double cost_to_beat)
{
    assert(trials->count <= 1);
    const struct pack_items *items = &trials->items;
    size_t wanted = (size_t)min_double(max_double((double)TRIAL_BUDGET / items->count, FEWEST_TRIALS), MAX_TRIALS);
    double spread = 1.1 + 0.02 * wanted, square_side = sqrt(items->area / 0.9);
    double low =
        min_double(max_double(max_double(square_side / spread, items->area / 0.95 / side), items->min_width), side);
    double high = min_double(low * spread * spread, side);
    for (size_t i = 0; i < wanted; i++) {
        uint32_t width = rounded_up((uint32_t)ceil(low + (high - low) * i / wanted), alignment);
        if (i == 0 || width > trials->sizes[trials->count - 1].width)
            trials->sizes[trials->count++] = (struct page){width, (uint32_t)min_double(cost_to_beat / low + 1, side)};
    }
}

static void run_trials(void *context, size_t first, size_t end)
{
    struct pack_trials *trials = context;
    for (size_t i = first; i < end; i++)
        trials->results[i] = pack_one_page(&trials->items, trials->sizes[i]);
}

/* Runs the trials, and replaces the packing's last page with the best if that is cheaper or there is no page yet. */
static void keep_best(struct packing *packing, struct pack_trials *trials, uint32_t alignment)
{
    parallel_for(trials->count, 1, run_trials, trials);
    for (struct packing *result = trials->results; result < trials->results + trials->count; result++) {
        size_t last = packing->page_count ? packing->page_count - 1 : 0;
        if (result->page_count
            && (!packing->page_count
                || page_cost(result->pages[0], alignment) < page_cost(packing->pages[last], alignment))) {
            packing->page_count = last;
            APPEND(packing->pages, packing->page_count, result->pages[0]);
            copy_positions(&trials->items, result->positions, last, packing->positions);
        }
        packing_free(result);
    }
    packing_align(packing, alignment);
}

void packing_tighten(struct packing *packing, const struct chart_bitmap *bitmaps, size_t count, uint32_t side,
                     uint32_t alignment)
{
    if (!packing->page_count)
        return;
    struct pack_trials trials = {.items = items_of(bitmaps, count, packing)};
    plan_trials(&trials, side, alignment, page_cost(packing->pages[packing->page_count - 1], alignment));
    keep_best(packing, &trials, alignment);
    free(trials.items.order);
}

struct packing pack_tightly(const struct chart_bitmap *bitmaps, size_t count, uint32_t side, uint32_t alignment)
{
    struct packing packing = {.positions = allocate(count, sizeof *packing.positions)};
    double area = 0;
    for (size_t i = 0; i < count; i++)
        area += bitmaps[i].area;
    if (count && area < LIKELY_FIT * side * side) {
        struct pack_trials trials = {.items = items_of(bitmaps, count, &packing), .sizes = {{side, side}}, .count = 1};
        plan_trials(&trials, side, alignment, INFINITY);
        keep_best(&packing, &trials, alignment);
        free(trials.items.order);
    }
    if (!packing.page_count) {
        packing_free(&packing);
        packing = pack(bitmaps, count, side);
        packing_tighten(&packing, bitmaps, count, side, alignment);
    }
    return packing;
}

void pack_into_page(const struct chart_bitmap *bitmaps, size_t count, uint32_t page, struct page size,
                    const uint8_t *taken, struct pack_position *positions)
{
    struct pack_items items = items_of(bitmaps, count, &(struct packing){.positions = positions});
    struct page_strip strip = page_strip_create(size, items.narrowest, items.count);
    page_strip_reserve(&strip, taken);
    for (size_t i = 0; i < items.count; i++) {
        uint32_t index = (uint32_t)items.order[i];
        if (positions[index].page == NONE
            && page_strip_place(&strip, &bitmaps[index], size.height + 1, &positions[index]))
            positions[index].page = page;
    }
    page_strip_free(&strip);
    free(items.order);
}

void packing_free(struct packing *packing)
{
    free(packing->positions);
    free(packing->pages);
    *packing = (struct packing){0};
}

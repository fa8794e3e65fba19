/* Greedy bitmap packing: the largest chart goes first, on the first page that has room for it. */
#include "coordinator/atlas/pack.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/page_strip.h"

enum { FEWEST_TRIALS = 6, MAX_TRIALS = 32, TRIAL_BUDGET = 24000 /* bitmaps placed, over all trials */ };
enum { MOST_BANDS = 32, LEAST_BAND_ROWS = 128, BATCHES = 64 }; /* see struct pack_pipeline */

static const double LOW_EFFICIENCY = 0.85; /* The bands have room for bitmaps that pack this badly. */
static const double LIKELY_FIT = 0.9;      /* Bitmaps that cover less of a page than this seldom need a second. */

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

/* The strip's rows are divided into bands, which are the stages of a pipeline. Each gets the bitmaps that those above
 * it had no room for, batch by batch and in order. A bitmap may reach into the next band, so neighbours take turns. */
struct pack_pipeline {
    const struct pack_items *items;
    struct pack_position *positions; /* in the items' order; the page is NONE until the item is placed */
    size_t first;                    /* The items from this one on are no taller than a band. */
    struct page_strip bands[MOST_BANDS];
    size_t band_count, round; /* Band b works on batch (round - b) / 2, if that is whole. */
};

/* Tries those of the items [first, end) that have no position yet. */
static void place_items(const struct pack_pipeline *pipeline, struct page_strip *strip, size_t first, size_t end,
                        uint32_t limit)
{
    const struct pack_items *items = pipeline->items;
    for (size_t i = first; i < end; i++)
        if (pipeline->positions[i].page == NONE)
            page_strip_place(strip, &items->bitmaps[(uint32_t)items->order[i]], limit, &pipeline->positions[i]);
}

/* The largest bitmaps take the longest, so the first batches have few. */
static size_t batch_start(const struct pack_pipeline *pipeline, size_t batch)
{
    return pipeline->first + (pipeline->items->count - pipeline->first) * batch * batch / BATCHES / BATCHES;
}

static void run_bands(void *context, size_t first, size_t end)
{
    struct pack_pipeline *pipeline = context;
    for (size_t i = first; i < end && 2 * i <= pipeline->round; i++) {
        struct page_strip *band = &pipeline->bands[2 * i + pipeline->round % 2];
        size_t batch = pipeline->round / 2 - i;
        if (batch < BATCHES)
            place_items(pipeline, band, batch_start(pipeline, batch), batch_start(pipeline, batch + 1),
                        band->row_count + 1);
    }
}

static void place_in_bands(struct pack_pipeline *pipeline, struct page_strip *strip, uint32_t band_rows)
{
    page_strip_extend(strip, pipeline->band_count * band_rows);
    for (uint32_t i = 0; i < pipeline->band_count; i++)
        pipeline->bands[i] = page_strip_band(strip, i * band_rows, (i + 1) * band_rows);
    for (; pipeline->round < 2 * BATCHES + pipeline->band_count; pipeline->round++)
        parallel_for((pipeline->band_count + 1 - pipeline->round % 2) / 2, 1, run_bands, pipeline);
    for (uint32_t i = 0; i < pipeline->band_count; i++)
        free(pipeline->bands[i].cursors);
}

/* Returns the first item from which on none has a side longer than this. */
static size_t first_short_item(const struct pack_items *items, uint32_t side)
{
    size_t first = items->count;
    for (; first; first--) {
        const struct oriented_bitmap *oriented = items->bitmaps[(uint32_t)items->order[first - 1]].orientations;
        if (oriented->width > side || oriented->height > side)
            break;
    }
    return first;
}

/* Returns the positions in the items' order, for the caller to free. One thread places the largest bitmaps, and any
 * that the bands have no room for. */
static struct pack_position *place_on_pages(const struct pack_items *items, uint32_t side)
{
    uint32_t rows = (uint32_t)(items->area / LOW_EFFICIENCY / side) + 1;
    uint32_t band_rows = (uint32_t)max_double((double)rows / MOST_BANDS + 1, LEAST_BAND_ROWS);
    struct pack_pipeline pipeline = {items, allocate(items->count, sizeof *pipeline.positions),
                                     first_short_item(items, band_rows), .band_count = (rows - 1) / band_rows + 1};
    for (size_t i = 0; i < items->count; i++)
        pipeline.positions[i].page = NONE;
    struct page_strip strip = page_strip_create((struct page){side, side}, items->narrowest, items->count);
    place_items(&pipeline, &strip, 0, pipeline.first, NONE);
    if (pipeline.band_count > 2)
        place_in_bands(&pipeline, &strip, band_rows);
    place_items(&pipeline, &strip, pipeline.first, items->count, NONE);
    page_strip_free(&strip);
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

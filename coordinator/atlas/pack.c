/* Greedy bitmap packing: the largest chart goes first, each as near the top as it fits in any orientation. The pages
 * are stacked into one tall strip. Each row is a list of its free spans, so a search costs no more on a wider page. */
#include "coordinator/atlas/pack.h"

#include <assert.h>
#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"

enum { FEWEST_TRIALS = 6, MAX_TRIALS = 32, TRIAL_BUDGET = 24000 /* bitmaps placed, over all trials */ };

static const double LIKELY_FIT = 0.9; /* Bitmaps that cover less of a page than this seldom need a second. */

struct free_span {
    uint16_t start, end;
};

struct strip_row {
    struct free_span *gaps; /* owned, from left to right */
    uint32_t count;
};

/* The row that the search has reached for one class of bitmap. Rows only fill up, so the search for the next bitmap
 * of that class starts there. */
struct search_cursor {
    uint64_t kind;
    uint32_t row;
};

struct page_strip {
    uint32_t width, page_height;
    uint32_t narrowest; /* the width of the narrowest span to be placed; narrower gaps are dropped */
    struct strip_row *rows;
    uint16_t *widest; /* for each row, the width of its widest gap */
    uint32_t row_count;
    struct search_cursor *cursors;
    size_t cursor_count;
};

static void add_page(struct page_strip *strip)
{
    uint32_t count = strip->row_count + strip->page_height;
    strip->rows = reallocate(strip->rows, count, sizeof *strip->rows);
    strip->widest = reallocate(strip->widest, count, sizeof *strip->widest);
    for (; strip->row_count < count; strip->row_count++) {
        strip->rows[strip->row_count] =
            (struct strip_row){duplicate(&(struct free_span){0, strip->width}, 1, sizeof(struct free_span)), 1};
        strip->widest[strip->row_count] = strip->width;
    }
}

/* Returns the first gap that ends at or after `end`, or the row's count. */
static uint32_t gap_reaching(const struct strip_row *row, uint32_t end)
{
    uint32_t low = 0;
    for (uint32_t count = row->count; count;) {
        uint32_t half = count / 2;
        bool beyond = row->gaps[low + half].end < end;
        low += beyond ? half + 1 : 0;
        count = beyond ? count - half - 1 : half;
    }
    return low;
}

/* Returns the first column from `x` on that starts `width` free texels, or NONE. */
static uint32_t next_free(const struct strip_row *row, uint32_t x, uint32_t width)
{
    for (uint32_t i = gap_reaching(row, x + width); i < row->count; i++)
        if (row->gaps[i].start + width <= row->gaps[i].end)
            return row->gaps[i].start > x ? row->gaps[i].start : x;
    return NONE;
}

static void occupy(struct page_strip *strip, uint32_t y, uint32_t x, uint32_t width)
{
    struct strip_row *row = &strip->rows[y];
    uint32_t at = gap_reaching(row, x + width), kept = 0;
    assert(at < row->count && row->gaps[at].start <= x);
    struct free_span old = row->gaps[at], rest[2];
    if (x - old.start >= strip->narrowest)
        rest[kept++] = (struct free_span){old.start, x};
    if (old.end - x - width >= strip->narrowest)
        rest[kept++] = (struct free_span){x + width, old.end};
    if (kept == 2)
        row->gaps = grow(row->gaps, row->count, sizeof *row->gaps);
    memmove(row->gaps + at + kept, row->gaps + at + 1, (row->count - at - 1) * sizeof *row->gaps);
    memcpy(row->gaps + at, rest, kept * sizeof *rest);
    row->count += kept - 1;
    if (old.end - old.start == strip->widest[y]) {
        int widest = 0;
        for (const struct free_span *gap = row->gaps; gap < row->gaps + row->count; gap++)
            widest = gap->end - gap->start > widest ? gap->end - gap->start : widest;
        strip->widest[y] = widest;
    }
}

/* Slides the bitmap right from `x` until all its spans are free, and returns that column or NONE. `*next` is the
 * span that collided last, which is tested first. */
static uint32_t slide(const struct page_strip *strip, const struct oriented_bitmap *oriented, uint32_t x, uint32_t y,
                      uint32_t *next)
{
    if (strip->widest[y + oriented->spans[0].y] < oriented->spans[0].width)
        return NONE;
    for (uint32_t free_spans = 0; free_spans < oriented->span_count; free_spans++) {
        struct texel_span span = oriented->spans[*next];
        if (strip->widest[y + span.y] < span.width)
            return NONE;
        uint32_t found = next_free(&strip->rows[y + span.y], x + span.x, span.width);
        if (found == NONE || found - span.x + oriented->width > strip->width)
            return NONE;
        if (found - span.x > x) {
            x = found - span.x;
            free_spans = 0;
        }
        *next = *next + 1 < oriented->span_count ? *next + 1 : 0;
    }
    return x;
}

/* Classes are exact up to 8, and above that there are four to each power of two. */
static uint64_t size_class(uint32_t size)
{
    int shift = size < 8 ? 0 : 29 - __builtin_clz(size);
    return 4 * shift + (size >> shift);
}

static struct search_cursor *cursor_for(struct page_strip *strip, const struct chart_bitmap *bitmap, uint32_t rotation)
{
    const struct oriented_bitmap *oriented = &bitmap->orientations[rotation];
    uint64_t fullness = (uint64_t)(4.0 * bitmap->area / (oriented->width * oriented->height));
    uint64_t kind = size_class(oriented->width) << 24 | size_class(oriented->height) << 16 | fullness << 8 | rotation;
    struct search_cursor *cursor = &strip->cursors[(kind * 0x9e3779b97f4a7c15u >> 32) % strip->cursor_count];
    if (cursor->kind != kind)
        *cursor = (struct search_cursor){.kind = kind};
    return cursor;
}

/* Searches the rows [*y, end), and returns a column or NONE. One test of the eroded bitmap can rule out several
 * rows. */
static uint32_t scan(const struct page_strip *strip, const struct oriented_bitmap *oriented,
                     const struct oriented_bitmap *eroded, uint32_t end, uint32_t *y)
{
    uint32_t next = 0, next_of_eroded = 0, stride = eroded->span_count ? oriented->height - eroded->height + 1 : 1;
    while (*y < end) {
        uint32_t stop = *y + stride < end ? *y + stride : end;
        uint32_t from = stride > 1 ? slide(strip, eroded, 0, *y + stride - 1, &next_of_eroded) : 0;
        for (; from != NONE && *y < stop; ++*y) {
            uint32_t x = slide(strip, oriented, from, *y, &next);
            if (x != NONE)
                return x;
        }
        *y = stop;
    }
    return NONE;
}

/* Scans page after page for a position that ends above row `limit`, and adds pages as needed. */
static uint32_t search(struct page_strip *strip, const struct oriented_bitmap *oriented,
                       const struct oriented_bitmap *eroded, uint32_t limit, uint32_t *y)
{
    while (*y + oriented->height < limit) {
        uint32_t page_end = (*y / strip->page_height + 1) * strip->page_height;
        if (page_end > strip->row_count)
            add_page(strip);
        uint32_t x = scan(strip, oriented, eroded, (limit <= page_end ? limit : page_end + 1) - oriented->height, y);
        if (x != NONE || limit <= page_end)
            return x;
        *y = page_end;
    }
    return NONE;
}

/* Places the bitmap in the orientation that ends highest. Returns false if none ends above row `limit`. */
static bool place(struct page_strip *strip, const struct chart_bitmap *bitmap, uint32_t limit,
                  struct pack_position *position)
{
    uint32_t top = NONE;
    for (uint32_t rotation = 0; rotation < bitmap->orientation_count; rotation++) {
        const struct oriented_bitmap *oriented = &bitmap->orientations[rotation];
        if (oriented->width > strip->width)
            continue;
        uint32_t *y = &cursor_for(strip, bitmap, rotation)->row,
                 x = search(strip, oriented, &bitmap->eroded[rotation], limit, y);
        if (x != NONE) {
            top = *y;
            limit = top + oriented->height;
            *position = (struct pack_position){top / strip->page_height, x, top % strip->page_height, rotation};
        }
    }
    if (top == NONE)
        return false;
    const struct oriented_bitmap *oriented = &bitmap->orientations[position->rotation];
    for (const struct texel_span *span = oriented->spans; span < oriented->spans + oriented->span_count; span++)
        occupy(strip, top + span->y, position->x + span->x, span->width);
    return true;
}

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
        for (const struct oriented_bitmap *oriented = bitmap->orientations;
             oriented < bitmap->orientations + bitmap->orientation_count; oriented++)
            for (uint32_t k = 0; k < oriented->span_count; k++)
                items.narrowest =
                    oriented->spans[k].width < items.narrowest ? oriented->spans[k].width : items.narrowest;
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

/* The result has its positions in the items' order. It has no pages if some bitmap could not end above row
 * `limit`. */
static struct packing pack_at_size(const struct pack_items *items, struct page size, uint32_t limit)
{
    struct packing packing = {.positions = allocate(items->count, sizeof *packing.positions)};
    struct page_strip strip = {.width = size.width, .page_height = size.height, .narrowest = items->narrowest};
    strip.cursor_count = (size_t)min_double(8.0 * items->count, 1 << 18);
    strip.cursors = allocate(strip.cursor_count, sizeof *strip.cursors);
    add_page(&strip);
    for (size_t i = 0; i < items->count; i++) {
        const struct chart_bitmap *bitmap = &items->bitmaps[(uint32_t)items->order[i]];
        if (!place(&strip, bitmap, limit, &packing.positions[i])) {
            packing.page_count = 0;
            break;
        }
        cover(&packing, packing.positions[i], &bitmap->orientations[packing.positions[i].rotation]);
    }
    for (uint32_t y = 0; y < strip.row_count; y++)
        free(strip.rows[y].gaps);
    free(strip.rows);
    free(strip.widest);
    free(strip.cursors);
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

struct packing pack(const struct chart_bitmap *bitmaps, size_t count, uint32_t side)
{
    assert(side <= UINT16_MAX);
    struct pack_position *positions = allocate(count, sizeof *positions);
    struct pack_items items = items_of(bitmaps, count, &(struct packing){.positions = positions});
    struct packing packing = pack_at_size(&items, (struct page){side, side}, NONE);
    assert(packing.page_count || !count);
    copy_positions(&items, packing.positions, 0, positions);
    free(packing.positions);
    free(items.order);
    packing.positions = positions;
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
        trials->results[i] = pack_at_size(&trials->items, trials->sizes[i], trials->sizes[i].height + 1);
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
    struct pack_trials trials = {.items = items_of(bitmaps, count, &packing)};
    if (count && trials.items.area < LIKELY_FIT * side * side) {
        trials.sizes[trials.count++] = (struct page){side, side};
        plan_trials(&trials, side, alignment, INFINITY);
        keep_best(&packing, &trials, alignment);
    }
    free(trials.items.order);
    if (!packing.page_count) {
        packing_free(&packing);
        packing = pack(bitmaps, count, side);
        packing_tighten(&packing, bitmaps, count, side, alignment);
    }
    return packing;
}

void packing_free(struct packing *packing)
{
    free(packing->positions);
    free(packing->pages);
    *packing = (struct packing){0};
}

/* The largest first, each as near the top as it fits in any pose. Pages are stacked into one tall strip, and a row of
 * that is a list of its gaps, so a search takes no longer for being on a wider page. */
#include "coordinator/atlas/pack.h"

#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"

enum { FEWEST_TRIALS = 6, MOST_TRIALS = 32, TRIAL_BUDGET = 24000 /* stencils placed, over all trials */ };

static const double LIKELY_FIT = 0.9; /* of a page: stencils that cover less seldom need a second */

struct gap {
    uint16_t start, end;
};

struct row {
    struct gap *gaps; /* owned, from left to right */
    uint32_t count;
};

/* How far down the search for a kind of pose has come. Rows only fill up, so the next of that kind starts there. */
struct bookmark {
    uint64_t kind;
    uint32_t row;
};

struct strip {
    uint32_t width, page_height;
    uint32_t narrowest; /* of all spans: narrower gaps are forgotten */
    struct row *rows;
    uint16_t *widest; /* gap of each row */
    uint32_t row_count;
    struct bookmark *bookmarks;
    size_t bookmark_count;
};

static void add_page(struct strip *strip)
{
    uint32_t count = strip->row_count + strip->page_height;
    strip->rows = reallocate(strip->rows, count, sizeof *strip->rows);
    strip->widest = reallocate(strip->widest, count, sizeof *strip->widest);
    for (; strip->row_count < count; strip->row_count++) {
        strip->rows[strip->row_count] =
            (struct row){duplicate(&(struct gap){0, strip->width}, 1, sizeof(struct gap)), 1};
        strip->widest[strip->row_count] = strip->width;
    }
}

/* The first gap that ends at or after `end`, or the row's count. */
static uint32_t gap_reaching(const struct row *row, uint32_t end)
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

/* The first place from `x` on with `width` free texels, or NONE. */
static uint32_t next_room(const struct row *row, uint32_t x, uint32_t width)
{
    for (uint32_t i = gap_reaching(row, x + width); i < row->count; i++)
        if (row->gaps[i].start + width <= row->gaps[i].end)
            return row->gaps[i].start > x ? row->gaps[i].start : x;
    return NONE;
}

static void take_room(struct strip *strip, uint32_t y, uint32_t x, uint32_t width)
{
    struct row *row = &strip->rows[y];
    uint32_t at = gap_reaching(row, x + width), kept = 0;
    struct gap old = row->gaps[at], rest[2];
    if (x - old.start >= strip->narrowest)
        rest[kept++] = (struct gap){old.start, x};
    if (old.end - x - width >= strip->narrowest)
        rest[kept++] = (struct gap){x + width, old.end};
    if (kept == 2)
        row->gaps = grow(row->gaps, row->count, sizeof *row->gaps);
    memmove(row->gaps + at + kept, row->gaps + at + 1, (row->count - at - 1) * sizeof *row->gaps);
    memcpy(row->gaps + at, rest, kept * sizeof *rest);
    row->count += kept - 1;
    if (old.end - old.start == strip->widest[y]) {
        int widest = 0;
        for (const struct gap *gap = row->gaps; gap < row->gaps + row->count; gap++)
            widest = gap->end - gap->start > widest ? gap->end - gap->start : widest;
        strip->widest[y] = widest;
    }
}

/* Slides the pose right from `x` until all its spans are free. Span `next`, the last that was not, goes first. */
static uint32_t slide(const struct strip *strip, const struct pose *pose, uint32_t x, uint32_t y, uint32_t *next)
{
    if (strip->widest[y + pose->spans[0].y] < pose->spans[0].width)
        return NONE;
    for (uint32_t free_spans = 0; free_spans < pose->span_count; free_spans++) {
        struct span span = pose->spans[*next];
        if (strip->widest[y + span.y] < span.width)
            return NONE;
        uint32_t found = next_room(&strip->rows[y + span.y], x + span.x, span.width);
        if (found == NONE || found - span.x + pose->width > strip->width)
            return NONE;
        if (found - span.x > x) {
            x = found - span.x;
            free_spans = 0;
        }
        *next = *next + 1 < pose->span_count ? *next + 1 : 0;
    }
    return x;
}

/* Exact up to 8, then in four steps to each doubling. */
static uint64_t size_class(uint32_t size)
{
    int shift = size < 8 ? 0 : 29 - __builtin_clz(size);
    return 4 * shift + (size >> shift);
}

static struct bookmark *bookmark_for(struct strip *strip, const struct stencil *stencil, uint32_t turns)
{
    const struct pose *pose = &stencil->poses[turns];
    uint64_t fullness = (uint64_t)(4.0 * stencil->area / (pose->width * pose->height));
    uint64_t kind = size_class(pose->width) << 24 | size_class(pose->height) << 16 | fullness << 8 | turns;
    struct bookmark *bookmark = &strip->bookmarks[(kind * 0x9e3779b97f4a7c15u >> 32) % strip->bookmark_count];
    if (bookmark->kind != kind)
        *bookmark = (struct bookmark){.kind = kind};
    return bookmark;
}

/* Looks from row `*y` to before `end`, and returns a column or NONE. One slide of the core rules out several rows. */
static uint32_t scan(const struct strip *strip, const struct pose *pose, const struct pose *core, uint32_t end,
                     uint32_t *y)
{
    uint32_t next = 0, next_of_core = 0, stride = core->span_count ? pose->height - core->height + 1 : 1;
    while (*y < end) {
        uint32_t stop = *y + stride < end ? *y + stride : end;
        uint32_t from = stride > 1 ? slide(strip, core, 0, *y + stride - 1, &next_of_core) : 0;
        for (; from != NONE && *y < stop; ++*y) {
            uint32_t x = slide(strip, pose, from, *y, &next);
            if (x != NONE)
                return x;
        }
        *y = stop;
    }
    return NONE;
}

/* The same over pages, for a place that ends above `limit`. */
static uint32_t search(struct strip *strip, const struct pose *pose, const struct pose *core, uint32_t limit,
                       uint32_t *y)
{
    while (*y + pose->height < limit) {
        uint32_t page_end = (*y / strip->page_height + 1) * strip->page_height;
        if (page_end > strip->row_count)
            add_page(strip);
        uint32_t x = scan(strip, pose, core, (limit <= page_end ? limit : page_end + 1) - pose->height, y);
        if (x != NONE || limit <= page_end)
            return x;
        *y = page_end;
    }
    return NONE;
}

/* False if the stencil cannot end above `limit`. */
static bool place(struct strip *strip, const struct stencil *stencil, uint32_t limit, struct berth *berth)
{
    uint32_t top = NONE;
    for (uint32_t turns = 0; turns < stencil->pose_count; turns++) {
        const struct pose *pose = &stencil->poses[turns];
        if (pose->width > strip->width)
            continue;
        uint32_t *y = &bookmark_for(strip, stencil, turns)->row,
                 x = search(strip, pose, &stencil->cores[turns], limit, y);
        if (x != NONE) {
            top = *y;
            limit = top + pose->height;
            *berth = (struct berth){top / strip->page_height, x, top % strip->page_height, turns};
        }
    }
    if (top == NONE)
        return false;
    const struct pose *pose = &stencil->poses[berth->pose];
    for (const struct span *span = pose->spans; span < pose->spans + pose->span_count; span++)
        take_room(strip, top + span->y, berth->x + span->x, span->width);
    return true;
}

/* Some of the stencils, in the order to place them. */
struct cargo {
    const struct stencil *stencils;
    uint64_t *order; /* owned; indices in the low halves */
    size_t count;
    uint32_t narrowest; /* span */
    uint32_t least_width;
    double area;
};

/* Takes those on the packing's last page, or all if it has no pages yet. */
static struct cargo cargo_of(const struct stencil *stencils, size_t count, const struct packing *packing)
{
    struct cargo cargo = {.stencils = stencils, .order = allocate(count, sizeof *cargo.order), .narrowest = NONE};
    for (size_t i = 0; i < count; i++) {
        const struct stencil *stencil = &stencils[i];
        if (packing->berths[i].page + 1 < packing->page_count)
            continue;
        float width = stencil->poses[0].width, height = stencil->poses[0].height;
        cargo.order[cargo.count++] = heaviest_first(width * height + 0.05f * square(greater(width, height)), i);
        cargo.area += stencil->area;
        cargo.least_width = greater(cargo.least_width, stencil->pose_count > 1 ? lesser(width, height) : width);
        for (const struct pose *pose = stencil->poses; pose < stencil->poses + stencil->pose_count; pose++)
            for (uint32_t k = 0; k < pose->span_count; k++)
                cargo.narrowest = pose->spans[k].width < cargo.narrowest ? pose->spans[k].width : cargo.narrowest;
    }
    qsort(cargo.order, cargo.count, sizeof *cargo.order, compare_keys);
    return cargo;
}

static void cover(struct packing *packing, struct berth berth, const struct pose *pose)
{
    while (packing->page_count <= berth.page)
        APPEND(packing->pages, packing->page_count, (struct page){0});
    struct page *page = &packing->pages[berth.page];
    page->width = berth.x + pose->width > page->width ? berth.x + pose->width : page->width;
    page->height = berth.y + pose->height > page->height ? berth.y + pose->height : page->height;
}

/* The result has its berths in the cargo's order, and no pages if something would not end above row `limit`. */
static struct packing stow(const struct cargo *cargo, struct page size, uint32_t limit)
{
    struct packing packing = {.berths = allocate(cargo->count, sizeof *packing.berths)};
    struct strip strip = {.width = size.width, .page_height = size.height, .narrowest = cargo->narrowest};
    strip.bookmark_count = (size_t)least(8.0 * cargo->count, 1 << 18);
    strip.bookmarks = allocate(strip.bookmark_count, sizeof *strip.bookmarks);
    add_page(&strip);
    for (size_t i = 0; i < cargo->count; i++) {
        const struct stencil *stencil = &cargo->stencils[(uint32_t)cargo->order[i]];
        if (!place(&strip, stencil, limit, &packing.berths[i])) {
            packing.page_count = 0;
            break;
        }
        cover(&packing, packing.berths[i], &stencil->poses[packing.berths[i].pose]);
    }
    for (uint32_t y = 0; y < strip.row_count; y++)
        free(strip.rows[y].gaps);
    free(strip.rows);
    free(strip.widest);
    free(strip.bookmarks);
    return packing;
}

static void copy_berths(const struct cargo *cargo, const struct berth *from, uint32_t first_page, struct berth *to)
{
    for (size_t i = 0; i < cargo->count; i++) {
        to[(uint32_t)cargo->order[i]] = from[i];
        to[(uint32_t)cargo->order[i]].page += first_page;
    }
}

struct packing pack(const struct stencil *stencils, size_t count, uint32_t side)
{
    struct berth *berths = allocate(count, sizeof *berths);
    struct cargo cargo = cargo_of(stencils, count, &(struct packing){.berths = berths});
    struct packing packing = stow(&cargo, (struct page){side, side}, NONE);
    copy_berths(&cargo, packing.berths, 0, berths);
    free(packing.berths);
    free(cargo.order);
    packing.berths = berths;
    return packing;
}

static uint32_t rounded_up(uint32_t size, uint32_t grain)
{
    return (size + grain - 1) / grain * grain;
}

/* Its area, and a little more the longer it is: engines and caches like a squarer one better. */
static double page_cost(struct page page, uint32_t grain)
{
    double width = rounded_up(page.width, grain), height = rounded_up(page.height, grain);
    return width * height + 0.004 * (width - height) * (width - height);
}

struct trials {
    struct cargo cargo;
    struct page sizes[MOST_TRIALS + 1];
    struct packing results[MOST_TRIALS + 1];
    size_t count;
};

/* Widths round that of a square, none so narrow that the page would have to be too long. */
static void plan_trials(struct trials *trials, uint32_t side, uint32_t grain, double cost_to_beat)
{
    const struct cargo *cargo = &trials->cargo;
    size_t wanted = (size_t)least(most((double)TRIAL_BUDGET / cargo->count, FEWEST_TRIALS), MOST_TRIALS);
    double spread = 1.1 + 0.02 * wanted, square_side = sqrt(cargo->area / 0.9);
    double low = least(most(most(square_side / spread, cargo->area / 0.95 / side), cargo->least_width), side);
    double high = least(low * spread * spread, side);
    for (size_t i = 0; i < wanted; i++) {
        uint32_t width = rounded_up((uint32_t)ceil(low + (high - low) * i / wanted), grain);
        if (i == 0 || width > trials->sizes[trials->count - 1].width)
            trials->sizes[trials->count++] = (struct page){width, (uint32_t)least(cost_to_beat / low + 1, side)};
    }
}

static void run_trials(void *context, size_t first, size_t end)
{
    struct trials *trials = context;
    for (size_t i = first; i < end; i++)
        trials->results[i] = stow(&trials->cargo, trials->sizes[i], trials->sizes[i].height + 1);
}

/* Replaces the packing's last page with the best of the trials, if that is better or there is none. */
static void keep_best(struct packing *packing, struct trials *trials, uint32_t grain)
{
    parallel_for(trials->count, 1, run_trials, trials);
    for (struct packing *result = trials->results; result < trials->results + trials->count; result++) {
        size_t last = packing->page_count ? packing->page_count - 1 : 0;
        if (result->page_count
            && (!packing->page_count || page_cost(result->pages[0], grain) < page_cost(packing->pages[last], grain))) {
            packing->page_count = last;
            APPEND(packing->pages, packing->page_count, result->pages[0]);
            copy_berths(&trials->cargo, result->berths, last, packing->berths);
        }
        packing_free(result);
    }
    for (struct page *page = packing->pages; page < packing->pages + packing->page_count; page++)
        *page = (struct page){rounded_up(page->width, grain), rounded_up(page->height, grain)};
}

void packing_tighten(struct packing *packing, const struct stencil *stencils, size_t count, uint32_t side,
                     uint32_t grain)
{
    if (!packing->page_count)
        return;
    struct trials trials = {.cargo = cargo_of(stencils, count, packing)};
    plan_trials(&trials, side, grain, page_cost(packing->pages[packing->page_count - 1], grain));
    keep_best(packing, &trials, grain);
    free(trials.cargo.order);
}

struct packing pack_tightly(const struct stencil *stencils, size_t count, uint32_t side, uint32_t grain)
{
    struct packing packing = {.berths = allocate(count, sizeof *packing.berths)};
    struct trials trials = {.cargo = cargo_of(stencils, count, &packing)};
    if (count && trials.cargo.area < LIKELY_FIT * side * side) {
        trials.sizes[trials.count++] = (struct page){side, side};
        plan_trials(&trials, side, grain, INFINITY);
        keep_best(&packing, &trials, grain);
    }
    free(trials.cargo.order);
    if (!packing.page_count) {
        packing_free(&packing);
        packing = pack(stencils, count, side);
        packing_tighten(&packing, stencils, count, side, grain);
    }
    return packing;
}

void packing_free(struct packing *packing)
{
    free(packing->berths);
    free(packing->pages);
    *packing = (struct packing){0};
}

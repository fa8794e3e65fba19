#include "coordinator/atlas/page_strip.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

/* Each class searches the pages from their start. So very many bitmaps get coarser classes, which leave a few more
 * gaps. */
enum { MANY_BITMAPS = 1 << 14 };
enum { MOST_CURSORS = 1 << 18, BAND_CURSORS = 1 << 14 };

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

/* Small sizes are exact, and above those there are 2 ^ `bits` classes to each power of two. */
static uint64_t size_class(uint32_t size, int bits)
{
    int shift = size < 8 ? 0 : 31 - bits - __builtin_clz(size);
    return 8 * shift + (size >> shift);
}

static struct search_cursor *cursor_for(struct page_strip *strip, const struct chart_bitmap *bitmap, uint32_t rotation)
{
    const struct oriented_bitmap *oriented = &bitmap->orientations[rotation];
    uint64_t fullness = (uint64_t)(4.0 * bitmap->area / (oriented->width * oriented->height));
    int bits = strip->class_bits;
    uint64_t kind =
        size_class(oriented->width, bits) << 24 | size_class(oriented->height, bits) << 16 | fullness << 8 | rotation;
    struct search_cursor *cursor = &strip->cursors[(kind * 0x9e3779b97f4a7c15u >> 32) % strip->cursor_count];
    if (cursor->kind != kind)
        *cursor = (struct search_cursor){kind, strip->first_row};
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

bool page_strip_place(struct page_strip *strip, const struct chart_bitmap *bitmap, uint32_t limit,
                      struct pack_position *position)
{
    uint32_t top = NONE;
    for (uint32_t rotation = 0; rotation < bitmap->orientation_count; rotation++) {
        const struct oriented_bitmap *oriented = &bitmap->orientations[rotation];
        if (oriented->width > strip->width)
            continue;
        uint32_t *y = &cursor_for(strip, bitmap, rotation)->row, band_limit = strip->end_row + oriented->height;
        uint32_t x = search(strip, oriented, &bitmap->eroded[rotation], band_limit < limit ? band_limit : limit, y);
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

struct page_strip page_strip_create(struct page size, uint32_t narrowest, size_t bitmap_count)
{
    struct page_strip strip = {.width = size.width,
                               .page_height = size.height,
                               .narrowest = narrowest,
                               .end_row = INT32_MAX,
                               .class_bits = bitmap_count < MANY_BITMAPS ? 2 : 1};
    strip.cursor_count = (size_t)min_double(8.0 * bitmap_count, MOST_CURSORS);
    strip.cursors = allocate(strip.cursor_count, sizeof *strip.cursors);
    add_page(&strip);
    return strip;
}

void page_strip_extend(struct page_strip *strip, uint32_t rows)
{
    while (strip->row_count < rows)
        add_page(strip);
}

struct page_strip page_strip_band(const struct page_strip *strip, uint32_t first, uint32_t end)
{
    struct page_strip band = *strip;
    band.first_row = first, band.end_row = end;
    band.cursor_count = strip->cursor_count < BAND_CURSORS ? strip->cursor_count : BAND_CURSORS;
    band.cursors = allocate(band.cursor_count, sizeof *band.cursors);
    return band;
}

void page_strip_reserve(struct page_strip *strip, const uint8_t *taken)
{
    for (uint32_t y = 0; y < strip->page_height; y++, taken += strip->width) {
        struct strip_row *row = &strip->rows[y];
        row->count = strip->widest[y] = 0;
        for (uint32_t start = 0, end = 0; start < strip->width; start = ++end) {
            while (end < strip->width && !taken[end])
                end++;
            if (end > start && end - start >= strip->narrowest)
                APPEND(row->gaps, row->count, (struct free_span){start, end});
            strip->widest[y] = end - start > strip->widest[y] ? end - start : strip->widest[y];
        }
    }
}

void page_strip_free(struct page_strip *strip)
{
    for (uint32_t y = 0; y < strip->row_count; y++)
        free(strip->rows[y].gaps);
    free(strip->rows);
    free(strip->widest);
    free(strip->cursors);
    *strip = (struct page_strip){0};
}

#include "common/finish/chart_boxes.h"

#include "common/finish/filter_window.h"
#include "common/memory.h"

enum { MOST_OVERLAP = 3 }; /* Boxes that add up to this many times the page cost more than filtering it whole. */

/* The charts that have been met so far, in a hash table with open addressing. */
struct chart_table {
    struct chart_box *boxes; /* in the order of their first texels */
    size_t count;
    uint32_t *slots; /* an index into those plus one, or 0 */
    size_t slot_count;
};

static uint32_t *slot_of(const struct chart_table *table, uint32_t chart)
{
    size_t slot = (uint64_t)(chart * 0x9e3779b1u) * table->slot_count >> 32;
    while (table->slots[slot] && table->boxes[table->slots[slot] - 1].chart != chart)
        slot = slot + 1 < table->slot_count ? slot + 1 : 0;
    return &table->slots[slot];
}

/* The table is never more than half full, and `boxes` has room for that many. */
static void enlarge(struct chart_table *table)
{
    free(table->slots);
    table->slot_count = 8 * table->count + 1024;
    table->boxes = reallocate(table->boxes, table->slot_count / 2, sizeof *table->boxes);
    table->slots = allocate(table->slot_count, sizeof *table->slots);
    for (size_t i = 0; i < table->count; i++)
        *slot_of(table, table->boxes[i].chart) = i + 1;
}

/* Spans come row by row. */
static void add_span(struct chart_table *table, uint32_t chart, struct texel_box span)
{
    if (2 * table->count >= table->slot_count)
        enlarge(table);
    uint32_t *slot = slot_of(table, chart);
    if (!*slot) {
        table->boxes[table->count++] = (struct chart_box){chart, span};
        *slot = table->count;
    }
    struct texel_box *box = &table->boxes[*slot - 1].box;
    box->left = span.left < box->left ? span.left : box->left;
    box->right = span.right > box->right ? span.right : box->right;
    box->bottom = span.bottom;
}

static size_t area_of(struct texel_box box)
{
    return (size_t)(box.right - box.left) * (box.bottom - box.top);
}

static struct chart_table list_charts(const struct filter_features *features)
{
    struct chart_table table = {0};
    for (int y = 0; y < features->height; y++) {
        const uint32_t *row = features->charts + (size_t)y * features->width;
        for (int left = 0, right = 0; left < features->width; left = right) {
            while (right < features->width && row[right] == row[left])
                right++;
            if (row[left])
                add_span(&table, row[left], (struct texel_box){left, y, right, y + 1});
        }
    }
    free(table.slots);
    return table;
}

void find_chart_boxes(struct filter_features *features)
{
    struct chart_table table = list_charts(features);
    struct texel_box page = {0, 0, features->width, features->height};
    size_t total = 0;
    for (size_t i = 0; i < table.count; i++)
        total += area_of(table.boxes[i].box);
    if (table.count && total > MOST_OVERLAP * area_of(page)) {
        table.boxes[0] = (struct chart_box){NONE, page};
        table.count = 1;
    }
    features->chart_boxes = table.boxes;
    size_t start_count = 0;
    for (size_t i = 0, filled = FILTER_GRAIN; i <= table.count; i++) {
        if (filled >= FILTER_GRAIN || i == table.count) {
            APPEND(features->batch_starts, start_count, i);
            filled = 0;
        }
        filled += i < table.count ? area_of(table.boxes[i].box) : 0;
    }
    features->batch_count = start_count - 1;
}

#include "common/finish/chart_boxes.h"

#include "common/finish/filter_window.h"
#include "common/grouping.h"
#include "common/memory.h"

enum { MOST_OVERLAP = 3 }; /* Boxes that add up to this many times the page cost more than filtering it whole. */

/* A run of one chart's texels along a row. */
struct span {
    uint32_t chart;
    int left, right, y;
};

struct spans_of_page {
    struct span *at; /* owned; row by row */
    size_t count;
};

static struct spans_of_page list_spans(const struct filter_features *features)
{
    struct spans_of_page spans = {0};
    for (int y = 0, width = features->width; y < features->height; y++) {
        const uint32_t *row = features->charts + (size_t)y * width;
        for (int left = 0, right = 0; left < width; left = right) {
            while (right < width && row[right] == row[left])
                right++;
            if (row[left])
                APPEND(spans.at, spans.count, (struct span){row[left], left, right, y});
        }
    }
    return spans;
}

/* Returns disjoint sets of the spans, in which those of one chart are joined if they touch, even at a corner. */
static uint32_t *join_spans(struct spans_of_page spans)
{
    uint32_t *sets = sets_create(spans.count);
    for (size_t i = 0, first = 0; i < spans.count; i++) {
        struct span span = spans.at[i];
        while (spans.at[first].y < span.y - 1 || (spans.at[first].y < span.y && spans.at[first].right < span.left))
            first++;
        for (size_t above = first; spans.at[above].y < span.y && spans.at[above].left <= span.right; above++)
            if (spans.at[above].chart == span.chart)
                sets_join(sets, above, i);
    }
    return sets;
}

/* Gives each connected piece a number and a box of its own, and returns how many there are. The pieces of a chart that
 * was cut may lie far apart on the page. */
static size_t number_pieces(struct filter_features *features)
{
    struct spans_of_page spans = list_spans(features);
    uint32_t *pieces = join_spans(spans), count = sets_number(pieces, spans.count);
    features->chart_boxes = allocate(count, sizeof *features->chart_boxes);
    for (size_t i = 0; i < spans.count; i++) {
        struct span span = spans.at[i];
        struct chart_box *piece = &features->chart_boxes[pieces[i]];
        if (!piece->chart)
            *piece = (struct chart_box){pieces[i] + 1, {span.left, span.y, span.right, span.y + 1}};
        piece->box.left = span.left < piece->box.left ? span.left : piece->box.left;
        piece->box.right = span.right > piece->box.right ? span.right : piece->box.right;
        piece->box.bottom = span.y + 1;
        uint32_t *row = features->charts + (size_t)span.y * features->width, number = piece->chart;
        for (int x = span.left; x < span.right; x++)
            row[x] = number;
    }
    free(pieces);
    free(spans.at);
    return count;
}

static size_t area_of(struct texel_box box)
{
    return (size_t)(box.right - box.left) * (box.bottom - box.top);
}

void find_chart_boxes(struct filter_features *features)
{
    size_t count = number_pieces(features);
    struct chart_box *boxes = features->chart_boxes;
    struct texel_box page = {0, 0, features->width, features->height};
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += area_of(boxes[i].box);
    if (count && total > MOST_OVERLAP * area_of(page)) {
        boxes[0] = (struct chart_box){NONE, page};
        count = 1;
    }
    size_t start_count = 0;
    for (size_t i = 0, filled = FILTER_GRAIN; i <= count; i++) {
        if (filled >= FILTER_GRAIN || i == count) {
            APPEND(features->batch_starts, start_count, i);
            filled = 0;
        }
        filled += i < count ? area_of(boxes[i].box) : 0;
    }
    features->batch_count = start_count - 1;
}

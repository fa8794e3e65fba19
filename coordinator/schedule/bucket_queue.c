#include "coordinator/schedule/bucket_queue.h"

#include <assert.h>
#include <string.h>

#include "common/parallel.h"

static int by_first(const void *a, const void *b)
{
    uint32_t first = ((const struct index_span *)a)->first, second = ((const struct index_span *)b)->first;
    return (first > second) - (first < second);
}

void spans_sort(struct spans *spans)
{
    size_t sorted = 1;
    while (sorted < spans->count && spans->at[sorted - 1].first < spans->at[sorted].first)
        sorted++;
    if (sorted < spans->count)
        qsort(spans->at, spans->count, sizeof *spans->at, by_first);
}

/* An index, and the span that it is in. */
struct span_cursor {
    const struct index_span *span;
    uint32_t index;
};

struct span_loop {
    struct span_cursor *cursors; /* owned; one for the start of each chunk */
    size_t cursor_count, grain;
    void (*body)(void *context, struct index_span piece, size_t place);
    void *context;
};

static void visit_pieces(void *context, size_t first, size_t end)
{
    const struct span_loop *loop = context;
    struct span_cursor at = loop->cursors[first / loop->grain];
    for (size_t place = first; place < end; at.span++) {
        uint32_t from = place == first ? at.index : at.span->first;
        uint32_t count = at.span->end - from < end - place ? at.span->end - from : (uint32_t)(end - place);
        loop->body(loop->context, (struct index_span){from, from + count}, place);
        place += count;
    }
}

void spans_parallel_for(const struct spans *spans, size_t grain,
                        void (*body)(void *context, struct index_span piece, size_t place), void *context)
{
    struct span_loop loop = {.grain = grain, .body = body, .context = context};
    size_t count = 0;
    for (const struct index_span *span = spans->at; span != spans->at + spans->count; span++) {
        count += span->end - span->first;
        for (size_t place; (place = loop.cursor_count * grain) < count;)
            APPEND(loop.cursors, loop.cursor_count, (struct span_cursor){span, span->end - (uint32_t)(count - place)});
    }
    parallel_for(count, grain, visit_pieces, &loop);
    free(loop.cursors);
}

static uint64_t key_of(const struct level_bucket *bucket)
{
    return (uint64_t)bucket->level << 32 | bucket->range;
}

/* Returns the place of the bucket that has the level and range of `wanted`, and inserts that if there is none. */
static size_t find_bucket(struct bucket_queue *queue, struct level_bucket wanted)
{
    if (queue->latest < queue->count && key_of(&queue->buckets[queue->latest]) == key_of(&wanted))
        return queue->latest;
    size_t at = 0;
    while (at < queue->count && key_of(&queue->buckets[at]) < key_of(&wanted))
        at++;
    if (at == queue->count || key_of(&queue->buckets[at]) != key_of(&wanted)) {
        queue->buckets = reallocate(queue->buckets, queue->count + 1, sizeof *queue->buckets);
        memmove(&queue->buckets[at + 1], &queue->buckets[at], (queue->count++ - at) * sizeof *queue->buckets);
        queue->buckets[at] = wanted;
    }
    return queue->latest = at;
}

void bucket_queue_push(struct bucket_queue *queue, uint32_t level, struct index_span span)
{
    enum { RANGE = 1 << 19 }; /* indices, a fraction of a usual page */
    assert(span.first < span.end);
    size_t at = find_bucket(queue, (struct level_bucket){.level = level, .range = span.first / RANGE});
    spans_add(&queue->buckets[at].spans, span);
}

struct index_span bucket_queue_pop(struct bucket_queue *queue, uint32_t level, uint32_t limit)
{
    struct level_bucket *bucket = queue->buckets;
    if (!queue->count || bucket->level != level)
        return (struct index_span){0};
    assert(limit > 0 && bucket->taken < bucket->spans.count);
    struct index_span *next = &bucket->spans.at[bucket->taken];
    struct index_span taken = {next->first, next->end - next->first > limit ? next->first + limit : next->end};
    next->first = taken.end;
    if (next->first == next->end && ++bucket->taken == bucket->spans.count) {
        free(bucket->spans.at);
        memmove(bucket, bucket + 1, --queue->count * sizeof *bucket);
    }
    return taken;
}

void bucket_queue_free(struct bucket_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        free(queue->buckets[i].spans.at);
    free(queue->buckets);
    *queue = (struct bucket_queue){0};
}

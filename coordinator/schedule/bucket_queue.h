/* A bucket queue of indices, with a first-in, first-out bucket for each level and range of indices. So a level is
 * served roughly in the order of its indices, however they arrived. Neighbouring texels mostly advance together, so
 * indices are kept as spans, which cost almost nothing for each texel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/memory.h"

struct index_span {
    uint32_t first, end;
};

struct spans {
    struct index_span *at; /* owned */
    size_t count;
};

#define FOR_EACH_INDEX(index, spans)                                                                \
    for (const struct index_span *span = (spans)->at; span != (spans)->at + (spans)->count; span++) \
        for (uint32_t index = span->first; index < span->end; index++) /* NOLINT(bugprone-macro-parentheses) */

static inline struct index_span span_of(uint32_t index)
{
    return (struct index_span){index, index + 1};
}

static inline void spans_add(struct spans *spans, struct index_span span)
{
    if (spans->count && spans->at[spans->count - 1].end == span.first)
        spans->at[spans->count - 1].end = span.end;
    else
        APPEND(spans->at, spans->count, span);
}

void spans_sort(struct spans *spans);

/* Calls `body` in parallel for pieces that cover the spans, with `grain` indices to a chunk. `place` is the number
 * of indices before the piece. */
void spans_parallel_for(const struct spans *spans, size_t grain,
                        void (*body)(void *context, struct index_span piece, size_t place), void *context);

struct level_bucket {
    uint32_t level, range;
    struct spans spans;
    size_t taken; /* how many spans have been popped; an empty bucket is removed */
};

struct bucket_queue {
    struct level_bucket *buckets; /* owned; sorted by level and then by range */
    size_t count;
    size_t latest; /* where the latest span went, which is tried first for the next */
};

void bucket_queue_push(struct bucket_queue *queue, uint32_t level, struct index_span span);

/* Pops a span of at most `limit` indices from the lowest bucket. The span is empty if that bucket is not at `level`. */
struct index_span bucket_queue_pop(struct bucket_queue *queue, uint32_t level, uint32_t limit);
void bucket_queue_free(struct bucket_queue *queue);

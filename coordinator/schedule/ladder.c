#include "coordinator/schedule/ladder.h"

#include <string.h>

#include "common/parallel.h"

static int by_first(const void *a, const void *b)
{
    uint32_t first = ((const struct span *)a)->first, second = ((const struct span *)b)->first;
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
struct bookmark {
    const struct span *span;
    uint32_t index;
};

struct sharing {
    struct bookmark *bookmarks; /* owned; of every place that is a multiple of the grain */
    size_t bookmark_count, grain;
    void (*body)(void *context, struct span piece, size_t place);
    void *context;
};

static void visit_pieces(void *context, size_t first, size_t end)
{
    const struct sharing *sharing = context;
    struct bookmark at = sharing->bookmarks[first / sharing->grain];
    for (size_t place = first; place < end; at.span++) {
        uint32_t from = place == first ? at.index : at.span->first;
        uint32_t count = at.span->end - from < end - place ? at.span->end - from : (uint32_t)(end - place);
        sharing->body(sharing->context, (struct span){from, from + count}, place);
        place += count;
    }
}

void spans_share(const struct spans *spans, size_t grain, void (*body)(void *context, struct span piece, size_t place),
                 void *context)
{
    struct sharing sharing = {.grain = grain, .body = body, .context = context};
    size_t count = 0;
    for (const struct span *span = spans->at; span != spans->at + spans->count; span++) {
        count += span->end - span->first;
        for (size_t place; (place = sharing.bookmark_count * grain) < count;)
            APPEND(sharing.bookmarks, sharing.bookmark_count,
                   (struct bookmark){span, span->end - (uint32_t)(count - place)});
    }
    parallel_for(count, grain, visit_pieces, &sharing);
    free(sharing.bookmarks);
}

void ladder_add(struct ladder *ladder, uint32_t level, struct span span)
{
    size_t at = 0;
    while (at < ladder->count && ladder->rungs[at].level < level)
        at++;
    if (at == ladder->count || ladder->rungs[at].level != level) {
        ladder->rungs = reallocate(ladder->rungs, ladder->count + 1, sizeof *ladder->rungs);
        memmove(&ladder->rungs[at + 1], &ladder->rungs[at], (ladder->count++ - at) * sizeof *ladder->rungs);
        ladder->rungs[at] = (struct rung){.level = level};
    }
    spans_add(&ladder->rungs[at].queue, span);
}

struct span ladder_take(struct ladder *ladder, uint32_t level, uint32_t most)
{
    struct rung *rung = ladder->rungs;
    if (!ladder->count || rung->level != level)
        return (struct span){0};
    struct span *next = &rung->queue.at[rung->taken];
    struct span taken = {next->first, next->end - next->first > most ? next->first + most : next->end};
    next->first = taken.end;
    if (next->first == next->end && ++rung->taken == rung->queue.count) {
        free(rung->queue.at);
        memmove(rung, rung + 1, --ladder->count * sizeof *rung);
    }
    return taken;
}

void ladder_free(struct ladder *ladder)
{
    for (size_t i = 0; i < ladder->count; i++)
        free(ladder->rungs[i].queue.at);
    free(ladder->rungs);
    *ladder = (struct ladder){0};
}

#include "coordinator/schedule/ladder.h"

#include <string.h>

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

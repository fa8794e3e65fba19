#include "coordinator/schedule/sight.h"

#include <stdatomic.h>
#include <string.h>

#include "common/parallel.h"

/* Leases of this size overlap: one is listed and another settled while a third is traced. */
enum { MOST_CULLED = 1 << 18 };

bool sight_look(struct sight *sight, const struct view *views, size_t view_count, uint32_t texel_count)
{
    if (view_count == sight->view_count && (!view_count || !memcmp(views, sight->views, view_count * sizeof *views)))
        return false;
    uint32_t outlook = sight->outlook + 1;
    sight_free(sight);
    *sight = (struct sight){.views = duplicate(views, view_count, sizeof *views),
                            .view_count = view_count,
                            .outlook = outlook,
                            .undecided = view_count ? texel_count : 0};
    if (sight->undecided) {
        sight->levels = allocate(texel_count, sizeof *sight->levels);
        parallel_touch(sight->levels, texel_count * sizeof *sight->levels);
        ladder_add(&sight->waiting, 0, (struct span){0, texel_count});
    }
    return true;
}

/* Lists those of a span's texels that are at the task's level. */
static void list_at_level(const struct sight *sight, struct span span, struct task *task)
{
    for (uint32_t first = span.first, end; first < span.end; first = end + 1) {
        for (end = sight->doubled ? first : span.end; end < span.end && sight->levels[end] == task->level;)
            end++;
        if (end > first)
            spans_add(&task->items, (struct span){first, end});
        task->terms.item_count += end - first;
    }
}

bool sight_take(struct sight *sight, const struct appetite *appetite, struct task *task)
{
    uint32_t wanted = (uint32_t)fmin(
        appetite_items(appetite, sight->undecided, &(struct lease_terms){.sample_count = 1}), MOST_CULLED);
    while (sight->waiting.count) {
        uint32_t level = sight->waiting.rungs[0].level, *count = &task->terms.item_count;
        *task = (struct task){FOR_SIGHT,
                              {.kind = LEASE_CULLING, .view = sight->views[level]},
                              .level = level,
                              .outlook = sight->outlook,
                              .fullness = 1};
        struct span span;
        while (*count < wanted && (span = ladder_take(&sight->waiting, level, wanted - *count)).end)
            list_at_level(sight, span, task);
        if (*count)
            return true;
    }
    return false;
}

void sight_put_back(struct sight *sight, const struct task *task)
{
    if (task->outlook != sight->outlook)
        return;
    sight->doubled = true;
    FOR_EACH_INDEX (texel, &task->items)
        if (sight->levels[texel] == task->level)
            ladder_add(&sight->waiting, task->level, span_of(texel));
}

struct settling {
    struct sight *sight;
    uint32_t level;
    const uint8_t *answer;
    atomic_uint decided;
};

static void settle_texels(void *context, struct span texels, size_t place)
{
    struct settling *settling = context;
    struct sight *sight = settling->sight;
    const uint8_t *answer = settling->answer + place;
    uint32_t *levels = sight->levels, level = settling->level, decided = 0;
    bool last = level + 1 == sight->view_count;
    for (uint32_t texel = texels.first; texel < texels.end; texel++) {
        bool seen = *answer++;
        if (levels[texel] != level)
            continue;
        levels[texel] = seen ? NONE : level + 1;
        if (seen || last)
            decided++;
        else
            ladder_add(&sight->waiting, level + 1, span_of(texel));
    }
    settling->decided += decided;
}

/* Only the last view adds nothing to the ladder, and so may have several threads. */
void sight_settle(struct sight *sight, const struct task *task, const uint8_t *answer)
{
    if (task->outlook != sight->outlook)
        return;
    struct settling settling = {sight, task->level, answer, 0};
    size_t grain = task->level + 1 == sight->view_count ? ITEMS_A_RUN : task->terms.item_count;
    spans_share(&task->items, grain, settle_texels, &settling);
    sight->undecided -= settling.decided;
}

void sight_free(struct sight *sight)
{
    free(sight->views);
    free(sight->levels);
    ladder_free(&sight->waiting);
    *sight = (struct sight){0};
}

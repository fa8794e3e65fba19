#include "coordinator/schedule/sight.h"

#include <string.h>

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
        ladder_add(&sight->waiting, 0, (struct span){0, texel_count});
    }
    return true;
}

bool sight_take(struct sight *sight, const struct appetite *appetite, struct task *task)
{
    uint32_t wanted = (uint32_t)fmin(
                 appetite_items(appetite, sight->undecided, &(struct lease_terms){.sample_count = 1}), MOST_CULLED),
             count = 0;
    while (!count && sight->waiting.count) {
        uint32_t level = sight->waiting.rungs[0].level;
        *task = (struct task){.purpose = FOR_SIGHT, .level = level, .outlook = sight->outlook, .fullness = 1};
        struct span span;
        while (count < wanted && (span = ladder_take(&sight->waiting, level, wanted - count)).end)
            for (uint32_t texel = span.first; texel < span.end; texel++)
                if (sight->levels[texel] == level) {
                    spans_add(&task->items, span_of(texel));
                    count++;
                }
        task->terms = (struct lease_terms){.kind = LEASE_CULLING, .item_count = count, .view = sight->views[level]};
    }
    return count > 0;
}

void sight_put_back(struct sight *sight, const struct task *task)
{
    if (task->outlook != sight->outlook)
        return;
    FOR_EACH_INDEX (texel, &task->items)
        if (sight->levels[texel] == task->level)
            ladder_add(&sight->waiting, task->level, span_of(texel));
}

void sight_settle(struct sight *sight, const struct task *task, const uint8_t *answer)
{
    if (task->outlook != sight->outlook)
        return;
    FOR_EACH_INDEX (texel, &task->items) {
        bool seen = *answer++;
        if (sight->levels[texel] != task->level)
            continue;
        sight->levels[texel] = seen ? NONE : task->level + 1;
        if (sight->levels[texel] < sight->view_count)
            ladder_add(&sight->waiting, task->level + 1, span_of(texel));
        else
            sight->undecided--;
    }
}

void sight_free(struct sight *sight)
{
    free(sight->views);
    free(sight->levels);
    ladder_free(&sight->waiting);
    *sight = (struct sight){0};
}

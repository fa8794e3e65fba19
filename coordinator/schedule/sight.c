#include "coordinator/schedule/sight.h"

void sight_reset(struct sight *sight, const struct view *views, size_t view_count, uint32_t texel_count)
{
    uint32_t outlook = sight->outlook + 1;
    sight_free(sight);
    *sight = (struct sight){.views = duplicate(views, view_count, sizeof *views),
                            .view_count = view_count,
                            .outlook = outlook,
                            .levels = view_count ? allocate(texel_count, sizeof *sight->levels) : NULL};
}

void sight_ask(struct sight *sight, uint32_t texel)
{
    ladder_add(&sight->waiting, 0, texel);
    sight->undecided++;
}

bool sight_take(struct sight *sight, const struct appetite *appetite, struct task *task)
{
    uint32_t wanted = appetite_items(appetite, sight->undecided, 1), count = 0;
    while (!count && sight->waiting.count) {
        uint32_t level = sight->waiting.rungs[0].level;
        *task = (struct task){.purpose = FOR_SIGHT, .level = level, .outlook = sight->outlook, .fullness = 1};
        struct span span;
        while (count < wanted && (span = ladder_take(&sight->waiting, level, wanted - count)).end)
            for (uint32_t texel = span.first; texel < span.end; texel++)
                if (sight->levels[texel] == level) {
                    spans_add(&task->items, texel);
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
            ladder_add(&sight->waiting, task->level, texel);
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
            ladder_add(&sight->waiting, task->level + 1, texel);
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

/* Which texels the views see. Each texel is tried against one view after another, until one sees it. */
#pragma once

#include "coordinator/schedule/task.h"

/* A zeroed one has no views. */
struct sight {
    struct view *views; /* owned */
    uint32_t view_count;
    uint32_t outlook;      /* counts the sets of views, so that answers about an old one are known */
    uint32_t *levels;      /* owned; for each texel the next view to try, or NONE once it is seen; NULL with no views */
    struct ladder waiting; /* by that view */
    uint32_t undecided;
    bool doubled; /* a lease was put back, so a texel may have been answered for while it waits */
};

/* Starts afresh, with every texel to be decided. False, with all left as it is, if those are its views already. */
bool sight_look(struct sight *sight, const struct view *views, size_t view_count, uint32_t texel_count);

bool sight_take(struct sight *sight, const struct appetite *appetite, struct task *task);
void sight_put_back(struct sight *sight, const struct task *task);
void sight_settle(struct sight *sight, const struct task *task, const uint8_t *answer);
void sight_free(struct sight *sight);

static inline bool sight_sees(const struct sight *sight, uint32_t texel)
{
    return sight->levels && sight->levels[texel] == NONE;
}

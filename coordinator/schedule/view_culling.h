/* Finds which texels the views see, by handing out culling leases. Each texel is tested against one view after
 * another, until one sees it. */
#pragma once

#include "coordinator/schedule/task.h"

/* A zeroed one has no views. */
struct view_culling {
    struct view *views; /* owned */
    uint32_t view_count;
    uint32_t generation; /* counts the sets of views, so that stale answers are recognised */
    uint32_t *levels;    /* owned; for each texel the next view to try, or NONE once it is seen; NULL with no views */
    struct bucket_queue waiting; /* keyed by that view */
    uint32_t undecided;
    bool requeued;   /* a lease was requeued, so a queued texel may already have been answered */
    bool is_partial; /* some texels were left out, and count as unseen */
};

/* Starts again with every texel undecided. Returns false, and changes nothing, if these are already its views. */
bool view_culling_set_views(struct view_culling *culling, const struct view *views, size_t view_count,
                            uint32_t texel_count);

/* Call this straight after that has returned true. Only the texels in `wanted` are then tested. */
void view_culling_restrict(struct view_culling *culling, const struct spans *wanted);

bool view_culling_take(struct view_culling *culling, const struct lease_size *size, struct lease_task *task);
void view_culling_requeue(struct view_culling *culling, const struct lease_task *task);
void view_culling_merge(struct view_culling *culling, const struct lease_task *task, const uint8_t *answer);
void view_culling_free(struct view_culling *culling);

static inline bool view_culling_is_visible(const struct view_culling *culling, uint32_t texel)
{
    return culling->levels && culling->levels[texel] == NONE;
}

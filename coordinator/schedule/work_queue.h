/* The work that is left, and the order in which it is handed out. It knows nothing of workers or time.
 *
 * The items are the texels followed by the probes. They fall into tiers: by priority, and within a priority the
 * visible before the hidden. A tier is finished before the next begins, except that a worker which holds all the
 * final passes of a tier may get leases of the next, as any worker may while the rest of a tier awaits the survey. A
 * visible tier has a group for each page, and serves the page with the most unfinished texels. Otherwise the items with
 * the fewest samples go first, so that all advance together. */
#pragma once

#include "common/stopping.h"
#include "common/survey/survey.h"
#include "coordinator/schedule/cache_builder.h"
#include "coordinator/schedule/view_culling.h"

/* The priorities as positions in the order of work, where 0 goes first. A zeroed one gives every item the same
 * position. */
struct priority_order {
    uint32_t *of_texels; /* owned, or NULL */
    uint32_t of_probes, last;
};

enum { MOST_HALVINGS = 5 };

/* The inputs of a work queue. The queue takes ownership of `priority_order`; everything else must outlive it. */
struct workload {
    struct progress *progress; /* answers are merged into this */
    const struct layout *layout;
    const struct survey *survey;
    struct view_culling *culling; /* the queue updates this */
    struct priority_order priority_order;
    const uint8_t *halvings; /* NULL, or for each texel how often `samples` is halved: see samples_after_halvings */
    uint32_t samples;
    float target_error;
    float daylight;     /* from scene_daylight */
    bool direct_only;   /* from is_direct_only */
    bool ample_bounces; /* whether the job allows AMPLE_BOUNCES */
};

/* Returns how many samples a texel may get, which is `samples` or the end of a pass. */
static inline uint32_t samples_after_halvings(uint32_t samples, uint32_t halvings)
{
    uint32_t halved = whole_samples(samples >> (halvings < MOST_HALVINGS ? halvings : MOST_HALVINGS));
    return !halvings || samples < FIRST_PASS ? samples : halved > FIRST_PASS ? halved : FIRST_PASS;
}

/* Whether every texel and probe has the samples that it needs. */
bool workload_is_done(const struct workload *work);

struct work_item {
    uint32_t group;
    uint32_t samples_left; /* an estimate, but 0 if and only if the item is finished */
};

/* The items of one tier and page. Hidden tiers and probes are not split by page. */
struct work_group {
    uint32_t tier, page;
    enum lease_kind kind;
    uint32_t unfinished;
    /* Keyed by whole samples; an entry whose item has advanced is dropped when it is popped. */
    struct bucket_queue waiting;
};

struct work_queue {
    struct workload work;
    struct stopping_rule stopping;
    struct work_item *items;
    bool *leased; /* for each item, whether it is out on a lease or awaits the survey, and so is in no bucket queue */
    uint32_t texel_count, item_count;
    uint32_t surveyed; /* how many of the first texels are known to have their validity */

    struct work_group *groups;
    struct work_group **by_tier;
    size_t group_count, finished_groups; /* the finished groups are at the start of by_tier */
    bool calibration_leased;
    uint32_t least_limit; /* the fewest samples that any texel may get */
    struct cache_builder cache;

    uint32_t unfinished;
    uint32_t final_texels; /* as work_queue_final_texels last found */
    uint64_t paths_left;   /* an estimate */
    uint64_t merges;       /* counts the merged answers, starting at 1 */
    uint64_t *stamps;      /* for each TILE_AREA items, the last merge that touched them */
};

void work_queue_create(struct work_queue *queue, const struct workload *work, const struct view *views,
                       size_t view_count);
void work_queue_free(struct work_queue *queue);

/* Makes the texels available that have been surveyed since the last call. Returns whether all are. */
bool work_queue_follow_survey(struct work_queue *queue);

/* If the views are new, tracing pauses until culling has found the texels that they see. */
void work_queue_set_views(struct work_queue *queue, const struct view *views, size_t count);

/* Chooses the next task. Returns false if there is nothing to hand out until some answer arrives. */
bool work_queue_take(struct work_queue *queue, const struct lease_size *size, struct lease_task *task);

/* Returns the task's items in the form that a lease carries. The caller owns them. */
struct lease_item *work_queue_list_items(const struct work_queue *queue, const struct lease_task *task);

/* Makes the task's items available again. Call it at most once for a task. The task's own answer is still accepted
 * if it arrives first. */
void work_queue_requeue(struct work_queue *queue, const struct lease_task *task);

/* What became of a task's paths. */
struct merged_paths {
    uint64_t kept;
    uint64_t skipped; /* not traced, since their texels stopped before the end of a multi-pass lease */
};

/* Merges an answer, except for the items that another answer has already advanced. */
struct merged_paths work_queue_merge(struct work_queue *queue, const struct lease_task *task, const void *answer,
                                     struct ray_counts rays);

/* Returns how many of the first texels are all finished. */
uint32_t work_queue_final_texels(struct work_queue *queue);

/* Returns whether the tile may have changed since the queue's count of merges was `merges`. */
bool work_queue_tile_changed(const struct work_queue *queue, const struct tile *tile, uint64_t merges);

/* The work that is left, and its order; it knows nothing of workers or time.
 *
 * Items, which are the texels and then the probes, fall into tiers: by priority, and within one the visible before
 * the hidden. A tier is finished before the next begins, though a worker that holds all its last passes gets the next
 * behind them. A visible tier has a group for each page, and serves the one with the most unfinished texels.
 * Otherwise whatever has the fewest samples goes first, so all advance together. */
#pragma once

#include "common/stopping.h"
#include "coordinator/schedule/progress.h"
#include "coordinator/schedule/view_culling.h"
#include "coordinator/survey/survey.h"

/* Priorities as places in a queue: 0 goes first. A zeroed one puts everything in the same place. */
struct priority_order {
    uint32_t *of_texels; /* owned, or NULL */
    uint32_t of_probes, last;
};

/* The backlog takes the precedence. All else that this points to must outlive it. */
struct workload {
    struct progress *progress; /* which the answers are merged into */
    const struct layout *layout;
    const struct survey *survey;
    struct view_culling *culling; /* which is brought up to date */
    struct priority_order priority_order;
    uint32_t samples;
    float target_error;
    float daylight;   /* from scene_daylight */
    bool direct_only; /* from is_direct_only */
};

struct work_item {
    uint32_t group;
    uint32_t samples_left; /* a guess, but 0 if and only if it is finished */
};

struct work_group {
    uint32_t tier, page;
    enum lease_kind kind;
    uint32_t unfinished;
    struct bucket_queue waiting; /* by whole samples; an entry whose item has moved on is dropped when it comes up */
};

struct work_queue {
    struct workload work;
    struct stopping_rule stopping;
    struct work_item *items;
    bool *leased; /* for each item: whether it is out, and so on no ladder */
    uint32_t texel_count, item_count;

    struct work_group *groups;
    struct work_group **by_tier;
    size_t group_count, finished_groups; /* the latter at the start of by_tier */
    bool calibration_leased;

    uint32_t unfinished;
    uint64_t paths_left; /* a guess */
    uint64_t merges;     /* from 1 */
    uint64_t *stamps;    /* for each TILE_AREA items, the last merge that touched them */
};

void work_queue_create(struct work_queue *queue, const struct workload *work, const struct view *views,
                       size_t view_count);
void work_queue_free(struct work_queue *queue);

/* No more is traced until culling has found what the views see, unless that is known. */
void work_queue_set_views(struct work_queue *queue, const struct view *views, size_t count);

/* False if there is nothing to do until some answer comes. */
bool work_queue_take(struct work_queue *queue, const struct lease_size *size, struct lease_task *task);

/* The task's list as a worker wants it. Owned by the caller. */
struct lease_item *work_queue_list_items(const struct work_queue *queue, const struct lease_task *task);

/* Offers its items again; once for a task at most. Its own answer is still good, if it comes first. */
void work_queue_requeue(struct work_queue *queue, const struct lease_task *task);

/* Of a task's paths. */
struct merged_paths {
    uint64_t kept;
    uint64_t skipped; /* by texels that stopped before the end of a course */
};

/* Merges what is still news. */
struct merged_paths work_queue_merge(struct work_queue *queue, const struct lease_task *task, const void *answer,
                                     struct ray_counts rays);

/* Whether a merge after that one may have touched the tile. */
bool work_queue_tile_changed(const struct work_queue *queue, const struct tile *tile, uint64_t merges);

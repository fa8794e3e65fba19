/* The scheduler decides which worker gets which work, and how much at a time. It is a pure state machine: events and
 * the time come in, and leases go out. */
#pragma once

#include "common/protocol.h"
#include "coordinator/schedule/work_queue.h"

/* A lease that a worker has not answered yet. */
struct active_lease {
    struct lease_task task;
    double work;        /* in paths */
    double issued, due; /* when it was sent, and when its answer is expected */
    bool recalled;      /* its items have been requeued for other workers */
};

struct scheduled_worker {
    bool present;
    uint32_t depth, least_items;
    double min_work;

    struct active_lease *leases; /* owned; oldest first */
    uint32_t lease_count;
    float load; /* in full-sized leases; infinite while it holds a recalled one */

    double recent_work, recent_seconds; /* exponentially decaying sums, whose ratio is its speed */
    double total_work, busy_seconds;
    uint64_t paths; /* those that went into the sums */
};

struct schedule {
    struct work_queue queue;
    struct scheduled_worker *workers; /* owned */
    uint32_t worker_count;
    double lease_seconds; /* what a lease should take; may be changed at any time */
    bool steered;
    uint64_t last_id;
};

void schedule_create(struct schedule *schedule, const struct workload *work, const struct view *views,
                     size_t view_count, uint32_t worker_count);
void schedule_free(struct schedule *schedule);

/* Tells the scheduler that a user may move the camera or edit the job, so that it keeps the latency low. */
void schedule_expect_steering(struct schedule *schedule);

/* Marks a worker as ready, for the first time or again. It can hold `depth` leases at once, and a lease needs
 * `least_paths` and `least_items` to keep its device busy. */
void schedule_join(struct schedule *schedule, uint32_t worker, uint32_t depth, uint64_t least_paths,
                   uint32_t least_items);

/* Requeues a worker's leases for the others. If its answers arrive first after all, they still count. */
void schedule_lose(struct schedule *schedule, uint32_t worker);

/* Returns the next lease to send, which the caller owns, and sets its worker. Call it after any event, until it
 * returns NULL. */
struct lease *schedule_next(struct schedule *schedule, double now, uint32_t *worker);

/* Merges an answer. One for a lease that the worker does not hold is ignored. */
void schedule_answer(struct schedule *schedule, double now, uint32_t worker, const struct answer_header *answer_header,
                     const void *answer);

/* Recalls leases that are late, or that an idle worker would finish sooner. Call it at least 50 times a second,
 * after schedule_next has returned NULL. */
void schedule_review(struct schedule *schedule, double now);

/* Returns a worker's speed in paths a second, or 0 until it has answered. */
double schedule_speed(const struct schedule *schedule, uint32_t worker);

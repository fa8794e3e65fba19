/* Who does which work, and how much at a time. A pure state machine: events and the time come in, leases go out. */
#pragma once

#include "common/protocol.h"
#include "coordinator/schedule/work_queue.h"

/* A lease that is out. */
struct active_lease {
    struct lease_task task;
    double work;        /* in paths */
    double issued, due; /* when, and when it should be back */
    bool recalled;      /* its items have been offered again */
};

struct scheduled_worker {
    bool present;
    uint32_t depth, least_items;
    double min_work;

    struct active_lease *leases; /* owned; oldest first */
    uint32_t lease_count;
    float load; /* in full leases; infinite while it has a recalled one */

    double recent_work, recent_seconds; /* fading sums, whose ratio is its speed */
    double busy_seconds;
    uint64_t paths; /* that were kept */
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

/* Somebody is watching, who may move the camera or edit the job. */
void schedule_expect_steering(struct schedule *schedule);

/* A worker is ready, for the first time or again. */
void schedule_join(struct schedule *schedule, uint32_t worker, uint32_t depth, uint64_t least_paths,
                   uint32_t least_items);

/* Its leases go to others. Should it answer them first after all, that counts. */
void schedule_lose(struct schedule *schedule, uint32_t worker);

/* The next lease to send, owned by the caller, and to whom. Call it after any event, until it gives NULL. */
struct lease *schedule_next(struct schedule *schedule, double now, uint32_t *worker);

/* Ignores a lease that the worker does not have. */
void schedule_answer(struct schedule *schedule, double now, uint32_t worker, const struct answer_header *answer_header,
                     const void *answer);

/* Takes back leases that are late, or that an idle worker would finish sooner. Call it at least 50 times a second, when
 * schedule_next has nothing more. */
void schedule_review(struct schedule *schedule, double now);

/* Paths a second; 0 until it has answered. */
double schedule_speed(const struct schedule *schedule, uint32_t worker);

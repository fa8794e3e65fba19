/* The private state of a farm, shared by farm.c and run.c. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "coordinator/farm/worker_registry.h"

struct farm {
    struct messages *messages;
    struct worker_options options;
    cpu_set_t share; /* where the worker's threads run; empty: anywhere */
    bool takes_tasks;
    atomic_bool uses_device; /* The worker sets this. */

    /* The rest is rank 0's. */
    pthread_t own_worker;
    bool has_worker; /* that thread is yet to be joined */
    bool retired;    /* it has been told to shut down */
    bool loaded;     /* it may be reading the scene */
    bool has_layout; /* the workers have been sent one for the next run */
    struct worker_registry registry;
    struct early_bvh early_bvh;

    pthread_mutex_t turnstile, lock; /* the lock guards what follows, and the sums during a run */
    const struct layout *layout;     /* of the run under way, or NULL */
    const struct work_queue *queue;
    struct job_view view;
    bool has_view; /* if false, the job's own views apply */
    atomic_bool view_changed;
};

/* A waiting thread holds the turnstile, so a thread that takes the lock repeatedly cannot starve another. */
static inline void farm_lock(struct farm *farm)
{
    pthread_mutex_lock(&farm->turnstile);
    pthread_mutex_lock(&farm->lock);
    pthread_mutex_unlock(&farm->turnstile);
}

static inline void farm_unlock(struct farm *farm)
{
    pthread_mutex_unlock(&farm->lock);
}

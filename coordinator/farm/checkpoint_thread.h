/* Checkpoints, written on a thread of their own from a snapshot. */
#pragma once

#include <stdatomic.h>

#include "common/parallel.h"
#include "coordinator/farm/farm.h"

struct checkpoint_thread {
    const struct farm_run_options *options;
    double last_end;      /* by clock_seconds */
    uint64_t saved_paths; /* in the last that was written */

    bool shares_sums; /* the snapshot's sums are the bake's own, so nothing may be merged meanwhile */
    struct progress snapshot;
    struct async_task writer;
    atomic_bool written;
};

/* Whether it is time to begin one. Clears away one that has been written. */
bool checkpoint_is_due(struct checkpoint_thread *checkpoints, const struct progress *progress);
void checkpoint_thread_start(struct checkpoint_thread *checkpoints, const struct progress *progress);

/* Waits for the one under way, if any. */
void checkpoint_thread_wait(struct checkpoint_thread *checkpoints);

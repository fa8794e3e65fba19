/* Periodic checkpoints during a run: decides when one is due, and writes a snapshot of the progress on a thread of
 * its own. bake/checkpointer.h does the writing. */
#pragma once

#include <stdatomic.h>

#include "common/parallel.h"
#include "coordinator/farm/farm.h"

struct checkpoint_thread {
    const struct farm_run_options *options;
    double last_end;        /* by clock_seconds */
    uint64_t saved_version; /* of the last checkpoint, by progress_version */

    bool shares_sums; /* the snapshot points to the live sums, so nothing may be merged meanwhile */
    struct progress snapshot;
    struct async_task writer;
    atomic_bool written;
};

/* Returns whether it is time to start a checkpoint. It also joins the thread of one that has been written. */
bool checkpoint_is_due(struct checkpoint_thread *checkpoints, const struct progress *progress);
void checkpoint_thread_start(struct checkpoint_thread *checkpoints, const struct progress *progress);

/* Waits for the checkpoint that is being written, if any. */
void checkpoint_thread_wait(struct checkpoint_thread *checkpoints);

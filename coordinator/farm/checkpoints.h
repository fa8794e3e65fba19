/* Checkpoints, written on a thread of their own from a snapshot. */
#pragma once

#include <stdatomic.h>

#include "common/parallel.h"
#include "coordinator/farm/farm.h"

struct checkpoints {
    const struct farm_orders *orders;
    double last_end;      /* by clock_seconds */
    uint64_t saved_paths; /* in the last that was written */

    bool borrowing; /* the snapshot's sums are the bake's own, so nothing may be merged meanwhile */
    struct progress snapshot;
    struct aside writer;
    atomic_bool written;
};

/* Whether it is time to begin one. Clears away one that has been written. */
bool checkpoints_due(struct checkpoints *checkpoints, const struct progress *progress);
void checkpoints_begin(struct checkpoints *checkpoints, const struct progress *progress);

/* Waits for the one under way, if any. */
void checkpoints_end(struct checkpoints *checkpoints);

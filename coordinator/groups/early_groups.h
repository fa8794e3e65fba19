/* Finishes complete light groups on this rank's processors while a device traces later ones. */
#pragma once

#include <stdatomic.h>

#include "common/parallel.h"
#include "coordinator/groups/mixing.h"

/* Set the first two members, and zero the others. */
struct early_groups {
    struct parts_to_finish work;
    struct finished_parts *done; /* only the thread may touch it until early_groups_stop */
    struct async_task thread;
    atomic_size_t complete_count;
    atomic_bool is_busy;
};

/* Says that the first `count` parts are complete. */
void early_groups_offer(struct early_groups *early, size_t count);

/* Waits for the part under way, if there is one. */
void early_groups_stop(struct early_groups *early);

#include "coordinator/groups/early_groups.h"

static void *work_ahead(void *context)
{
    struct early_groups *early = context;
    parallel_set_priority(PRIORITY_LOW);
    while (early->done->count < early->complete_count)
        finish_next_part(&early->work, early->done);
    early->is_busy = false;
    return NULL;
}

/* A part that is offered just as the thread ends waits for the next offer. */
void early_groups_offer(struct early_groups *early, size_t count)
{
    early->complete_count = count;
    if (atomic_exchange(&early->is_busy, true))
        return;
    async_wait(&early->thread);
    early->thread = async_start(work_ahead, early);
}

void early_groups_stop(struct early_groups *early)
{
    early->complete_count = 0;
    async_wait(&early->thread);
}

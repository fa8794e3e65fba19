#include "coordinator/farm/checkpoints.h"

#include "common/clock.h"

/* A copy lets tracing go on. It is made unless it is large both in all and for each texel, as with many layers on a
 * huge bake: the coordinator's memory would then be nearly doubled. */
static bool is_worth_copying(const struct sums *sums)
{
    size_t each = sums->term_count * sizeof(vec4) * (sums->tail ? 2 : 1);
    return each <= 4 * sizeof(vec4) || each * sums->count <= (size_t)2 << 30;
}

static void *write_snapshot(void *context)
{
    struct checkpoints *checkpoints = context;
    struct error error = {0};
    if (checkpoints->orders->checkpoint(checkpoints->orders->context, &checkpoints->snapshot, &error))
        checkpoints->saved_paths = checkpoints->snapshot.paths;
    else
        log_line("warning: no checkpoint was saved, and tracing goes on: %s", error.message);
    if (checkpoints->borrowing)
        checkpoints->snapshot.texels = (struct sums){0};
    progress_free(&checkpoints->snapshot);
    checkpoints->written = true;
    return NULL;
}

bool checkpoints_due(struct checkpoints *checkpoints, const struct progress *progress)
{
    const struct farm_orders *orders = checkpoints->orders;
    if (checkpoints->written)
        checkpoints_end(checkpoints);
    return orders->checkpoint && orders->checkpoint_seconds > 0 && !checkpoints->writer.under_way
           && progress->paths != checkpoints->saved_paths
           && clock_seconds() >= checkpoints->last_end + orders->checkpoint_seconds;
}

void checkpoints_begin(struct checkpoints *checkpoints, const struct progress *progress)
{
    struct progress *snapshot = &checkpoints->snapshot;
    *snapshot = *progress;
    checkpoints->borrowing = !is_worth_copying(&progress->texels);
    if (!checkpoints->borrowing)
        snapshot->texels = sums_copy(&progress->texels);
    snapshot->probes = sums_copy(&progress->probes);
    snapshot->workers = duplicate(progress->workers, progress->worker_count, sizeof *progress->workers);
    checkpoints->writer = aside_begin(write_snapshot, checkpoints);
}

void checkpoints_end(struct checkpoints *checkpoints)
{
    aside_end(&checkpoints->writer);
    checkpoints->borrowing = false;
    checkpoints->written = false;
    checkpoints->last_end = clock_seconds();
}

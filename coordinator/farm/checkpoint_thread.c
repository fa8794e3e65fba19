#include "coordinator/farm/checkpoint_thread.h"

#include <assert.h>

#include "common/clock.h"

/* Copying the sums lets tracing go on. They are not copied if they are large both in total and for each texel, as
 * with many layers on a huge bake, since that would nearly double the coordinator's memory. */
static bool is_worth_copying(const struct sums *sums)
{
    size_t each = sums->term_count * sizeof(vec4) * (sums->tail ? 2 : 1);
    return each <= 4 * sizeof(vec4) || each * sums->count <= (size_t)2 << 30;
}

static void *write_snapshot(void *context)
{
    struct checkpoint_thread *checkpoints = context;
    struct error error = {0};
    if (checkpoints->options->checkpoint(checkpoints->options->context, &checkpoints->snapshot, &error))
        checkpoints->saved_version = progress_version(&checkpoints->snapshot);
    else
        log_line("warning: no checkpoint was saved, and tracing goes on: %s", error.message);
    if (checkpoints->shares_sums)
        checkpoints->snapshot.texels = (struct sums){0};
    checkpoints->snapshot.drift = NULL; /* It is borrowed, since tracing does not change it. */
    progress_free(&checkpoints->snapshot);
    checkpoints->written = true;
    return NULL;
}

bool checkpoint_is_due(struct checkpoint_thread *checkpoints, const struct progress *progress)
{
    const struct farm_run_options *options = checkpoints->options;
    if (checkpoints->written)
        checkpoint_thread_wait(checkpoints);
    return options->checkpoint && options->checkpoint_seconds > 0 && !checkpoints->writer.running
           && progress_version(progress) != checkpoints->saved_version
           && clock_seconds() >= checkpoints->last_end + options->checkpoint_seconds;
}

void checkpoint_thread_start(struct checkpoint_thread *checkpoints, const struct progress *progress)
{
    assert(!checkpoints->writer.running);
    struct progress *snapshot = &checkpoints->snapshot;
    *snapshot = *progress;
    checkpoints->shares_sums = !is_worth_copying(&progress->texels);
    if (!checkpoints->shares_sums)
        snapshot->texels = sums_copy(&progress->texels);
    snapshot->probes = sums_copy(&progress->probes);
    snapshot->cache = cache_progress_copy(&progress->cache);
    snapshot->workers = duplicate(progress->workers, progress->worker_count, sizeof *progress->workers);
    checkpoints->writer = async_start(write_snapshot, checkpoints);
}

void checkpoint_thread_wait(struct checkpoint_thread *checkpoints)
{
    async_wait(&checkpoints->writer);
    checkpoints->shares_sums = false;
    checkpoints->written = false;
    checkpoints->last_end = clock_seconds();
}
